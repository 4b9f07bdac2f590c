// The driver's error codes, its start, and how programs find its functions.

#include "guest/fronts/driver/driver.hpp"

#include <algorithm>

#include "guest/common/channel.hpp"

namespace launchcheck::dry {
namespace {

int driver_code(Fault fault) {
  if (fault == kNullKernel || fault == kNotAKernel) return shared_code(kBadHandle);
  if (fault == kOldDriver) return 803;
  // The runtime has a code for each kind of bad argument, and the driver has one for all.
  return shared_code(fault) >= 0 ? shared_code(fault) : shared_code(kBadValue);
}

Status begin_driver_call() {
  const Status error = runtime_was_called ? contexts().start() : contexts().check_started();
  return error && error != kNoGpu ? error : check_usable();
}

Status initialise(unsigned flags) {
  const Status error = flags != 0 ? kBadValue : check_usable();
  return error ? error : contexts().start();
}

Status driver_version(int* version) { return hand_back(version, emulated().cuda); }

/// The table of errors lacks some rare ones, so only a code that the runtime alone has is refused.
template <std::string protocol::ErrorText::*Text>
Status driver_error_text(int code, const char** text) {
  const auto error = std::ranges::find(emulated().errors, code, &protocol::ErrorText::code);
  const bool is_listed = error != emulated().errors.end();
  if (code >= 0 && !is_listed) return hand_back(text, "CUDA_ERROR_UNKNOWN");
  hand_back_if_asked(text, nullptr);
  return is_listed && !error->driver_name.empty() ? hand_back(text, ((*error).*Text).c_str()) : kBadValue;
}

/// The three functions that use this are entered straight from the program, since they need its address.
int called_from(const void* caller, std::string_view name, const std::function<Status()>& work) {
  ApiCall call(kDriverApi, true, false, false);
  for (const guest::LoadedObject& object : lasting_state<StrippedRuntimes>()) {
    if (object.holds(caller))
      guest::send_notice(protocol::Notice::Kind::kLaunchesUnseen, object.file_name().append(kStrippedRuntime));
  }
  call.status = work();
  return call.finish(name);
}

int get_proc_address_v2(const char* name, void** function, int version, std::uint64_t flags, int* result) {
  return called_from(__builtin_return_address(0), "cuGetProcAddress",
                     [&] { return give_entry_point(name, function, version, flags, result); });
}

int get_proc_address(const char* name, void** function, int version, std::uint64_t flags) {
  return called_from(__builtin_return_address(0), "cuGetProcAddress", [&] {
    const Status error = give_entry_point(name, function, version, flags, nullptr);
    return error || *function != nullptr ? error : kMissing;
  });
}

/// The tables are undocumented. NVRTC and nvJitLink ask for one, and do without.
int get_export_table(const void** table) {
  hand_back_if_asked(table, nullptr);
  return called_from(__builtin_return_address(0), "cuGetExportTable", [] { return kUnsupported; });
}

/// The emulated driver logs nothing.
Status register_logger(const void* function, const void* /*data*/, void** handle) {
  hand_back_if_asked(handle, &contexts());
  return function != nullptr ? kOk : kBadValue;
}

Status unregister_logger(const void* handle) { return handle != nullptr ? kOk : kBadValue; }
Status log_position(unsigned* position) { return hand_back(position, 0); }

Status dump_log(const void* /*position*/, const char* buffer, std::size_t* bytes) {
  constexpr std::size_t kEntryBytes = 256;  // the log has 100 entries in 25,600 bytes
  if (buffer == nullptr || bytes == nullptr) return kBadValue;
  // The driver takes the size that it gave back last time, and ours is 0, as our log stays empty.
  return *bytes != 0 && *bytes < kEntryBytes ? kBadValue : hand_back(bytes, 0);
}

void add_driver_calls(Table& table) {
  for (const auto add_area : {add_context_calls, add_module_calls, add_driver_launch_calls, add_driver_memory_calls,
                              add_driver_copy_calls, add_tensor_map_calls})
    add_area(table);
  table.direct<"cuGetProcAddress", get_proc_address>();
  table.direct<"cuGetProcAddress_v2", get_proc_address_v2>(kCuda12);
  table.direct<"cuGetExportTable", get_export_table>();
  table.driver<"cuInit", initialise, kEarly>();
  table.driver<"cuDriverGetVersion", driver_version, kEarly>();
  table.driver<"cuGetErrorName", driver_error_text<&protocol::ErrorText::driver_name>, kEarly>();
  table.driver<"cuGetErrorString", driver_error_text<&protocol::ErrorText::message>, kEarly>();
  table.driver<"cuLogsRegisterCallback", register_logger, kEarly>();
  table.driver<"cuLogsUnregisterCallback", unregister_logger, kEarly>();
  table.driver<"cuLogsCurrent", log_position, kEarly>();
  table.driver<"cuLogsDumpToMemory", dump_log, kEarly>();
}

const Table& driver_table() {
  static const Table& table = *new Table(kDriverApi, add_driver_calls);
  return table;
}

}  // namespace

constinit const Api kDriverApi{true, driver_code, begin_driver_call, [](int /*code*/) {}};

const Emulated* find_driver_export(std::string_view name) { return driver_table().find(name, INT_MAX - 1); }

int missing_driver_function(const char* name) {
  ApiCall call(kDriverApi, true, false, false);
  call.status = not_emulated(name);
  return call.finish(name);
}

void* driver_entry_point(std::string_view name, int version, bool per_thread) {
  for (const char* suffix : {"_v4", "_v3", "_v2", ""}) {
    if (const Emulated* found = driver_table().find(std::string(name) + suffix + (per_thread ? "_ptsz" : ""), version))
      return found->function;
  }
  const auto found = lasting_state<MissingExports>().find(name);
  return found != lasting_state<MissingExports>().end() ? found->second : nullptr;
}

}  // namespace launchcheck::dry
