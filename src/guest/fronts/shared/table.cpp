#include "guest/fronts/shared/table.hpp"

namespace launchcheck::dry {

int shared_code(Fault fault) {
  // clang-format off
  static constexpr std::pair<Fault, int> kCodes[] = {
      {kOk, 0}, {kBadValue, 1}, {kNoMemory, 2}, {kNotStarted, 3}, {kForked, 3}, {kNoGpu, 100}, {kBadGpuNumber, 101},
      {kBadImage, 200}, {kNoContext, 201}, {kNoImage, 209}, {kBadLimit, 215}, {kNoPeerAccess, 217}, {kBadPtx, 218},
      {kNewPtx, 222}, {kJitDisabled, 223}, {kNoFile, 301}, {kBadHandle, 400}, {kIllegalState, 401}, {kMissing, 500},
      {kStillRunning, 600}, {kOverResources, 701}, {kPeerEnabled, 704}, {kPeerNotEnabled, 705},
      {kAlreadyRegistered, 712}, {kNotRegistered, 713}, {kCooperativeGrid, 720}, {kUnsupported, 801},
      {kNotEmulated, 801}, {kForbiddenInCapture, 900}, {kCaptureBroken, 901}, {kCaptureMerge, 902},
      {kCaptureUnmatched, 903}, {kCaptureUnjoined, 904}, {kCaptureIsolation, 905}, {kCaptureImplicit, 906},
      {kCapturedEvent, 907}, {kCaptureWrongThread, 908}, {kGraphChanged, 910}, {kBadCluster, 912},
      {kContextActive, 708}, {kNotPermitted, 800}, {kBadResourceType, 914}, {kBadResourceSize, 915}, {kUnanswered, 999}};
  // clang-format on
  const auto* found = std::ranges::find(kCodes, fault, &std::pair<Fault, int>::first);
  return found != std::end(kCodes) ? found->second : -1;
}

ApiCall::ApiCall(const Api& api, bool early, bool in_context, bool unsafe)
    : api_(api), outer_(std::exchange(calling_api, &api)) {
  runtime_was_called |= !api.is_driver;
  if (!early) status = api.begin();
  if (!status && in_context && contexts().current() == nullptr) status = kNoContext;
  if (!status && unsafe) status = streams().check_unsafe_call();
}

int ApiCall::finish(std::string_view function) {
  const int code = status ? api_.code_of(status.fault) : 0;
  if (status && status != kStillRunning) api_.failed(code);  // that one is an answer
  end_call(function, status, code);
  return code;
}

Table::Table(const Api& api, void (*add_own)(Table&)) : is_driver_(api.is_driver) {
  for (const auto add_area : {add_device_calls, add_memory_calls, add_pool_calls, add_kernel_calls, add_stream_calls,
                              add_graph_calls, add_node_calls, add_own})
    add_area(*this);
  std::ranges::sort(functions_, {}, &Emulated::name);
}

void Table::add(const Emulated& function) { functions_.push_back(function); }

const Emulated* Table::find(std::string_view name, int version) const {
  auto each = std::ranges::lower_bound(functions_, name, {}, &Emulated::name);
  for (; each != functions_.end() && each->name == name; ++each) {
    if (each->since <= version && version < each->before) return &*each;
  }
  return name.ends_with("_ptsz") || name.ends_with("_ptds") ? find(name.substr(0, name.size() - 5), version) : nullptr;
}

}  // namespace launchcheck::dry
