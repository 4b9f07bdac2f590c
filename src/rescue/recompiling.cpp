#include "rescue/recompiling.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "check/kernel_set.hpp"
#include "hardware/releases.hpp"
#include "read/binary/cubin.hpp"
#include "toolkit/ptxas.hpp"

namespace launchcheck {
namespace {

std::string ptx_key(const std::string& cubin) { return "the PTX of\n" + cubin; }

const Image& running_image(const Module& module, const Scenario& target) {
  const Image* image = image_for(module, target.gpu->arch.capability, target.launch.force_ptx_jit);
  if (image == nullptr || !image->info.target || !image->info.unreadable.empty()) fail("its code cannot be read");
  return *image;
}

/// The rewritten PTX has no debug information, so a -G build keeps only its lack of optimisation.
std::vector<std::string> options_of(const Image& ptx) {
  auto options = code_options(ptx.source->ptxas_options());
  for (std::string& option : options) {
    if (option == "-g" || option == "--device-debug") option = "-O0";
  }
  std::erase_if(options, [](const std::string& option) { return contains(option, "line"); });
  return options;
}

std::vector<std::string> with_cap(std::vector<std::string> options, std::int64_t cap) {
  const auto old = std::ranges::find_if(options, [](const auto& option) { return option.ends_with("maxrregcount"); });
  if (old != options.end()) options.erase(old, old + 2);
  options.insert(options.end(), {"--maxrregcount", std::to_string(cap)});
  return options;
}

Assembly assemble_to_run(const std::string& text, const Image& ptx, const std::vector<std::string>& options,
                         const Scenario& target) {
  return assemble(text, ptx.info.target.value(), target.gpu->arch.capability, options,
                  {CacheKind::kRescues, target.driver});
}

/// A kernel needs as many registers as any function that it may call, so all get the lowest cap.
Assembly relink(const std::vector<std::string>& parts, const RegisterCaps& caps, const Scenario& target) {
  const auto cap = std::ranges::min_element(caps, {}, &RegisterCaps::value_type::second)->second;
  std::vector<std::string> objects;
  bool has_ptx = false;
  for (const std::string& part : parts) {
    const Input input = read_input("a part of the linked code", part);
    std::optional<Image> ptx;
    try {
      if (!input.modules.empty()) ptx = matching_ptx(input.modules.front(), target);
    } catch (const Error&) {
      ptx.reset();  // its machine code is linked as it is
    }
    has_ptx |= ptx.has_value();
    auto options = with_cap(ptx ? options_of(*ptx) : std::vector<std::string>{}, cap);
    if (std::ranges::count(options, "--compile-only") == 0 && std::ranges::count(options, "-c") == 0)
      options.emplace_back("-c");
    objects.push_back(ptx ? assemble_to_run(capped_ptx(ptx->source->code(), caps), *ptx, options, target).cubin : part);
  }
  if (!has_ptx) fail("the code that was linked holds no PTX for its own architecture");
  Assembly linked{link_device_code(objects, target.gpu->arch.capability)};
  linked.kernels = read_cubin(ElfFile(Region::borrowing(linked.cubin))).kernels;
  return linked;
}

const Resources& capped_resources(const Assembly& assembly, const std::string& symbol, std::int64_t cap) {
  const auto kernel = std::ranges::find(assembly.kernels, symbol, &KernelEntry::symbol);
  if (kernel == assembly.kernels.end()) fail("the PTX does not define the kernel");
  if (!kernel->resources.regs || kernel->resources.regs > cap) fail("ptxas cannot fit it in {} registers", cap);
  return kernel->resources;
}

}  // namespace

Image matching_ptx(const Module& module, const Scenario& target) {
  const Image& running = running_image(module, target);
  const CodeTarget built = running.info.target.value();
  if (built.ptx) return running;
  const std::string cubin = running.source->code();
  const CodeTarget wanted{virtual_target_of(ElfFile(Region::borrowing(cubin))), built.suffix, true};
  std::vector<CodeTarget> others;
  for (const Image& image : module.images) {
    if (image.info.target == wanted && image.info.unreadable.empty()) return image;
    if (image.info.target && image.info.target->ptx) others.push_back(*image.info.target);
  }
  if (auto text = cached(ptx_key(cubin), CacheKind::kRescues))
    return read_input("NVRTC", *text).modules.at(0).images.at(0);
  if (others.empty()) fail("the binary holds no PTX of this kernel to compile");
  fail("the failing code was made from {}, and the binary's PTX is {}, which may hold other code", wanted.name(),
       names_of(others));
}

const Image* too_new_ptx(const Module& module, const Scenario& target) {
  if (!target.driver || driver_is_newer_than_tables(*target.driver) || target.launch.disable_ptx_jit) return nullptr;
  const DriverBranch* branch = find_driver_branch(*target.driver);
  const Image* image = image_for(module, target.gpu->arch.capability, target.launch.force_ptx_jit);
  const bool is_ptx = image != nullptr && image->info.target && image->info.target->ptx;
  return is_ptx && branch != nullptr && image->info.ptx_version > branch->max_ptx ? image : nullptr;
}

void remember_ptx(const protocol::Compilation& compiled) {
  store_in_cache(ptx_key(compiled.cubin), compiled.ptx, CacheKind::kRescues);
}

CompiledCopy compile_copy(const Image& ptx, const std::string& symbol, std::int64_t cap, const Scenario& target) {
  const KernelCopyPtx source = kernel_copy_ptx(ptx.source->code(), symbol);
  const Assembly assembly = assemble_to_run(source.text, ptx, with_cap(options_of(ptx), cap), target);
  CompiledCopy compiled{{assembly.cubin}, capped_resources(assembly, symbol, cap)};
  for (const std::string& name : source.variables) {
    const std::string marker = address_marker(compiled.copy.variables.size());
    protocol::KernelCopy::Variable& variable =
        compiled.copy.variables.emplace_back(protocol::KernelCopy::Variable{name});
    for (auto at = assembly.cubin.find(marker); at != std::string::npos; at = assembly.cubin.find(marker, at + 1))
      variable.places.push_back(at);
    if (variable.places.empty()) fail("ptxas left no place for the address of `{}`", name);
  }
  return compiled;
}

Assembly compile_module(const Module& module, const std::vector<std::string>& parts, const RegisterCaps& caps,
                        const Scenario& target) {
  Assembly assembly;
  if (!parts.empty() && !caps.empty()) {
    assembly = relink(parts, caps, target);
  } else if (const Image ptx = matching_ptx(module, target); caps.empty()) {
    assembly = assemble_to_run(ptx.source->code(), ptx, code_options(ptx.source->ptxas_options()), target);
  } else {
    assembly = assemble_to_run(capped_ptx(ptx.source->code(), caps), ptx, options_of(ptx), target);
  }
  for (const auto& [symbol, cap] : caps) capped_resources(assembly, symbol, cap);
  return assembly;
}

}  // namespace launchcheck
