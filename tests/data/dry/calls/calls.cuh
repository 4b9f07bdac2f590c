// Calls CUDA's functions by name, and prints a line of codes for each:
//
//   cudaMalloc(&p, 64UL): 0 | 1 - | 900 901 | -
//
// First the code of the call as written. Then one for each argument made bad: a pointer is null, and an int is -1.
// Then the call's code while another stream is captured, with that of ending the capture. Last, for the driver, its
// code with no current context. `-` was not tried, and `x` crashed or hung.

#pragma once

#include <cuda.h>
#include <cuda_runtime.h>
#include <dlfcn.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstdio>
#include <cstring>
#include <string>
#include <tuple>

constexpr int kNotTried = -1, kCrashed = -2;
/// The seconds from the start of one call to that of the next, after which a process counts as hung.
constexpr unsigned kPatience = 10;

struct Line {
  char text[240];
  int code, arguments, with_bad[24], in_capture, capture_end, without_context, repeated;
};

/// Shared with the processes that make the calls, so that it outlives a crash.
struct Sheet {
  int count;
  int* running;
  Line lines[1600];
};

enum Pass { kBadArguments, kInCapture, kWithoutContext };

inline Sheet* sheet;
inline Pass pass;
inline bool is_driver;
inline int next_line;
inline cudaStream_t captured_stream;

inline void* function_named(const std::string& name) {
  for (const char* file : {"libcudart.so.13", "libcuda.so.1", "libnvidia-ml.so.1", "libcublas.so.13"}) {
    if (std::strncmp(file + 3, name.c_str(), 2) != 0) continue;
    void* library = dlopen(file, RTLD_LAZY);
    if (void* function = library ? dlsym(library, name.c_str()) : nullptr) return function;
  }
  return nullptr;
}

template <typename Value>
constexpr bool kIsInt = (std::is_integral_v<Value> || std::is_enum_v<Value>)&&sizeof(Value) == 4;

template <typename Value>
bool can_be_bad(Value value) {
  if constexpr (std::is_pointer_v<Value>) return value != nullptr;
  return kIsInt<Value>;
}

template <typename Value>
auto passed(Value value, bool is_bad) {
  if constexpr (std::is_pointer_v<Value>)
    return is_bad ? nullptr : value;
  else if constexpr (kIsInt<Value>)
    return is_bad ? -1L : static_cast<long>(value);
  else
    return value;
}

template <typename Work>
void record(int& code, Work work) {
  if (code == kCrashed) return;
  sheet->running = &code;
  alarm(kPatience);
  code = work();
  sheet->running = nullptr;
}

template <size_t... Places, typename... Args>
void call_at(std::index_sequence<Places...>, const std::string& name, const char* text, bool varies, Args... args) {
  Line& line = sheet->lines[next_line++];
  if (next_line > sheet->count) {
    std::memset(&line, kNotTried, sizeof line);
    std::snprintf(line.text, sizeof line.text, "%s(%s)", name.c_str(), text);
    line.arguments = varies ? sizeof...(args) : 0;
    sheet->count = next_line;
  }
  const auto function = reinterpret_cast<int (*)(decltype(passed(args, false))...)>(function_named(name));
  if (function == nullptr || line.code == kCrashed) return;
  const auto with_bad = [&](size_t bad) { return function(passed(args, Places == bad)...); };
  const auto as_written = [&] { return with_bad(sizeof...(args)); };
  int code = kNotTried;
  if (varies && pass == kBadArguments) {
    const bool tries[] = {can_be_bad(args)..., false};
    for (size_t bad = 0; bad < sizeof...(args); ++bad) {
      if (tries[bad]) record(line.with_bad[bad], [&] { return with_bad(bad); });
    }
  } else if (varies && pass == kInCapture) {
    cudaGraph_t graph;
    cudaStreamBeginCapture(captured_stream, cudaStreamCaptureModeGlobal);
    record(line.in_capture, as_written);
    line.capture_end = cudaStreamEndCapture(captured_stream, &graph);
    code = line.in_capture;
  } else if (varies) {
    CUcontext context;
    reinterpret_cast<int (*)(CUcontext*)>(function_named("cuCtxPopCurrent_v2"))(&context);
    record(line.without_context, as_written);
    reinterpret_cast<int (*)(CUcontext)>(function_named("cuCtxPushCurrent_v2"))(context);
    code = line.without_context;
  }
  if (code != 0) record(pass == kBadArguments ? line.code : line.repeated, as_written);
}

