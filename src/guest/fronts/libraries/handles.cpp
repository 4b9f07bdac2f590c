// The libraries' handles, and what a program sets on them.

#include <memory>

#include "guest/fronts/libraries/call.hpp"

namespace launchcheck::dry::libraries {
namespace {

/// Some functions that stay real take a handle, and look no further than its first members.
using BlankHandle = std::array<Word, 512>;

struct HandleBook {
  std::map<Word, std::unique_ptr<BlankHandle>> made;  ///< null for one of cuFFT's, which is an int
  std::uint32_t last_number = 0;
  std::map<Word, std::map<std::string, Word, std::less<>>> settings;
};

/// The upper half of an int's register may hold anything.
Word handle_of(const Call& call) {
  const auto number = call.at<std::uint32_t>(0);
  return lasting_state<HandleBook>().made.contains(number) ? number : call.words[0];
}

/// "Stream" for cublasSetStream_v2 and cudnnGetStream.
std::string_view setting_of(const Call& call, std::string_view verb) {
  std::string_view name = call.function.name;
  name.remove_prefix(name.find(verb) + verb.size());
  return name.substr(0, name.find('_'));
}

Word setting_or(const Call& call, std::string_view setting, Word unset) {
  const auto& settings = lasting_state<HandleBook>().settings;
  const auto of_handle = settings.find(handle_of(call));
  if (of_handle == settings.end()) return unset;
  const auto found = of_handle->second.find(setting);
  return found != of_handle->second.end() ? found->second : unset;
}

Word new_number() {
  HandleBook& book = lasting_state<HandleBook>();
  return book.made.emplace(++book.last_number, nullptr).first->first;
}

int get(const Call& call) {
  const Argument& result = call.arguments().front();
  const Word value = setting_or(call, setting_of(call, "Get"), static_cast<Word>(result.value));
  give(call.at<void*>(result.index), result.bytes, static_cast<std::int64_t>(value));
  return kDone;
}

/// For the libraries that tell their version only through a real handle, and its parts without one.
int tell_version(const Call& call) {
  const std::string& name = call.function.name;
  const auto property = call.function.library->real<int, int*>(name.substr(0, name.find("Version")) + "Property");
  if (property == nullptr) return lack(call);
  std::array<int, 3> parts{};
  without_lock([&] {
    for (int part = 0; part < std::ssize(parts); ++part) property(part, &parts.at(part));
  });
  give(call.at<void*>(1), sizeof(int), parts[0] * 1000 + parts[1] * 100 + parts[2]);
  return kDone;
}

/// cuRAND's host generator takes the same settings as the device's, and needs no GPU.
int create_host_generator(const Call& call) {
  const auto on_host = call.function.library->real<void*, int>("curandCreateGeneratorHost");
  const int status = on_host != nullptr ? on_host(call.at<void*>(0), call.at<int>(1)) : lack(call);
  if (status == kDone) lasting_state<HandleBook>().settings[*call.at<Word*>(0)] = {{"Type", call.at<unsigned>(1)}};
  return status;
}

}  // namespace

int create_handle(const Call& call) {
  answer(call);
  const Argument& handle = call.arguments().front();
  const Word made = handle.bytes == sizeof(int) ? new_number() : reinterpret_cast<Word>(new_handle());
  if (budget().keep(reinterpret_cast<void*>(made), call.function.name)) return call.function.stub->not_started;
  give(call.at<void*>(handle.index), handle.bytes, static_cast<std::int64_t>(made));
  return kDone;
}

int destroy_handle(const Call& call) {
  const Word handle = handle_of(call);
  lasting_state<HandleBook>().settings.erase(handle);
  if (lasting_state<HandleBook>().made.erase(handle) > 0) budget().let_go(reinterpret_cast<void*>(handle));
  return kDone;
}

int set_on_handle(const Call& call) {
  lasting_state<HandleBook>().settings[handle_of(call)][std::string(setting_of(call, "Set"))] = call.words[1];
  return kDone;
}

void* new_handle() {
  auto handle = std::make_unique<BlankHandle>();
  void* address = handle.get();
  lasting_state<HandleBook>().made[reinterpret_cast<Word>(address)] = std::move(handle);
  return address;
}

void* stream_of_handle(const Call& call) { return reinterpret_cast<void*>(setting_or(call, "Stream", 0)); }

bool is_pseudorandom(const Call& call) {
  constexpr Word kFirstQuasirandom = 200;
  return setting_or(call, "Type", kFirstQuasirandom) < kFirstQuasirandom;
}

std::vector<Behaviour> handle_behaviours() {
  return {{"creates", create_handle, Behaviour::Need::kSupport},
          {"creates_host_generator", create_host_generator, Behaviour::Need::kSupport},
          {"destroys", destroy_handle},
          {"sets", set_on_handle},
          {"gets", get},
          {"tells_version", tell_version}};
}

}  // namespace launchcheck::dry::libraries
