#pragma once

#include <array>
#include <deque>
#include <optional>
#include <set>
#include <vector>

#include "guest/device/handles.hpp"
#include "guest/device/status.hpp"
#include "protocol/emulated_gpu.hpp"

namespace launchcheck::dry {

struct Stream;

struct Context {
  int gpu = 0;
  unsigned flags = 0;
  bool active = false;
  std::uint16_t sms = 0;   ///< of a green context; else 0
  int green_contexts = 0;  ///< that rest on this primary one
};

/// What a program may set on a GPU, and then reads back.
struct GpuSettings {
  unsigned flags = 0;
  unsigned cache_config = 0;
  unsigned bank_config = 1;  // four bytes
  /// By cudaLimit: stack (which Memory keeps), printf buffer, heap, sync depth, pending launches, L2 fetch size and
  /// persisting L2.
  std::array<std::size_t, 7> limits{0, 1 << 20, 8 << 20, 2, 2048, 64, 0};
  std::set<int> peers;
};

/// cudaStreamCaptureMode.
enum class CaptureMode : int { kGlobal, kThreadLocal, kRelaxed };

struct ThreadState {
  Context* context = nullptr;
  std::vector<Context*> earlier_contexts;  ///< those that were current before each push
  Stream* stream = nullptr;                ///< its own default stream
  CaptureMode capture_mode = CaptureMode::kGlobal;
};

/// The emulated GPUs, which are all alike, and their contexts. Each thread works on the GPU of its current context.
class Contexts {
 public:
  explicit Contexts(const protocol::EmulatedGpu& kind);

  /// The GPUs that CUDA_VISIBLE_DEVICES leaves. Like CUDA, this reads it at the first use.
  int count() { return visible_ >= 0 ? visible_ : count_visible(); }
  Status check(int gpu) { return gpu >= 0 && gpu < count() ? kOk : kBadGpuNumber; }

  /// The GPU's number on the machine, by which processes that see different GPUs agree.
  std::size_t machine_number(int gpu) {
    count();
    return static_cast<std::size_t>(gpu) < machine_numbers_.size() ? machine_numbers_[gpu] : gpu;
  }

  /// cuInit. CUDA does not survive a fork, so once it has started it refuses every call of a child.
  Status start();
  Status check_started() const;
  void after_fork() { is_forked_ = has_started_; }

  ThreadState& thread() { return owner_ == serial_ ? *thread_ : add_thread(); }
  /// Null if this thread has none.
  Context* current() { return thread().context; }
  void make_current(Context* context);
  int gpu_number() { return current() != nullptr ? current()->gpu : 0; }

  Context& primary(int gpu) { return primaries_[gpu]; }
  bool exists(const Context* context) const;
  GpuSettings& settings() { return settings_[gpu_number()]; }

  bool are_peers(int gpu, int other) const { return gpu != other && kind_.has_peer_access; }
  Status enable_peer(int peer);
  Status disable_peer(int peer);

  /// A cudaDeviceAttr; empty if there is no such attribute.
  std::optional<std::int64_t> attribute(int which) const;

  Handles<Context> created;

 private:
  int count_visible();

  ThreadState& add_thread();

  // A thread's state is kept here, since programs call CUDA after their threads' destructors have run.
  static inline constinit thread_local std::uint64_t owner_ = 0;
  static inline constinit thread_local ThreadState* thread_ = nullptr;
  std::uint64_t serial_;
  std::deque<ThreadState> threads_;

  const protocol::EmulatedGpu& kind_;
  std::vector<Context> primaries_;
  std::vector<GpuSettings> settings_;
  int visible_ = -1;
  std::vector<std::uint8_t> machine_numbers_;
  bool has_started_ = false;
  bool is_forked_ = false;
};

}  // namespace launchcheck::dry
