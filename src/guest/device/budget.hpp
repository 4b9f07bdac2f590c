#pragma once

// What each GPU's memory is spent on, and whether there is room for more.
//
// Three things take memory. Allocations are the program's, rounded as the driver rounds them. Footprints are what the
// driver and the libraries keep for themselves. Tensors take none: they only give a role to a part of an allocation
// that PyTorch has cached. An estimate adds its doubt to the ledger for as long as it is in force, and launchcheck
// passes a run only if the GPU has room for the doubt too.

#include <unordered_map>

#include "guest/device/accounts.hpp"
#include "guest/device/contexts.hpp"
#include "guest/device/judge.hpp"
#include "guest/device/workspaces.hpp"

namespace launchcheck::dry {

class Budget {
 public:
  static constexpr std::size_t kPage = std::size_t{2} << 20;
  /// How the driver lays an allocation out.
  enum class Layout : char { kPages, kPool, kMapped };

  Budget(const protocol::EmulatedGpu& kind, Contexts& contexts, Judge& judge);

  /// Of all processes. A GPU that --keep-going has overfilled is just full.
  std::size_t held_on(std::size_t machine_gpu);
  std::size_t held() { return held_on(contexts_.machine_number(contexts_.gpu_number())); }

  /// Takes the memory of the current context, if this is its first use.
  Status open_context() {
    const Context* context = contexts_.current();
    return context == nullptr || context == last_opened_ ? kOk : open(*context);
  }
  /// Ends the footprints of a context, or with null those of the current GPU.
  void close(const Context* context);

  /// `destination` is as in Judge::memory_refused(). The charge of mapped pages must stay where it is.
  Status take(Charge& charge, int gpu, std::size_t bytes, Layout layout, const void* destination);
  void give_back(Charge& charge);

  /// Sets the footprint of `owner` on the current GPU. A failure leaves the old one, and is reported unless `quietly`.
  Status keep(const void* owner, Estimate size, MemoryRole role = MemoryRole::kContext, bool quietly = false);
  /// The same for a part that data/footprints.csv lists; any other has none.
  Status keep(const void* owner, std::string_view part);
  void let_go(const void* owner);

  /// A library has told the program to allocate these. They are in force until it does, or until forget_expected().
  void expect(std::initializer_list<Estimate> workspaces);
  void forget_expected();
  /// The largest buffer that the program has had.
  std::size_t largest_buffer() const { return largest_buffer_; }
  void note_convolution() { accounts_.gpu(contexts_.machine_number(contexts_.gpu_number())).convolves = 1; }

  /// PyTorch has cut a tensor from the allocation with this charge; null for a range with mapped pages.
  void begin_tensor(Charge* segment, int gpu, const char* start, std::size_t bytes);
  void end_tensors(Charge* segment, const char* start, std::size_t bytes);

 private:
  struct Footprint {
    Charge charge;
    const Context* context = nullptr;
  };

  Status open(const Context& context);
  bool has_room(Holding& holding, std::int64_t bytes, const void* destination, std::size_t asked, bool quietly);
  std::optional<Estimate> take_expected(std::size_t bytes);
  Holding& holding_for(std::size_t machine_gpu, std::size_t bytes);
  void add_doubt(std::size_t machine_gpu, std::int64_t bytes);

  const protocol::EmulatedGpu& kind_;
  Contexts& contexts_;
  Judge& judge_;
  Accounts accounts_;
  const Context* last_opened_ = nullptr;
  std::map<std::pair<int, Layout>, std::int64_t> packed_;
  std::unordered_map<const void*, Footprint> footprints_;
  std::map<const char*, Charge> tensors_;
  std::set<Charge*> fresh_pages_;  ///< those of an expandable segment count as cached once a tensor follows them
  std::vector<Estimate> expected_;
  std::size_t expected_on_ = 0;
  std::size_t largest_buffer_ = 0;
  std::size_t refused_bytes_ = 0;  ///< of the last request, if it was refused
  std::set<int> gpus_with_tensors_;
  bool maps_tensors_ = false;
};

}  // namespace launchcheck::dry