/// `names` is "RUNTIME/DRIVER" less the prefixes, or one name for both. A side that is empty is not called.
template <typename... Args>
void call(std::string names, const char* text, bool varies, Args... args) {
  const size_t slash = names.find('/');
  const std::string stem = slash == names.npos ? names : is_driver ? names.substr(slash + 1) : names.substr(0, slash);
  if (stem.empty()) return;
  const std::string prefix = std::islower(stem[0]) ? "" : is_driver ? "cu" : "cuda";
  call_at(std::index_sequence_for<Args...>(), prefix + stem, text, varies, args...);
}

/// In every way, or only as written.
#define ALL(names, ...) call(names, #__VA_ARGS__, true, ##__VA_ARGS__)
#define ONE(names, ...) call(names, #__VA_ARGS__, false, ##__VA_ARGS__)

/// Prints a value that a call gave, or the code of a call that was made directly.
inline void show(const char* text, int value) {
  Line& line = sheet->lines[next_line++];
  if (pass != kBadArguments) return;
  std::memset(&line, kNotTried, sizeof line);
  std::snprintf(line.text, sizeof line.text, "%s", text);
  line.code = value;
  sheet->count = std::max(sheet->count, next_line);
}
#define SHOW(value) show(#value, static_cast<int>(value))

inline std::string spelled(int code) {
  return code == kNotTried ? " -" : code == kCrashed ? " x" : " " + std::to_string(code);
}

/// Each pass has a process of its own, which is started again, without the call at fault, after a crash.
inline void run_group(const char* name, void (*group)(), bool starts_cuda) {
  sheet = static_cast<Sheet*>(mmap(nullptr, sizeof(Sheet), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0));
  std::printf("# %s, %s\n", name, is_driver ? "driver" : "runtime");
  std::fflush(stdout);
  for (const Pass each : {kBadArguments, kInCapture, kWithoutContext}) {
    if ((each == kWithoutContext && !is_driver) || (each != kBadArguments && !starts_cuda)) continue;
    for (pass = each;; *sheet->running = kCrashed) {
      sheet->running = nullptr;
      const pid_t child = fork();
      if (child == 0) {
        alarm(3 * kPatience);
        const rlimit none{};
        setrlimit(RLIMIT_CORE, &none);  // the core of a process that uses CUDA is huge
        if (starts_cuda) cudaStreamCreateWithFlags(&captured_stream, cudaStreamNonBlocking);
        group();
        _exit(0);
      }
      int status = 0;
      waitpid(child, &status, 0);
      if (status != 0 && sheet->running == nullptr) std::printf("pass %d ended with status %d\n", pass, status);
      std::fflush(stdout);
      if (status == 0 || sheet->running == nullptr || *sheet->running == kCrashed) break;
    }
  }
  for (int i = 0; i < sheet->count; ++i) {
    const Line& line = sheet->lines[i];
    std::string codes = spelled(line.code);
    if (line.capture_end != kNotTried || line.arguments > 0) {
      codes += " |";
      for (int bad = 0; bad < line.arguments; ++bad) codes += spelled(line.with_bad[bad]);
      codes += " |" + spelled(line.in_capture) + spelled(line.capture_end) + " |" + spelled(line.without_context);
    }
    std::printf("%s:%s\n", line.text, codes.c_str());
  }
}

template <typename Value = char>
Value* device_buffer(size_t bytes = 1 << 20) {
  Value* buffer = nullptr;
  cudaMalloc(&buffer, bytes);
  return buffer;
}

inline cudaStream_t new_stream(unsigned flags = cudaStreamNonBlocking) {
  cudaStream_t stream = nullptr;
  cudaStreamCreateWithFlags(&stream, flags);
  return stream;
}

inline CUcontext current_context() {
  CUcontext context = nullptr;
  reinterpret_cast<int (*)(CUcontext*)>(function_named("cuCtxGetCurrent"))(&context);
  return context;
}

// Where calls leave what nobody reads.
inline int n, m;
inline size_t size, other_size;
inline void *p, *q;
alignas(64) inline char room[1 << 16];
