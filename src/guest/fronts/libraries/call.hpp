#pragma once

// The stubs for cuBLAS and NVIDIA's other libraries.
//
// These libraries reach the driver through undocumented tables, so they cannot run on an emulated one. Nor can we ship
// files in their place: they have some 3,000 functions, which change with each release. So the program's own copy
// loads, and the functions that need a GPU are redirected in memory, while those that do not (versions, descriptors,
// host generators) stay real.
//
// No function has a stub of its own. All arrive at one entry, which reads the argument registers and the stack as plain
// words into a Call. data/library_calls.csv, which launchcheck applies to the library's exports, gives each function a
// Behaviour and says which of its words are outputs. A new function usually needs only a row there.

#include <array>
#include <functional>
#include <map>
#include <span>
#include <string>

#include "guest/fronts/shared/process.hpp"
#include "protocol/libraries.hpp"

namespace launchcheck::dry::libraries {

/// Every library's status for success.
inline constexpr int kDone = 0;

using Word = std::uintptr_t;
using Argument = protocol::LibraryArgument;

/// One of the libraries, in one loaded file.
struct Library {
  std::string name;
  std::string file;
  std::map<std::string, void*, std::less<>> real_functions;
  bool is_supported = false;
  bool has_computed = false;

  /// A function that was left real; null if there is none.
  template <typename... Args>
  auto real(std::string_view function) const {
    const auto found = real_functions.find(function);
    return reinterpret_cast<int (*)(Args...)>(found != real_functions.end() ? found->second : nullptr);
  }
};

struct Call;

struct Behaviour {
  /// What the real function needs of the GPU.
  enum class Need : char { kNothing, kSupport, kKernels };
  std::string_view name;
  int (*act)(const Call&) = nullptr;  ///< returns the library's status
  Need need = Need::kNothing;
  bool may_run_original = false;
};

struct Function {
  std::string name;
  Library* library = nullptr;
  const protocol::LibraryStub* stub = nullptr;
  const Behaviour* behaviour = nullptr;
  void* original = nullptr;
};

struct Call {
  /// cudnnBatchNormalizationBackwardEx has 29, and cudnnNormalizationBackward 32.
  static constexpr std::size_t kMostWords = 32;

  const Function& function;
  /// The integers and pointers. Those past the function's last are whatever the caller's stack held.
  std::array<Word, kMostWords> words;
  std::array<double, 2> reals;  ///< the first floating-point arguments, as their registers hold them

  template <typename Value>
  Value at(std::size_t index) const {
    if constexpr (std::is_pointer_v<Value>) {
      return reinterpret_cast<Value>(words.at(index));
    } else {
      return static_cast<Value>(words.at(index));
    }
  }
  std::span<const Argument> arguments() const { return function.stub->arguments; }
};

/// Names the function in the report, and returns the library's "not supported".
int lack(const Call& call);

/// Starts CUDA, and has launchcheck judge the library for the emulated GPU and driver. Returns what the program is to
/// be told.
int check_library(const Function& function);

/// Has the report name a call that the library would refuse. Returns `status`.
int refuse(const Call& call, int status, const char* reason);
/// The status with which cuBLAS or cuBLASLt would refuse these arguments; kDone for any other library.
int check_blas_arguments(const Call& call);

/// Gives a result wherever it lies: `value` on the host, and on the device one that was never computed.
void give(void* result, std::size_t bytes, std::int64_t value = 0);
/// Gives each result that the table lists.
int answer(const Call& call);
/// Stands for kernels that write `buffers`, now or each time the graph runs that is being captured. Returns the
/// library's status.
int skip_kernels(const Call& call, void* stream, std::vector<const void*> buffers);
/// Does `work` at that same time.
void do_on_stream(void* stream, Work work);

/// By cudaDataType; 0 for one that is never a call's result.
std::size_t bytes_of_type(unsigned type);

// The behaviours "creates", "destroys" and "sets".
int create_handle(const Call& call);
int destroy_handle(const Call& call);
int set_on_handle(const Call& call);

void* new_handle();
/// The stream that was set on the handle in the first argument.
void* stream_of_handle(const Call& call);
/// For the cuRAND generator in the first argument.
bool is_pseudorandom(const Call& call);

// One list for each area.
std::vector<Behaviour> handle_behaviours();
std::vector<Behaviour> result_behaviours();
std::vector<Behaviour> size_behaviours();
std::vector<Behaviour> transfer_behaviours();
std::vector<Behaviour> cudnn_behaviours();
std::vector<Behaviour> nccl_behaviours();

}  // namespace launchcheck::dry::libraries
