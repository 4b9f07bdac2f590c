#pragma once

#include <deque>
#include <list>
#include <set>
#include <tuple>
#include <unordered_map>

#include "guest/device/memory.hpp"

namespace launchcheck::dry {

/// What a program has set on a kernel. Each GPU has its own.
struct KernelSettings {
  Launch attributes;
  std::optional<std::int64_t> refused_opt_in;
  /// A number for each state of those two, so that a launch is remembered with the state that it was judged in.
  std::uint32_t epoch = 0;

  /// With an opt-in that was refused, which explains the launch that fails for want of it.
  Launch as_asked() const;
};

/// A kernel that the program registered or loaded. Its address serves as a CUfunction, a CUkernel and a cudaKernel_t.
struct Kernel {
  const void* host_function = nullptr;  ///< null for one that was loaded
  const char* symbol = nullptr;
  Module* module = nullptr;
  std::map<int, KernelSettings> settings;  ///< by GPU
  std::map<Launch, std::uint32_t> epochs;
  // What the judge has answered.
  std::map<std::tuple<Launch, protocol::KernelQuery::Occupancy, int>, protocol::KernelFigures> figures;
  std::optional<std::vector<protocol::Parameter>> parameters;
};

struct Variable {
  Module* module = nullptr;
  std::string name;
  std::size_t bytes = 0;
  char* memory = nullptr;
  bool is_managed = false;
  bool is_loaded = false;
};

/// A fat binary that nvcc's code registered, or a module or library that the program loaded. Its address is its handle.
struct Module {
  /// nvcc's wrapper, which comes first as in the real handle. Null for loaded code, and once its library is closed.
  const void* wrapper = nullptr;
  std::optional<std::uint32_t> number;  ///< by which the judge knows the code
  std::string file;                     ///< of loaded code; empty if it was made at run time
  std::list<Kernel> kernels;
  std::map<std::string, Kernel*, std::less<>> kernels_by_name;  ///< of loaded code; null until one is asked for
  std::map<std::string, Variable, std::less<>> variables;       ///< of loaded code, once they are asked for
  std::set<const char*> writable_variables;
  bool was_launched = false;
};

/// Device code, with its kernels and variables.
class Modules {
 public:
  Modules(const protocol::EmulatedGpu& kind, Contexts& contexts, Memory& memory, Judge& judge)
      : kind_(kind), contexts_(contexts), memory_(memory), judge_(judge) {}

  // What these two make stays allocated, since the calls that were seen still name it.
  Module& add(Module module) { return modules_.emplace_back(std::move(module)); }
  Kernel& add_kernel(Module& module, const void* host_function, const char* symbol);
  /// Adds code that the program loads. A module is checked now; a library, being `lazy`, at its first use.
  Status load(Module*& loaded, Module module, const protocol::ModuleContents& contents, bool lazy);
  bool is_loaded(const Module* module) const { return loaded_.contains(module); }
  void unload(Module& module);

  /// `function` is a host function or a handle. Null if there is no such kernel.
  Kernel* find(const void* function) const;
  Status find(Kernel*& kernel, Module& module, std::string_view name);
  /// Finds the kernel, and loads its code. A failure to load is recorded.
  Status load_kernel(Kernel*& kernel, const void* function);
  Status load_code(Kernel& kernel);

  /// Those on the current GPU.
  KernelSettings& settings(Kernel& kernel) { return kernel.settings[contexts_.gpu_number()]; }
  /// Null if the judge does not answer.
  const protocol::KernelFigures* figures(Kernel& kernel, const protocol::KernelQuery& query);
  const std::vector<protocol::Parameter>& parameters(Kernel& kernel);

  /// By CUfunction_attribute.
  using Attributes = std::array<int, abi::kSmemMode + 1>;
  Status attributes(Attributes& values, const void* function);
  Status set_attribute(const void* function, int attribute, int value);

  /// Host code knows a variable by `symbol`, or a managed one, which has none, by the memory that is returned.
  void* add_variable(const void* symbol, Variable variable);
  const Variable* find_variable(const void* symbol);
  Status find_variable(const Variable*& variable, Module& module, const std::string& name);
  /// Of device memory, for those that are known.
  std::size_t variable_bytes(const Module& module) const;
  void load_managed_variables(const Module& module);

  void reset();

 private:
  Status change_attribute(Kernel& kernel, int attribute, int value);
  Status allocate(Variable& variable);
  void initialise(Variable& variable, const protocol::InitialValue& value);

  const protocol::EmulatedGpu& kind_;
  Contexts& contexts_;
  Memory& memory_;
  Judge& judge_;
  std::deque<Module> modules_;
  std::set<const Module*> loaded_;
  std::unordered_map<const void*, Kernel*> kernels_;    ///< by host function and by handle
  mutable std::pair<const void*, Kernel*> last_found_;  ///< for a loop of launches, as the table's division is slow
  std::map<const void*, Variable> variables_;           ///< those that nvcc's code registered
};

inline Status no_such_kernel(const void* function) { return function == nullptr ? kNullKernel : kNotAKernel; }

}  // namespace launchcheck::dry
