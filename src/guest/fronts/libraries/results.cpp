// What a call leaves behind when its kernels do not run.

#include <cstring>
#include <numeric>

#include "guest/fronts/libraries/call.hpp"

namespace launchcheck::dry::libraries {
namespace {

using Buffers = std::vector<const void*>;

void add_values(const Library& library, std::string_view getter, void* descriptor, Buffers& buffers) {
  void* values = nullptr;
  if (const auto get = library.real<void*, void**>(getter)) get(descriptor, &values);
  buffers.push_back(values);
}

void add_indices(const Library& library, void* descriptor, Buffers& buffers) {
  constexpr std::array<std::string_view, 4> kGetterOfFormat{"", "cusparseCsrGet", "cusparseCscGet", "cusparseCooGet"};
  unsigned format = 0;
  if (const auto get = library.real<void*, unsigned*>("cusparseSpMatGetFormat")) get(descriptor, &format);
  // Each gives three sizes, two arrays of indices, the values, and three or four types.
  const auto get = library.real<void*, void*, void*, void*, void**, void**, void*, void*, void*, void*, void*>(
      format < kGetterOfFormat.size() ? kGetterOfFormat[format] : "");
  std::array<void*, 2> indices{};
  Word unused = 0;
  if (get == nullptr) return;
  get(descriptor, &unused, &unused, &unused, &indices[0], &indices[1], &unused, &unused, &unused, &unused, &unused);
  buffers.insert(buffers.end(), indices.begin(), indices.end());
}

void add_written(const Call& call, const Argument& argument, Buffers& buffers) {
  using enum Argument::Role;
  const Library& library = *call.function.library;
  void* pointer = call.at<void*>(argument.index);
  if (argument.role == kUnknown) {
    for (const Word word : call.words) buffers.push_back(reinterpret_cast<void*>(word));
  }
  if (pointer == nullptr) return;
  if (argument.role == kBuffer) buffers.push_back(pointer);
  if (argument.role == kVector) add_values(library, "cusparseDnVecGetValues", pointer, buffers);
  if (argument.role == kSparseVector) add_values(library, "cusparseSpVecGetValues", pointer, buffers);
  if (argument.role == kDense) add_values(library, "cusparseDnMatGetValues", pointer, buffers);
  if (argument.role == kSparse) {
    add_values(library, "cusparseSpMatGetValues", pointer, buffers);
    add_indices(library, pointer, buffers);
  }
}

int compute(const Call& call) {
  void* stream = stream_of_handle(call);
  Buffers buffers;
  bool answers_host = false;
  for (const Argument& argument : call.arguments()) {
    void* pointer = call.at<void*>(argument.index);
    if (argument.role == Argument::Role::kStream) stream = pointer;
    if (argument.role == Argument::Role::kValue || argument.role == Argument::Role::kTyped)
      answers_host |= pointer != nullptr && !memory().is_device_only(pointer);
    add_written(call, argument, buffers);
  }
  if (const int error = skip_kernels(call, stream, std::move(buffers))) return error;
  // cuBLAS waits for its stream before it gives the host a dot product or a norm.
  constexpr int kBlasInternalError = 14;
  if (answers_host && call.function.stub->parameters.ends_with("waits") &&
      streams().finish(stream, false) == kForbiddenInCapture)
    return kBlasInternalError;
  if (answers_host) memory().contents.note_uncomputed_read();
  return answer(call);
}

/// Numbers that the host can read are really generated.
int generate(const Call& call) {
  if (memory().is_device_only(call.at<void*>(1))) {
    Function on_device = call.function;
    const Behaviour computing{.need = Behaviour::Need::kKernels};
    on_device.behaviour = &computing;
    const int refusal = check_library(on_device);
    if (refusal != kDone) return refusal;
    constexpr int kLengthNotMultiple = 105;
    if (call.function.name.find("Normal") != std::string::npos && call.words[2] % 2 != 0 && is_pseudorandom(call))
      return refuse(call, kLengthNotMultiple,
                    "a pseudorandom generator makes normal numbers in pairs, so the count must be even");
    return compute(call);
  }
  const auto original = reinterpret_cast<int (*)(Word, Word, Word, Word, Word, double, double)>(call.function.original);
  if (original == nullptr) return lack(call);
  const auto& words = call.words;
  int status = kDone;
  without_lock(
      [&] { status = original(words[0], words[1], words[2], words[3], words[4], call.reals[0], call.reals[1]); });
  return status;
}

/// For an optional library, which programs go on without if it reports that it is not there.
int decline(const Call& call) { return call.function.stub->not_supported; }

int say_why(const Call& call) {
  return hand_back(call.at<const char**>(call.arguments().front().index), "not available in a dry run") ? 1 : kDone;
}

}  // namespace

std::size_t bytes_of_type(unsigned type) {
  constexpr std::array<std::size_t, 16> kBytes{4, 8, 2, 1, 8, 16, 4, 2, 1, 2, 4, 8, 4, 8, 2, 4};
  return type < kBytes.size() ? kBytes[type] : 0;
}

void give(void* result, std::size_t bytes, std::int64_t value) {
  if (result == nullptr) return;
  if (memory().is_device_only(result)) return memory().contents.overwrite(result);
  std::memset(result, 0, bytes);
  std::memcpy(result, &value, std::min(bytes, sizeof value));
}

int answer(const Call& call) {
  using enum Argument::Role;
  for (const auto& [role, index, bytes, value] : call.arguments()) {
    if (role == kValue) give(call.at<void*>(index), bytes, value);
    if (role == kTyped) give(call.at<void*>(index), bytes_of_type(call.at<unsigned>(index + 1)));
    if (role == kPermutation && call.at<int*>(index) != nullptr)
      std::iota(call.at<int*>(index), call.at<int*>(index) + std::max(call.at<int>(1), 0), 0);
    if (role == kSized) give(call.at<void*>(index), call.at<std::size_t>(index + 1));
  }
  return kDone;
}

void do_on_stream(void* stream, Work work) {
  start_with_context();
  streams().enqueue(stream, abi::NodeType::kEmpty, std::move(work));
}

int skip_kernels(const Call& call, void* stream, std::vector<const void*> buffers) {
  // A handle that the stubs misread must not fail the call, so only a capture can.
  const Status status =
      device().run_unseen_kernels(streams().find(stream) != nullptr ? stream : nullptr, std::move(buffers));
  return status == kCaptureImplicit || status == kCaptureBroken ? call.function.stub->launch_failed : kDone;
}

std::vector<Behaviour> result_behaviours() {
  return {{"answers", answer},
          {"computes", compute, Behaviour::Need::kKernels},
          {"generates", generate, Behaviour::Need::kNothing, true},
          {"declines", decline},
          {"says_why", say_why},
          {"lacks", lack}};
}

}  // namespace launchcheck::dry::libraries
