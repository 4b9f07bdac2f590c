// The driver's GPUs and contexts. A green context, which has only some SMs, is its own CUcontext.

#include <algorithm>
#include <cstdio>

#include "guest/fronts/driver/driver.hpp"

namespace launchcheck::dry {
namespace {

Status count_gpus(int* count) { return hand_back(count, contexts().count()); }

Status device_of_number(int* gpu, int number) { return !is_gpu(number) ? kBadGpuNumber : hand_back(gpu, number); }

Status device_name(char* name, int length, int gpu) {
  if (name == nullptr || length == 0) return kBadValue;
  std::snprintf(name, std::min<std::size_t>(static_cast<unsigned>(length), emulated().name.size() + 1), "%s",
                emulated().name.c_str());
  return check_gpu(gpu);
}

Status device_uuid(Uuid* uuid, int gpu) { return !is_gpu(gpu) ? kBadGpuNumber : hand_back(uuid, uuid_of(gpu)); }

Status device_memory(std::size_t* bytes, int gpu) {
  return !is_gpu(gpu) ? kBadGpuNumber : hand_back(bytes, emulated().memory);
}

Status device_capability(int* major, int* minor, int gpu) {
  if (const Status error = !is_gpu(gpu) ? kBadGpuNumber : hand_back(major, emulated().sm / 10)) return error;
  return hand_back(minor, emulated().sm % 10);
}

Status retain_primary(Context** context, int gpu) {
  if (const Status error = check_gpu(gpu)) return error;
  contexts().primary(gpu).active = true;
  return hand_back(context, &contexts().primary(gpu));
}

Status primary_state(int gpu, unsigned* flags, int* active) {
  if (const Status error = check_gpu(gpu)) return error;
  if (const Status error = hand_back(flags, contexts().primary(gpu).flags)) return error;
  return hand_back(active, contexts().primary(gpu).active ? 1 : 0);
}

Status set_primary_flags(int gpu, unsigned flags) {
  if (const Status error = check_gpu(gpu)) return error;
  if (const Status error = check_context_flags(flags)) return error;
  contexts().primary(gpu).flags = flags;
  return kOk;
}

Status set_inactive_primary_flags(int gpu, unsigned flags) {
  const bool is_active = is_gpu(gpu) && !check_context_flags(flags) && contexts().primary(gpu).active;
  return is_active ? kContextActive : set_primary_flags(gpu, flags);
}

Status set_context(Context* context) {
  if (context != nullptr && !contexts().exists(context)) return kNoContext;
  contexts().make_current(context);
  return kOk;
}

Status push_context(Context* context) {
  if (!contexts().exists(context)) return kNoContext;
  contexts().thread().earlier_contexts.push_back(contexts().current());
  return set_context(context);
}

Status pop_context(Context** popped) {
  hand_back_if_asked(popped, contexts().current());
  auto& earlier = contexts().thread().earlier_contexts;
  contexts().make_current(earlier.empty() ? nullptr : earlier.back());
  if (!earlier.empty()) earlier.pop_back();
  return kOk;
}

Status create_context(Context** context, unsigned flags, int gpu) {
  if (const Status error = context == nullptr ? kBadValue : check_gpu(gpu)) return error;
  if (const Status error = check_context_flags(flags)) return error;
  *context = contexts().created.add(std::make_shared<Context>(Context{gpu, flags}));
  return push_context(*context);
}

Status create_context_v3(Context** context, const void* /*affinities*/, int /*count*/, unsigned flags, int gpu) {
  return create_context(context, flags, gpu);
}

Status create_context_v4(Context** context, const void* /*parameters*/, unsigned flags, int gpu) {
  return create_context(context, flags, gpu);
}

/// It stays allocated, since other threads may still have it current.
Status destroy_context(Context* context) {
  if (contexts().created.find(context) == nullptr) return kNoContext;
  memory().release_all(context);
  return context == contexts().current() ? pop_context(nullptr) : kOk;
}

Status get_context(Context** context) { return hand_back(context, contexts().current()); }

Status context_flags(unsigned* flags) { return hand_back(flags, contexts().current()->flags); }

Status set_context_flags(unsigned flags) {
  if (const Status error = check_context_flags(flags)) return error;
  contexts().current()->flags = flags;
  return kOk;
}

Status device_of_context(int* gpu, const Context* context) {
  if (context == nullptr) context = contexts().current();
  return contexts().exists(context) ? hand_back(gpu, context->gpu) : kNoContext;
}

Status device_of_current_context(int* gpu) { return device_of_context(gpu, nullptr); }

Status context_id(const Context* context, unsigned long long* id) {
  return hand_back(id, reinterpret_cast<std::uintptr_t>(context != nullptr ? context : contexts().current()));
}

Status context_api_version(const Context* /*context*/, unsigned* version) {
  constexpr unsigned kWideAddresses = 3020;
  return hand_back(version, kWideAddresses);
}

Status contexts_of_stream(void* stream, Context** context, Context** green) {
  Context* const its = streams().context_of(stream);
  if (streams().find(stream) == nullptr || its == nullptr) return its == nullptr ? kNoContext : kBadHandle;
  hand_back_if_asked(context, its);
  hand_back_if_asked(green, its->sms != 0 ? its : nullptr);
  return kOk;
}

Status context_of_stream(void* stream, Context** context) {
  return context != nullptr ? contexts_of_stream(stream, context, nullptr) : kBadValue;
}

Status green_context_of(void* stream, Context** green) {
  return green != nullptr ? contexts_of_stream(stream, nullptr, green) : kBadValue;
}

Status release_primary(int gpu) { return check_gpu(gpu); }

Status reset_primary(int gpu) {
  return is_gpu(gpu) && contexts().primary(gpu).green_contexts > 0 ? kNotPermitted : on_gpu(gpu, reset_device);
}

Status enable_peer_context(const Context* peer, unsigned flags) {
  if (!contexts().exists(peer)) return kNoContext;
  return flags != 0 ? kBadValue : contexts().enable_peer(peer->gpu);
}

Status disable_peer_context(const Context* peer) {
  return contexts().exists(peer) ? contexts().disable_peer(peer->gpu) : kNoContext;
}

Status loading_mode(int* mode) {
  constexpr int kLazyLoading = 2;
  return hand_back(mode, kLazyLoading);
}

/// CUdevResource.
struct Resource {
  int type = abi::SmResource::kType;
  char reserved[92] = {};
  unsigned sms = 0;
  unsigned smallest_part = 0;
  unsigned part_unit = 0;
  char rest[36] = {};
};

struct ResourceSet {
  unsigned sms = 0;
};

/// The sizes of a part are those in cuda.h, under "Green Contexts".
Resource resource_of(unsigned sms) {
  const int generation = emulated().sm / 10;
  return {.sms = sms,
          .smallest_part = generation >= 9   ? 8U
                           : generation == 8 ? 4U
                                             : 2U,
          .part_unit = generation >= 9 ? 8U : 2U};
}

Status context_resource(const Context* context, Resource* resource, int type) {
  if (type <= 0) return kBadResourceType;
  if (type != abi::SmResource::kType) return not_emulated("a device resource other than SMs");
  return hand_back(resource, resource_of(context != nullptr && context->sms != 0 ? context->sms : emulated().sm_count));
}

Status device_resource(int gpu, Resource* resource, int type) {
  return !is_gpu(gpu) ? kBadGpuNumber : context_resource(nullptr, resource, type);
}

Status split_resource(Resource* parts, unsigned* count, const Resource* whole, Resource* rest, unsigned flags,
                      unsigned least) {
  constexpr unsigned kKnownFlags = 3;
  if (count == nullptr || whole == nullptr || flags > kKnownFlags) return kBadValue;
  if (least > whole->sms) return kBadResourceSize;
  const Resource all = resource_of(whole->sms);
  const unsigned size =
      std::min(all.sms, std::max(all.smallest_part, (least + all.part_unit - 1) / all.part_unit * all.part_unit));
  if (size == 0) return kBadValue;
  *count = parts != nullptr ? std::min(*count, all.sms / size) : all.sms / size;
  if (parts != nullptr) std::fill_n(parts, *count, resource_of(size));
  hand_back_if_asked(rest, resource_of(all.sms - *count * size));
  return kOk;
}

Status gather_resources(ResourceSet** set, const Resource* resources, unsigned count) {
  if (set == nullptr || resources == nullptr) return kBadValue;
  *set = lasting_state<Handles<ResourceSet>>().add();
  for (unsigned i = 0; i < count; ++i)
    (*set)->sms += resources[i].type == abi::SmResource::kType ? resources[i].sms : 0;
  return kOk;
}

Status create_green_context(Context** context, const ResourceSet* set, int gpu, unsigned flags) {
  constexpr unsigned kDefaultStream = 1;
  const bool is_set = set == nullptr || lasting_state<Handles<ResourceSet>>().find(set) != nullptr;
  if (!is_set || context == nullptr || flags > kDefaultStream) return kBadValue;
  if (const Status error = check_gpu(gpu)) return error;
  ++contexts().primary(gpu).green_contexts;
  *context = contexts().created.add(std::make_shared<Context>(
      Context{.gpu = gpu, .sms = static_cast<std::uint16_t>(set != nullptr ? set->sms : emulated().sm_count)}));
  return kOk;
}

Status check_green_context(const Context* green) {
  return contexts().created.find(green) != nullptr ? kOk : kNoContext;
}

Status destroy_green_context(const Context* green) {
  if (const Status error = check_green_context(green)) return error;
  --contexts().primary(green->gpu).green_contexts;
  return kOk;
}

Status as_context(Context** context, Context* green) {
  return check_green_context(green) ? kNoContext : hand_back(context, green);
}

Status create_green_stream(void** stream, Context* green, unsigned flags, int priority) {
  return check_green_context(green) ? kNoContext : create_stream(stream, green, flags, priority);
}

}  // namespace

void add_context_calls(Table& table) {
  table.driver<"cuDeviceGetCount", count_gpus>();
  table.driver<"cuDeviceGet", device_of_number>();
  table.driver<"cuDeviceGetName", device_name>();
  table.driver<"cuDeviceGetUuid", device_uuid>();
  table.driver<"cuDeviceGetUuid_v2", device_uuid>();
  table.driver<"cuDeviceTotalMem_v2", device_memory>();
  table.driver<"cuDeviceComputeCapability", device_capability>();
  table.driver<"cuDevicePrimaryCtxRetain", retain_primary>();
  table.driver<"cuDevicePrimaryCtxRelease", release_primary>();
  table.driver<"cuDevicePrimaryCtxRelease_v2", release_primary>();
  table.driver<"cuDevicePrimaryCtxReset", reset_primary>();
  table.driver<"cuDevicePrimaryCtxReset_v2", reset_primary>();
  table.driver<"cuDevicePrimaryCtxGetState", primary_state>();
  table.driver<"cuDevicePrimaryCtxSetFlags", set_inactive_primary_flags>();
  table.driver<"cuDevicePrimaryCtxSetFlags_v2", set_primary_flags>();
  table.driver<"cuCtxCreate_v2", create_context>();
  table.driver<"cuCtxCreate_v3", create_context_v3, driver_since(11040)>();
  table.driver<"cuCtxCreate_v4", create_context_v4, driver_since(12050)>();
  table.driver<"cuCtxDestroy_v2", kRefusingZero<0, kBadValue, destroy_context>>();
  table.driver<"cuCtxSetCurrent", set_context>();
  table.driver<"cuCtxGetCurrent", get_context>();
  table.driver<"cuCtxPushCurrent_v2", kRefusingZero<0, kBadValue, push_context>>();
  table.driver<"cuCtxPopCurrent_v2", pop_context, kInContext>();
  table.driver<"cuCtxGetDevice", device_of_current_context>();
  table.driver<"cuCtxGetDevice_v2", device_of_context, driver_since(kCuda13)>();
  table.driver<"cuCtxGetFlags", context_flags, kInContext>();
  table.driver<"cuCtxSetFlags", set_context_flags, kInContext>();
  table.driver<"cuCtxGetId", context_id>();
  table.driver<"cuCtxGetApiVersion", context_api_version>();
  table.driver<"cuCtxEnablePeerAccess", enable_peer_context, kInContext>();
  table.driver<"cuCtxDisablePeerAccess", disable_peer_context, kInContext | kUnsafe>();
  table.driver<"cuStreamGetCtx", context_of_stream>();
  table.driver<"cuStreamGetCtx_v2", contexts_of_stream, driver_since(12050)>();
  table.driver<"cuModuleGetLoadingMode", loading_mode>();
  table.driver<"cuDeviceGetDevResource", device_resource>();
  table.driver<"cuCtxGetDevResource", kRefusingZero<0, kNoContext, context_resource>>();
  table.driver<"cuGreenCtxGetDevResource", kRefusingZero<0, kNoContext, context_resource>>();
  table.driver<"cuDevSmResourceSplitByCount", split_resource>();
  table.driver<"cuDevResourceGenerateDesc", gather_resources>();
  table.driver<"cuGreenCtxCreate", create_green_context>();
  table.driver<"cuGreenCtxDestroy", destroy_green_context>();
  table.driver<"cuCtxFromGreenCtx", as_context>();
  table.driver<"cuGreenCtxStreamCreate", create_green_stream>();
  table.driver<"cuStreamGetGreenCtx", green_context_of>();
}

}  // namespace launchcheck::dry
