#include "guest/fronts/libraries/libraries.hpp"

#include <deque>

#include "guest/common/channel.hpp"
#include "guest/common/patcher.hpp"
#include "guest/common/recorder.hpp"
#include "guest/fronts/libraries/call.hpp"
#include "schema/nvidia_libraries.hpp"

namespace launchcheck::dry::libraries {
namespace {

std::int64_t carry_out(const Call& call) {
  const Function& function = call.function;
  const CallScope scope;
  try {
    int status = check_library(function);
    if (status == kDone) status = check_blas_arguments(call);
    if (status == kDone) status = function.behaviour->act(call);
    end_call(function.name, kOk, status);
    return status;
  } catch (const std::bad_alloc&) {
    guest::note_loss();
    return function.stub->not_supported;
  }
}

template <std::size_t>
using WordAt = Word;

/// Every redirected function arrives here, whatever its parameters are: reals have registers of their own, and each
/// other argument takes a word. The first cuBLAS API returns numbers where the rest return a status.
template <std::size_t... Places>
std::int64_t enter(double first_real, double second_real, double, double, double, double, double, double tag,
                   WordAt<Places>... words) {
  const Function& function = *static_cast<const Function*>(guest::Patcher::tag_in(tag));
  return guest::cpu::with_zero_as_number(carry_out({function, {words...}, {first_real, second_real}}));
}

template <std::size_t... Places>
const void* entry_for(std::index_sequence<Places...> /*places*/) {
  return reinterpret_cast<const void*>(&enter<Places...>);
}

const Behaviour* find_behaviour(std::string_view name) {
  static const auto* const all = [] {
    auto* behaviours = new std::vector<Behaviour>;
    for (const auto area : {handle_behaviours, result_behaviours, size_behaviours, transfer_behaviours,
                            cudnn_behaviours, nccl_behaviours}) {
      std::ranges::copy(area(), std::back_inserter(*behaviours));
    }
    return behaviours;
  }();
  const auto found = std::ranges::find(*all, name, &Behaviour::name);
  return found != all->end() ? &*found : nullptr;
}

/// What the redirected functions of one file refer to.
struct TakenFile {
  std::vector<protocol::LibraryStub> stubs;
  std::map<std::string, Library> libraries;
  std::deque<Function> functions;
};

using Code = std::span<unsigned char>;

/// JAX and TensorFlow link stubs with the libraries' names, which open the real ones.
bool are_stubs(const std::vector<Code>& code) {
  return std::ranges::all_of(code, [&](Code each) { return each.size() == code.front().size(); });
}

bool is_taken_over(const std::vector<protocol::LibraryStub>& stubs, const std::vector<Code>& code) {
  return std::ranges::all_of(stubs, [&](const protocol::LibraryStub& stub) {
    return std::ranges::all_of(stub.functions,
                               [&](std::size_t place) { return guest::Patcher::is_redirected(code.at(place)); });
  });
}

bool take_over(const guest::LoadedObject& object, const protocol::LibraryExports& exports,
               const std::vector<Code>& code, std::vector<protocol::LibraryStub> stubs) {
  TakenFile& taken = lasting_state<std::deque<TakenFile>>().emplace_back(TakenFile{std::move(stubs)});
  guest::Patcher patcher(object);
  std::vector<guest::Patcher::Tagged> redirected;
  std::vector<bool> is_real(code.size(), true);
  for (const protocol::LibraryStub& stub : taken.stubs) {
    const Behaviour* behaviour = find_behaviour(stub.behaviour);
    if (behaviour == nullptr) return false;
    Library& library = taken.libraries.try_emplace(stub.library, Library{stub.library, exports.file}).first->second;
    for (const std::size_t place : stub.functions) {
      void* original = behaviour->may_run_original ? patcher.keep_original(code.at(place)) : nullptr;
      taken.functions.push_back({exports.functions.at(place), &library, &stub, behaviour, original});
      redirected.push_back({code[place], &taken.functions.back()});
      is_real[place] = false;
    }
  }
  for (auto& [name, library] : taken.libraries) {
    for (std::size_t place = 0; place < code.size(); ++place) {
      if (is_real[place]) library.real_functions.emplace(exports.functions[place], code[place].data());
    }
  }
  return patcher.redirect_all(redirected, entry_for(std::make_index_sequence<Call::kMostWords>()));
}

}  // namespace

int lack(const Call& call) {
  end_call(call.function.name, not_emulated(call.function.name.c_str()), call.function.stub->not_supported);
  return call.function.stub->not_supported;
}

int refuse(const Call& call, int status, const char* reason) {
  end_call(call.function.name, {kBadValue, reason}, status);
  return status;
}

int check_library(const Function& function) {
  Library& library = *function.library;
  if (function.behaviour->need == Behaviour::Need::kNothing) return kDone;
  if (const Status error = start_with_context(); error == kForked) {
    end_call(function.name, error, function.stub->not_started);
    return function.stub->not_started;
  }
  const bool computes = function.behaviour->need == Behaviour::Need::kKernels;
  if (library.is_supported && (library.has_computed || !computes)) return kDone;

  const guest::CallKey key(guest::CallKey::Kind::kLoad, &library);
  std::optional<guest::Stack> stack;
  without_lock([&] { stack.emplace(nullptr, true); });
  protocol::LibraryUse use{guest::call_of(key, *stack), library.name, computes, library.is_supported};
  use.call.symbol = function.name;
  use.call.binary = library.file;
  const auto reply = guest::ask(use);
  if (!reply) return kDone;
  if (reply->error != kDone) {
    guest::after_failure(key, nullptr);
    if (!guest::welcome().keeps_going) return reply->error;
  }
  library.is_supported = true;
  library.has_computed |= computes;
  return kDone;
}

}  // namespace launchcheck::dry::libraries

namespace launchcheck::dry {

void take_over_libraries(const guest::LoadedObject& object, const guest::ObjectFile& file) {
  const bool is_library = is_nvidia_library(object.file_name());
  if (!is_library && !file.has_kernels() && !object.name.empty()) return;
  protocol::LibraryExports exports{object.path()};
  std::vector<libraries::Code> code;
  file.for_each_function(kNvidiaLibraries, is_library, [&](std::string_view name, libraries::Code body) {
    if (name.find('.') != name.npos) return;  // a piece that the compiler split off
    exports.functions.emplace_back(name);
    code.push_back(body);
  });
  if (code.empty() || (!is_library && libraries::are_stubs(code))) return;
  const CallScope scope;
  guest::joined_ledger();
  auto stubs = guest::ask(exports);
  if (!stubs || libraries::is_taken_over(*stubs, code)) return;
  if (!libraries::take_over(object, exports, code, std::move(*stubs))) {
    guest::send_notice(protocol::Notice::Kind::kLaunchesUnseen, object.file_name() + " cannot be patched in memory");
  }
}

}  // namespace launchcheck::dry
