// NCCL with no traffic: each rank is answered as if all others had sent what it sends. Numbers are nccl.h's.

#include <pthread.h>
#include <sys/random.h>
#include <unistd.h>

#include <memory>

#include "guest/common/channel.hpp"
#include "guest/fronts/libraries/call.hpp"
#include "guest/fronts/shared/calls.hpp"

namespace launchcheck::dry::libraries {
namespace {

constexpr int kCudaError = 1;
constexpr int kSystemError = 2;
constexpr int kInvalidArgument = 4;
constexpr int kNoColour = -1;
constexpr std::size_t kUniqueIdBytes = 128;
constexpr std::array<std::size_t, 12> kBytesOfType{1, 1, 4, 4, 8, 8, 2, 4, 8, 2, 1, 1};

struct Communicator {
  std::string group;  ///< the same in every rank
  protocol::Membership place;
  int device = 0;
  int splits = 0;
  std::optional<protocol::Split> awaited;  ///< until every rank of the parent has named its colour
};

using Communicators = std::map<const void*, std::unique_ptr<Communicator>>;

/// Waits here, and not in the split, since one thread may split the communicators of several ranks.
Communicator* settled(const void* handle) {
  for (Communicators& all = lasting_state<Communicators>(); all.contains(handle);) {
    Communicator& communicator = *all[handle];
    if (!communicator.awaited) return &communicator;
    const auto place = guest::ask(*communicator.awaited);
    if (!place) break;
    if (place->count > 0) {
      communicator.place = *place;
      communicator.awaited.reset();
    } else {
      without_lock([] { usleep(10'000); });
    }
  }
  return nullptr;
}

int hand_back_new(void** out, Communicator communicator) {
  const auto [count, rank] = communicator.place;
  if (out == nullptr || rank < 0 || rank >= count) return kInvalidArgument;
  auto made = std::make_unique<Communicator>(std::move(communicator));
  if (on_gpu(made->device, [&] { return budget().keep(made.get(), "NCCL"); }) == kNoMemory) return kCudaError;
  *out = made.get();
  lasting_state<Communicators>()[*out] = std::move(made);
  return kDone;
}

int join_group(const Call& call, void** out, Communicator communicator) {
  constexpr int kInvalidUsage = 5;
  if (!is_gpu(communicator.device))
    return refuse(call, kCudaError, "there is no such GPU; --devices gives a dry run more");
  if (guest::ask(protocol::RankJoin{communicator.group, communicator.place.rank,
                                    std::to_string(contexts().machine_number(communicator.device))}) == true)
    return refuse(call, kInvalidUsage,
                  "two ranks have the same GPU; give each its own, as with cudaSetDevice or torch.cuda.set_device");
  return hand_back_new(out, std::move(communicator));
}

Word random_word() {
  Word word = 0;
  return getrandom(&word, sizeof word, 0) == sizeof word ? word : static_cast<Word>(getpid());
}

int make_unique_id(const Call& call) {
  give(call.at<void*>(call.arguments().front().index), kUniqueIdBytes, static_cast<std::int64_t>(random_word()));
  return kDone;
}

/// The id is passed whole, and so comes first on the stack.
int join(const Call& call) {
  return join_group(call, call.at<void**>(0),
                    {std::to_string(call.words[6]), {call.at<int>(1), call.at<int>(2)}, contexts().gpu_number()});
}

int join_by_ids(const Call& call) {
  if (call.at<Word*>(4) == nullptr) return kInvalidArgument;
  Word id = 0;
  std::copy_n(call.at<const char*>(4), sizeof id, reinterpret_cast<char*>(&id));
  return join_group(call, call.at<void**>(0),
                    {std::to_string(id), {call.at<int>(1), call.at<int>(2)}, contexts().gpu_number()});
}

int join_all(const Call& call) {
  const int count = call.at<int>(1);
  const int* devices = call.at<const int*>(2);
  if (call.at<void**>(0) == nullptr || count < 0) return kInvalidArgument;
  const std::string group = std::to_string(random_word());
  for (int rank = 0; rank < count; ++rank) {
    const int gpu = devices != nullptr ? devices[rank] : rank;
    if (const int error = join_group(call, call.at<void**>(0) + rank, {group, {count, rank}, gpu})) return error;
  }
  return kDone;
}

int split(const Call& call) {
  Communicator* parent = settled(call.at<void*>(0));
  if (parent == nullptr || call.at<void**>(3) == nullptr) return kInvalidArgument;
  const protocol::Split asked{parent->group + "/" + std::to_string(parent->splits++), parent->place, call.at<int>(1),
                              call.at<int>(2)};
  if (!guest::ask(asked)) return kSystemError;
  *call.at<void**>(3) = nullptr;
  if (asked.colour == kNoColour) return kDone;
  return hand_back_new(call.at<void**>(3),
                       {asked.group + ":" + std::to_string(asked.colour), parent->place, parent->device, 0, asked});
}

int shrink(const Call& call) {
  Communicator* parent = settled(call.at<void*>(0));
  if (parent == nullptr || call.at<const int*>(1) == nullptr || call.at<int>(2) < 0) return kInvalidArgument;
  protocol::Membership place = parent->place;
  for (const int excluded : std::span(call.at<const int*>(1), call.at<int>(2))) {
    --place.count;
    place.rank -= excluded < parent->place.rank ? 1 : 0;
  }
  return hand_back_new(call.at<void**>(3), {parent->group + "-" + std::to_string(place.count), place, parent->device});
}

int leave(const Call& call) {
  if (lasting_state<Communicators>().erase(call.at<void*>(0)) > 0) budget().let_go(call.at<void*>(0));
  return kDone;
}

template <int (*Figure)(const Communicator&)>
int tell(const Call& call) {
  const Communicator* communicator = settled(call.at<void*>(0));
  if (communicator == nullptr || call.at<int*>(1) == nullptr) return kInvalidArgument;
  *call.at<int*>(1) = Figure(*communicator);
  return kDone;
}

int count_of(const Communicator& communicator) { return communicator.place.count; }
int rank_of(const Communicator& communicator) { return communicator.place.rank; }
int device_of(const Communicator& communicator) { return communicator.device; }

/// Where a collective's data comes from and goes to, in buffers that have one slot or one for each rank.
enum class Flow { kSame, kToEverySlot, kFromOwnSlot, kSlotBySlot };

/// The table names the stream, which follows the communicator. A buffer that this rank need not give is left alone.
template <Flow Kind, bool OnlyAtRoot = false>
int exchange(const Call& call) {
  const std::size_t stream = call.arguments().front().index;
  const Communicator* communicator = settled(call.at<void*>(stream - 1));
  if (communicator == nullptr || call.at<unsigned>(3) >= kBytesOfType.size()) return kInvalidArgument;
  const auto [count, rank] = communicator->place;
  if (OnlyAtRoot && call.at<int>(stream - 2) != rank) return kDone;
  const std::size_t slot = capped_product(call.at<std::size_t>(2), kBytesOfType[call.at<unsigned>(3)]);
  const std::size_t bytes = Kind == Flow::kSlotBySlot ? capped_product(slot, count) : slot;
  const std::size_t copies = Kind == Flow::kToEverySlot ? count : 1;
  const auto* from = reinterpret_cast<const char*>(call.words[0] + (Kind == Flow::kFromOwnSlot ? slot * rank : 0));
  char* to = call.at<char*>(1);
  const bool can_copy =
      memory().device_can_reach(from, bytes) && memory().device_can_reach(to, capped_product(bytes, copies));
  if (const int error = skip_kernels(call, call.at<void*>(stream), {can_copy ? nullptr : to})) return error;
  if (!can_copy) return kDone;
  const bool has_peers = count > 1;
  do_on_stream(call.at<void*>(stream), [=] {
    for (std::size_t i = 0; i < copies; ++i) {
      if (to + i * bytes != from) memory().contents.copy(to + i * bytes, from, bytes);
    }
    if (has_peers) memory().contents.doubt(to, bytes * copies);
  });
  return kDone;
}

struct Broadcast {
  const char* from;
  char* to;
  std::size_t bytes;
  void* stream;
  bool is_own;
};

/// The broadcasts between ncclGroupStart and ncclGroupEnd.
struct Group {
  int depth = 0;
  std::vector<Broadcast> broadcasts;
};

Group& group_of_thread() { return lasting_state<std::map<pthread_t, Group>>()[pthread_self()]; }

int start_group(const Call& /*call*/) {
  ++group_of_thread().depth;
  return kDone;
}

int broadcast(const Call& call) {
  if (const int error = exchange<Flow::kSame>(call)) return error;
  if (Group& group = group_of_thread(); group.depth > 0) {
    group.broadcasts.push_back({call.at<const char*>(0), call.at<char*>(1),
                                capped_product(call.at<std::size_t>(2), kBytesOfType[call.at<unsigned>(3)]),
                                call.at<void*>(6), call.at<int>(4) == settled(call.at<void*>(5))->place.rank});
  }
  return kDone;
}

/// PyTorch gathers by a group with one broadcast from each rank.
int end_group(const Call& /*call*/) {
  Group& group = group_of_thread();
  if (group.depth == 0 || --group.depth > 0) return kDone;
  const auto all = std::exchange(group.broadcasts, {});
  const auto own = std::ranges::find_if(all, &Broadcast::is_own);
  if (std::ranges::count_if(all, &Broadcast::is_own) != 1 || !memory().device_can_reach(own->from, own->bytes))
    return kDone;
  for (const Broadcast& other : all) {
    if (!other.is_own && other.bytes == own->bytes && memory().device_can_reach(other.to, other.bytes))
      do_on_stream(other.stream, [other, from = own->from] { memory().contents.copy(other.to, from, other.bytes); });
  }
  return kDone;
}

}  // namespace

std::vector<Behaviour> nccl_behaviours() {
  using enum Behaviour::Need;
  return {{"makes_id", make_unique_id},
          {"joins", join, kSupport},
          {"joins_by_ids", join_by_ids, kSupport},
          {"joins_all", join_all, kSupport},
          {"splits", split},
          {"shrinks", shrink},
          {"leaves", leave},
          {"tells_count", tell<count_of>},
          {"tells_rank", tell<rank_of>},
          {"tells_device", tell<device_of>},
          {"starts_group", start_group},
          {"ends_group", end_group},
          {"broadcasts", broadcast, kKernels},
          {"passes", exchange<Flow::kSame>, kKernels},
          {"passes_to_root", exchange<Flow::kSame, true>, kKernels},
          {"gathers", exchange<Flow::kToEverySlot>, kKernels},
          {"gathers_to_root", exchange<Flow::kToEverySlot, true>, kKernels},
          {"scatters", exchange<Flow::kFromOwnSlot>, kKernels},
          {"transposes", exchange<Flow::kSlotBySlot>, kKernels}};
}

}  // namespace launchcheck::dry::libraries
