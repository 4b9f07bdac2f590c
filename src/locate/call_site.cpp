#include "locate/call_site.hpp"

#include <algorithm>
#include <filesystem>
#include <fstream>
#include <map>
#include <utility>

#include "base/format.hpp"
#include "base/text.hpp"
#include "files/guard.hpp"
#include "locate/debug_info.hpp"
#include "locate/library_code.hpp"
#include "read/demangle.hpp"
#include "schema/nvidia_libraries.hpp"

namespace launchcheck {
namespace {

using NameList = std::initializer_list<std::string_view>;

bool starts_with_one_of(std::string_view text, NameList prefixes) {
  return std::any_of(prefixes.begin(), prefixes.end(), [&](auto prefix) { return text.starts_with(prefix); });
}

bool contains_one_of(std::string_view text, NameList parts) {
  return std::any_of(parts.begin(), parts.end(), [&](auto part) { return contains(text, part); });
}

std::string_view after_last(std::string_view text, char separator) { return text.substr(text.rfind(separator) + 1); }

/// With its scope where a symbol gives one.
std::string name_of_active(const ActiveFunction& function) {
  if (function.name.starts_with("operator()")) return "operator()";
  const std::string name = function_name(function.symbol.empty() ? function.name : demangle(function.symbol));
  return name.substr(0, name.find("::{lambda"));
}

bool is_cuda_library(std::string_view path) {
  // Python wheels put a hash in the name, as in libcudart-9335f6a2.so.12.
  return starts_with_one_of(after_last(path, '/'), {"libcuda.", "libcudart.", "libcudart-", "libcupti.", "libcupti-"});
}

bool is_launch_stub(const ActiveFunction& function, std::string_view name) {
  return function.source.ends_with(".stub.c") || contains(name, "__device_stub_");
}

bool is_cuda_runtime(const ActiveFunction& function, std::string_view name) {
  if (starts_with_one_of(name, {"__cuda", "libcudart_static_", "cudart::"})) return true;
  if (!function.source.empty()) return after_last(function.source, '/') == "cuda_runtime.h";
  // The runtime's functions have C names, but for the templates of cuda_runtime.h.
  const std::string_view plain = after_last(name, ':');
  return starts_with_one_of(plain, {"cudaLaunchKernel", "cudaLaunchCooperativeKernel", "cudaFuncSet", "cudaMalloc"}) ||
         (function.symbol.starts_with("cuda") && name.size() > 4 && name[4] >= 'A' && name[4] <= 'Z');
}

/// Whether this is the function that nvcc puts in the kernel's place on the host, and not an overload of it.
bool is_kernel_on_host(const ActiveFunction& function, const std::string& kernel) {
  if (!function.parameters.empty() && function.parameters.front() == "__cuda_0") return true;
  if (kernel.empty()) return false;
  const std::string name = function_name(kernel);
  if (function.symbol.empty()) {
    // Only a template's parameters keep the names that the user gave them.
    const bool may_be_kernel = function.parameters.empty() || contains(function.name, "<");
    return may_be_kernel && function_name(function.name) == after_last(name, ':') &&
           function.parameters.size() == parameter_types(kernel).size();
  }
  const std::string signature = demangle(function.symbol);
  if (signature == kernel || signature == name) return true;
  // A lambda's type is spelled one way for the host and another for the device.
  return contains_one_of(kernel, {"{lambda", "__nv_"}) && function_name(signature) == name &&
         parameter_types(signature).size() == parameter_types(kernel).size();
}

/// nvcc names the stub after the kernel, as in __device_stub__Z4blurPf. Empty for any other function.
std::string kernel_of_stub(std::string_view name) {
  constexpr std::string_view kPrefix = "__device_stub_";
  return name.starts_with("__device_stub__Z") ? demangle(name.substr(kPrefix.size())) : "";
}

SourceLocation location_of_active(const ActiveFunction& function, const std::string& name, const StackFrame& frame) {
  if (function.line > 0)
    return {.file = function.source, .line = function.line, .function = name, .column = function.column};
  if (function.start == 0) return {frame.file, 0, formatted("{:#x}", frame.offset)};
  return {frame.file, 0, formatted("{}+{:#x}", name, frame.offset - function.start)};
}

std::string line_at(const SourceLocation& location) {
  std::error_code absent;
  const std::string path = as_program_sees(location.file);
  if (location.line <= 0 || !std::filesystem::is_regular_file(path, absent)) return {};
  std::ifstream file(path);
  std::string line;
  for (int number = 0; number < location.line; ++number) {
    if (!std::getline(file, line)) return {};
  }
  std::ranges::replace(line, '\t', ' ');
  return std::string(trim(line));
}

}  // namespace

struct CallSites::Files {
  std::map<std::string, DebugInfo> by_path;
};

CallSites::CallSites() : files_(std::make_unique<Files>()) {}
CallSites::~CallSites() = default;

std::optional<SourceLocation> CallSites::locate(const std::vector<StackFrame>& stack, std::string_view kernel_symbol) {
  std::string kernel = demangle(kernel_symbol);
  bool after_stub = false;
  std::optional<SourceLocation> in_library;  // the answer if the stack ends before the user's code
  const StackFrame* previous = nullptr;
  for (const StackFrame& frame : stack) {
    const StackFrame* inner = std::exchange(previous, &frame);
    if (is_cuda_library(frame.file)) continue;
    if (is_nvidia_library(frame.file)) {
      in_library = location_of_active({}, "", frame);
      continue;
    }
    DebugInfo& file = files_->by_path.try_emplace(frame.file, frame.file).first->second;
    const std::uint64_t inner_address = inner && inner->file == frame.file ? inner->offset : 0;
    for (const ActiveFunction& function : file.callers_at(frame.offset, inner_address)) {
      const std::string name = name_of_active(function);
      if (is_launch_stub(function, name)) {
        if (kernel.empty()) kernel = kernel_of_stub(name);
        after_stub = true;
        continue;
      }
      if (is_cuda_runtime(function, name)) continue;
      // Without debug information an inlined stub leaves no trace, but then the symbol tells the kernel apart.
      const bool may_be_kernel =
          std::exchange(after_stub, false) || function.symbol.starts_with("_Z") || function.line == 0;
      if (may_be_kernel && is_kernel_on_host(function, kernel)) continue;
      if (!is_library_code(name, function.source)) return location_of_active(function, name, frame);
      in_library = location_of_active(function, name, frame);
    }
  }
  return in_library;
}

void CallSites::locate_in_python(const protocol::Call& call, bool in_trouble, CallRecord& record) {
  const protocol::CallSite& site = call.site;
  const Activity activity = operations_.activity_at(site.stack);
  record.operation = activity.name();
  record.python_location = python_call_site(site.python);
  if (!in_trouble || users_python_frame(site.python)) return;
  if (!activity.in_backward && !passes_through(site.python, "runs_backward")) return;
  const auto forward = operations_.forward_calls(call.process, activity.derivative);
  if (forward.size() == 1) {
    record.python_location = *forward.begin();
    record.python_call = CallRecord::PythonCall::kForward;
  } else if (const auto backward = backward_call_site(site.python_threads)) {
    record.python_location = backward;
    record.python_call = CallRecord::PythonCall::kBackward;
    record.forward_calls.assign(forward.begin(), forward.end());
  }
}

CallRecord CallSites::located(CallRecord record, const protocol::Call& call, bool in_trouble) {
  auto stack = call.site.stack;
  const auto is_outside_driver = [](const StackFrame& frame) {
    return !contains(frame.file, "/libcuda.") && !contains(frame.file, "/libcupti.");
  };
  // In a stripped program nothing else tells the runtime's frame from the user's.
  if (const auto frame = std::ranges::find_if(stack, is_outside_driver);
      frame != stack.end() && call.site.within_runtime)
    stack.erase(frame);
  // A kernel that a library unpacked for itself is still that library's.
  const auto library = std::ranges::find_if(
      stack, [&](const StackFrame& frame) { return is_outside_driver(frame) && is_nvidia_library(frame.file); });
  if (record.binary.empty() && library != stack.end()) record.binary = library->file;
  record.location = locate(stack, call.symbol);
  locate_in_python(call, in_trouble, record);
  const bool has_own_line = record.location && !line_at(*record.location).empty();
  if (record.python_location && !has_own_line) record.location = record.python_location;
  if (record.location) record.source_line = line_at(*record.location);
  return record;
}

}  // namespace launchcheck
