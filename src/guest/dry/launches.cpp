#include "guest/dry/launches.hpp"

#include <utility>

#include "guest/common/news.hpp"
#include "guest/dry/device/context.hpp"
#include "guest/dry/memory/shortage.hpp"
#include "guest/dry/ruling.hpp"
#include "guest/dry/stand_in.hpp"
#include "guest/dry/streams.hpp"
#include "guest/dry/target.hpp"

namespace launchcheck::dry {
namespace {

struct Configuration {
  abi::Extent grid, block;
  std::size_t smem;
  void* stream;
};

/// A stack, because an argument of one `<<<>>>` launch may make another.
struct PendingConfigurations {
  static constexpr int kDeepest = 16;

  Configuration stack[kDeepest] = {};
  int depth = 0;
  bool just_taken = false;
};

constinit thread_local PendingConfigurations configurations;

int check_attempt(guest::Attempt attempt, RegisteredKernel* kernel, bool chevrons) {
  if (kernel == nullptr && attempt.error == kSuccess) attempt.error = no_kernel_error(attempt.function);
  end_shortages();
  return ruling_on(attempt, kernel, chevrons);
}

/// No verdict, as this has not been measured.
void warn_of_foreign_stream() {
  guest::send_notice(protocol::Notice::Kind::kCaveat,
                     "a kernel was launched into a stream of another GPU than the current one, which CUDA's "
                     "programming guide says fails; call cudaSetDevice with the stream's GPU first");
}

NodeAnswer answer_for_node(guest::Attempt attempt, bool chevrons) {
  attempt.kind = guest::Attempt::Kind::kGraphNode;
  const int error = check_attempt(attempt, find_kernel(attempt.function), chevrons);
  return error == kOutOfResources ? NodeAnswer{kSuccess, error} : NodeAnswer{error, kSuccess};
}

template <bool Cooperative, bool PerThread>
int launch_kernel(const void* function, abi::Extent grid, abi::Extent block, void** arguments, std::size_t smem,
                  void* stream) {
  return launch_on(
      stream_meant<PerThread>(stream),
      {.function = function, .dynamic_smem = smem, .grid = grid, .block = block, .cooperative = Cooperative},
      {arguments});
}

template <bool PerThread>
int launch_configured(const abi::RuntimeConfig* config, const void* function, void** arguments) {
  if (config == nullptr) return launch_on(nullptr, {.function = function, .error = kInvalidValue}, {});
  return launch_on(stream_meant<PerThread>(config->stream), guest::attempt_from(*config, function), {arguments});
}

unsigned push_configuration(abi::Extent grid, abi::Extent block, std::size_t smem, void* stream) {
  if (configurations.depth == PendingConfigurations::kDeepest) return kOutOfMemory;
  configurations.stack[configurations.depth++] = {grid, block, smem, stream};
  return kSuccess;
}

int pop_configuration(abi::Extent* grid, abi::Extent* block, std::size_t* smem, void** stream) {
  constexpr int kMissingConfiguration = 52;
  if (configurations.depth == 0) return with_last_error(kMissingConfiguration);
  const Configuration& top = configurations.stack[--configurations.depth];
  *grid = top.grid;
  *block = top.block;
  *smem = top.smem;
  *stream = top.stream;
  configurations.just_taken = true;
  return kSuccess;
}

}  // namespace

// Even where CUDA cannot start, the launch is recorded, so that the report names it.
int launch_on(void* stream, guest::Attempt attempt, const Arguments& arguments) {
  const bool chevrons = std::exchange(configurations.just_taken, false);
  if (attempt.error == kSuccess) attempt.error = device_count() == 0 ? start_error() : stream_error(stream);
  if (const Context* context = stream_context(stream)) {
    attempt.context_sms = context->sms & 0x7FFF;
    if (context->device != current_device() && !in_driver_call()) warn_of_foreign_stream();
  }
  RegisteredKernel* kernel = find_kernel(attempt.function);
  if (attempt.error == kSuccess && is_captured(stream)) {
    const NodeAnswer answer = answer_for_node(attempt, chevrons);
    capture_launch(stream, attempt, answer, deferred_outputs(kernel, arguments));
    return with_last_error(answer.at_once);
  }
  const int error = check_attempt(attempt, kernel, chevrons);
  if (error == kSuccess && kernel != nullptr) apply_outputs(*kernel, arguments);
  return with_last_error(error);
}

NodeAnswer check_node(const guest::Attempt& attempt) { return answer_for_node(attempt, false); }

std::vector<StandIn> launch_calls() {
  // The first two touch only their own thread's state, so they take no lock.
  return {{"__cudaPushCallConfiguration", reinterpret_cast<void*>(&push_configuration)},
          {"__cudaPopCallConfiguration", reinterpret_cast<void*>(&pop_configuration)},
          bare_call<launch_kernel<false, false>>("cudaLaunchKernel"),
          bare_call<launch_kernel<false, true>>("cudaLaunchKernel_ptsz"),
          bare_call<launch_kernel<false, false>>("__cudaLaunchKernel"),
          bare_call<launch_kernel<false, true>>("__cudaLaunchKernel_ptsz"),
          bare_call<launch_kernel<true, false>>("cudaLaunchCooperativeKernel"),
          bare_call<launch_kernel<true, true>>("cudaLaunchCooperativeKernel_ptsz"),
          bare_call<launch_configured<false>>("cudaLaunchKernelExC"),
          bare_call<launch_configured<true>>("cudaLaunchKernelExC_ptsz")};
}

}  // namespace launchcheck::dry
