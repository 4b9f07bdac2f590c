#include "guest/device/modules.hpp"

#include <algorithm>

namespace launchcheck::dry {

Launch KernelSettings::as_asked() const {
  Launch asked = attributes;
  if (!asked.opt_in) asked.opt_in = refused_opt_in;
  return asked;
}

Kernel& Modules::add_kernel(Module& module, const void* host_function, const char* symbol) {
  Kernel& kernel = module.kernels.emplace_back(Kernel{host_function, symbol, &module});
  if (host_function != nullptr) kernels_.try_emplace(host_function, &kernel);
  kernels_.emplace(&kernel, &kernel);
  return kernel;
}

Status Modules::load(Module*& loaded, Module module, const protocol::ModuleContents& contents, bool lazy) {
  Module& added = add(std::move(module));
  // The first kernel has no name, and stands for the module in asking whether it loads.
  Kernel& whole = add_kernel(added, nullptr, "");
  if (!contents.readable) return judge_.load_failed(whole, kBadImage);
  if (const Status error = lazy ? kOk : load_code(whole)) return error;
  for (const std::string& symbol : contents.kernels) added.kernels_by_name.try_emplace(symbol);
  loaded_.insert(loaded = &added);
  return kOk;
}

void Modules::unload(Module& module) {
  for (const Kernel& kernel : module.kernels) {
    if (find(kernel.host_function) == &kernel) kernels_.erase(kernel.host_function);
    kernels_.erase(&kernel);
    last_found_ = {};
  }
  for (const auto& [name, variable] : std::exchange(module.variables, {}))
    memory_.release(*memory_.at(variable.memory));
  memory_.budget.let_go(&module);
  module.wrapper = nullptr;
  module.writable_variables.clear();
  loaded_.erase(&module);
}

Kernel* Modules::find(const void* function) const {
  if (function == last_found_.first) return last_found_.second;
  const auto found = kernels_.find(function);
  if (found == kernels_.end()) return nullptr;
  last_found_ = *found;
  return found->second;
}

Status Modules::find(Kernel*& kernel, Module& module, std::string_view name) {
  const auto found = module.kernels_by_name.find(name);
  if (found == module.kernels_by_name.end()) return kMissing;
  if (found->second == nullptr) found->second = &add_kernel(module, nullptr, found->first.c_str());
  if (const Status error = load_code(*found->second)) return error;
  kernel = found->second;
  return kOk;
}

Status Modules::load_kernel(Kernel*& kernel, const void* function) {
  kernel = find(function);
  return kernel != nullptr ? load_code(*kernel) : no_such_kernel(function);
}

Status Modules::load_code(Kernel& kernel) {
  const protocol::KernelFigures* known = figures(kernel, {});
  return known == nullptr || known->loads ? kOk : judge_.load_failed(kernel, kOk);
}

const protocol::KernelFigures* Modules::figures(Kernel& kernel, const protocol::KernelQuery& query) {
  const std::tuple key(query.launch, query.occupancy, query.blocks);
  if (const auto known = kernel.figures.find(key); known != kernel.figures.end()) return &known->second;
  const auto answer = judge_.figures(kernel, query);
  return answer ? &(kernel.figures[key] = *answer) : nullptr;
}

const std::vector<protocol::Parameter>& Modules::parameters(Kernel& kernel) {
  if (!kernel.parameters) kernel.parameters = judge_.parameters(kernel);
  return kernel.parameters ? *kernel.parameters : kernel.parameters.emplace();
}

Status Modules::attributes(Attributes& values, const void* function) {
  Kernel* kernel = nullptr;
  if (const Status error = load_kernel(kernel, function)) return error;
  const Launch& set = settings(*kernel).attributes;
  const protocol::KernelFigures* known = figures(*kernel, {set});
  if (known == nullptr) return kUnanswered;
  const Resources& resources = known->resources;
  const Dim3 cluster = resources.required_cluster.value_or(set.cluster.value_or(Dim3{0, 0, 0}));
  const auto narrow = [](std::optional<std::int64_t> value) { return static_cast<int>(value.value_or(0)); };
  // clang-format off
  values = {known->max_block, narrow(resources.static_smem), 0, narrow(resources.stack), narrow(resources.regs),
            known->ptx_target, known->binary_target, 0, known->max_dynamic_smem, narrow(set.carveout.value_or(-1)),
            resources.explicit_cluster ? 1 : 0, narrow(cluster.x), narrow(cluster.y), narrow(cluster.z),
            set.non_portable_cluster ? 1 : 0, 0, 0, narrow(set.smem_mode)};
  // clang-format on
  return kOk;
}

Status Modules::change_attribute(Kernel& kernel, int attribute, int value) {
  Launch& set = settings(kernel).attributes;
  if (attribute == abi::kMaxDynamicSmem) {
    if (value < 0) return kBadValue;
    if (const auto* known = figures(kernel, {{.opt_in = value}}); known != nullptr && known->opt_in_refused) {
      settings(kernel).refused_opt_in = value;
      return judge_.opt_in_failed(kernel, value);
    }
    set.opt_in = value;
  } else if (attribute == abi::kCarveout) {
    if (value < -1 || value > 100) return kBadValue;
    set.carveout = value >= 0 ? std::optional<std::int64_t>(value) : std::nullopt;
  } else if (attribute >= abi::kRequiredClusterX && attribute <= abi::kRequiredClusterZ) {
    if (value < 0) return kBadValue;
    set.cluster = set.cluster.value_or(Dim3{0, 0, 0});
    (*set.cluster)[attribute - abi::kRequiredClusterX] = value;
  } else if (attribute == abi::kNonPortableCluster) {
    set.non_portable_cluster = value != 0;
  } else if (attribute == abi::kSmemMode && kind_.cuda >= abi::kCudaWithSmemMode) {
    if (value < kByFunction || value > kPreferOversized) return kBadValue;
    set.smem_mode = value != kByFunction ? std::optional<std::int64_t>(value) : std::nullopt;
  } else if (attribute != abi::kClusterScheduling) {
    return kBadValue;
  }
  return kOk;
}

Status Modules::set_attribute(const void* function, int attribute, int value) {
  Kernel* kernel = nullptr;
  if (const Status error = load_kernel(kernel, function)) return error;
  const Status status = change_attribute(*kernel, attribute, value);
  KernelSettings& now = settings(*kernel);
  now.epoch = kernel->epochs.try_emplace(now.as_asked(), kernel->epochs.size() + 1).first->second;
  return status;
}

Status Modules::allocate(Variable& variable) {
  void* start = nullptr;
  const Status status = memory_.allocate(&start, std::max<std::size_t>(variable.bytes, 1),
                                         variable.is_managed ? Origin::kManagedVariable : Origin::kVariable);
  variable.memory = static_cast<char*>(start);
  return status;
}

/// A variable gets its initial value at its first use, unless a kernel may have changed that by now.
void Modules::initialise(Variable& variable, const protocol::InitialValue& value) {
  variable.is_loaded = true;
  if (!value.is_constant && !variable.is_managed) {
    variable.module->writable_variables.insert(variable.memory);
    if (variable.module->was_launched) return;
  }
  memory_.contents.fill(variable.memory, variable.bytes, 0);
  if (value.bytes)
    memory_.contents.copy(variable.memory, value.bytes->data(), std::min(value.bytes->size(), variable.bytes));
}

void* Modules::add_variable(const void* symbol, Variable variable) {
  if (allocate(variable)) return nullptr;
  const void* key = variable.is_managed ? variable.memory : symbol;
  return (variables_[key] = std::move(variable)).memory;
}

const Variable* Modules::find_variable(const void* symbol) {
  const auto found = variables_.find(symbol);
  if (found == variables_.end()) return nullptr;
  Variable& variable = found->second;
  if (variable.is_loaded) return &variable;
  const auto value = judge_.variable(*variable.module, variable.name).value_or(protocol::InitialValue{});
  if (!value.bytes)
    judge_.caveat("a variable starts as zeros, since the device code with its initial value cannot be read");
  initialise(variable, value);
  return &variable;
}

Status Modules::find_variable(const Variable*& variable, Module& module, const std::string& name) {
  if (!module.variables.contains(name)) {
    const auto value = judge_.variable(module, name);
    if (!value || !value->size || !value->bytes) return kMissing;
    Variable found{.module = &module, .name = name, .bytes = *value->size, .is_managed = value->is_managed};
    if (const Status error = allocate(found)) return error;
    initialise(module.variables[name] = found, *value);
  }
  variable = &module.variables[name];
  return kOk;
}

std::size_t Modules::variable_bytes(const Module& module) const {
  std::size_t bytes = 0;
  const auto add = [&](const Variable& each) { bytes += each.module == &module && !each.is_managed ? each.bytes : 0; };
  for (const auto& [symbol, variable] : variables_) add(variable);
  for (const auto& [name, variable] : module.variables) add(variable);
  return bytes;
}

void Modules::load_managed_variables(const Module& module) {
  for (const auto& [symbol, variable] : variables_) {
    if (variable.is_managed && variable.module == &module) find_variable(symbol);
  }
}

/// A kernel's opt-in outlives a reset, as measured on an H200 with CUDA 13.0.
void Modules::reset() {
  for (auto& [symbol, variable] : variables_) {
    variable.is_loaded &= variable.is_managed;
    variable.module->was_launched = false;
  }
}

}  // namespace launchcheck::dry
