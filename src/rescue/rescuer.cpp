#include "rescue/rescuer.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "hardware/cuda_errors.hpp"
#include "hardware/releases.hpp"
#include "judge/sequels.hpp"
#include "model/check.hpp"
#include "model/observed.hpp"
#include "read/binary/elf.hpp"
#include "read/binary/fatbin.hpp"
#include "read/binary/file.hpp"
#include "rescue/changes.hpp"
#include "rescue/recompiling.hpp"

namespace launchcheck {
namespace {

std::string ptxas_to_install(const Image& ptx) {
  const auto toolkit =
      std::ranges::find_if(toolkits(), [&](const Toolkit& row) { return row.ptx >= ptx.info.ptx_version; });
  if (toolkit == toolkits().end()) return "`pip install -U nvidia-cuda-nvcc` gives the newest";
  return formatted("`pip install \"nvidia-cuda-nvcc{}=={}.*\"` gives one that knows this PTX",
                   toolkit->version < Version(13, 0) ? formatted("-cu{}", toolkit->version.major_part()) : "",
                   toolkit->version.text());
}

}  // namespace

bool Rescuer::may_replace(const protocol::LoadNotice& notice) {
  const auto& [place, size, device, settings] = notice;
  Scenario target = code_.target_of(device);
  target.launch = settings;
  if (!target.gpu) return false;
  try {
    const ElfFile file(open_region(place.file));
    for (const ElfFile::Section& section : file.sections()) {
      if (section.address == 0 || place.offset - section.address >= section.size) continue;
      const Region region = file.content(section).slice(place.offset - section.address, size, "a fat binary");
      for (Container& container :
           read_containers(region, Placement::kRegistered, {CodeScope::kAll, place.file, size})) {
        const Module module{.images = std::move(container.images)};
        return too_new_ptx(module, target) != nullptr || may_have_plan(module, target.gpu->arch.capability);
      }
    }
  } catch (const Error&) {
    return true;
  }
  return true;
}

protocol::LoadReply Rescuer::code_to_load(protocol::Code given, Scenario target) {
  target.launch = given.settings;
  const std::uint32_t code = code_.add(std::move(given));
  if (!is_on_ || !target.gpu) return {code};
  const Capability gpu = target.gpu->arch.capability;
  const auto [loaded, is_new] = loaded_in_place_.try_emplace({code, gpu}, code);
  if (const auto contents = code_.whole(code); is_new && !contents.module.images.empty()) {
    const RegisterCaps caps = plan_for(contents.module, contents.hash, gpu);
    const Image* too_new = too_new_ptx(contents.module, target);
    try {
      if (too_new != nullptr || !caps.empty()) {
        Assembly assembly = compile_module(contents.module, contents.parts, caps, target);
        loaded->second = code_.add({contents.binary, assembly.cubin});
        replacements_.try_emplace(loaded->second, Replacement{code, std::move(assembly)});
      }
    } catch (const Error& error) {
      if (too_new != nullptr) load_obstacle_ = formatted("{}; {}", error.what(), ptxas_to_install(*too_new));
    }
  }
  return {loaded->second, loaded->second != code ? replacements_.at(loaded->second).assembly.cubin : ""};
}

std::uint32_t Rescuer::original_of(std::uint32_t code) const {
  return replacements_.contains(code) ? replacements_.at(code).original : code;
}

void Rescuer::make_plan(const Verdict& failure, std::uint32_t code, std::int64_t cap) {
  const Capability gpu = failure.scenario.gpu->arch.capability;
  const auto contents = code_.whole(code);
  RegisterCaps caps = plan_for(contents.module, contents.hash, gpu);
  auto& planned = caps.try_emplace(failure.symbol, cap).first->second;
  planned = std::min(planned, cap);
  compile_module(contents.module, contents.parts, caps, failure.scenario);
  keep_plan(contents.module, contents.hash, gpu, caps);
}

const CompiledCopy& Rescuer::copy_for(const Verdict& failure, std::uint32_t code, std::int64_t cap, bool allows_copy) {
  const auto [entry, is_new] =
      copies_.try_emplace({code, failure.scenario.gpu->arch.capability, failure.symbol, cap, allows_copy});
  auto& copy = entry->second;
  if (is_new) {
    try {
      const auto contents = code_.whole(code);
      if (!contents.parts.empty()) fail("the kernel was linked with other device code");
      if (!allows_copy) fail("the driver did not take a second copy of the kernel");
      copy = compile_copy(matching_ptx(contents.module, failure.scenario), failure.symbol, cap, failure.scenario);
    } catch (const Error& why_not_now) {
      try {
        make_plan(failure, code, cap);
        copy = formatted(
            "{}, so all of its module must be replaced as it loads. A plan for that is kept, and the next "
            "run with --rescue will succeed",
            why_not_now.what());
      } catch (const Error& why_never) {
        copy = std::string(why_never.what());
      }
    }
  }
  if (const auto* obstacle = std::get_if<std::string>(&copy)) fail("{}", *obstacle);
  return std::get<CompiledCopy>(copy);
}

Rescuer::Rescue Rescuer::rescue(Verdict verdict, std::optional<std::uint32_t> code, bool allows_copy) {
  Change change;
  std::optional<Resources> recompiled;
  protocol::RescueSteps steps;
  try {
    if (verdict.fails()) change = rescuing_change(verdict);
    if (change.regs) {
      if (!code) fail("the kernel's code was loaded in a way that is not seen");
      const CompiledCopy& compiled = copy_for(verdict, original_of(*code), *change.regs, allows_copy);
      steps.copy = compiled.copy;
      recompiled = compiled.resources;
    }
  } catch (const Error& error) {
    return {std::move(verdict), {}, error.what()};
  }
  steps.opt_in = change.opt_in;
  steps.allows_large_cluster = change.non_portable_cluster.has_value();
  // The report is of what would have become of the program's own code.
  if (const auto replaced = code ? replacements_.find(*code) : replacements_.end(); replaced != replacements_.end()) {
    Scenario own = verdict.scenario;
    own.kernel = code_.kernel(replaced->second.original, verdict.symbol, own.gpu->arch.capability, true,
                              own.launch.force_ptx_jit);
    if (Verdict unaided = check(own); unaided.fails()) verdict = std::move(unaided);
    const auto& kernels = replaced->second.assembly.kernels;
    const auto kernel = std::ranges::find(kernels, verdict.symbol, &KernelEntry::symbol);
    if (!recompiled && kernel != kernels.end()) recompiled = kernel->resources;
  }
  return {verdict.fails() ? as_rescued(std::move(verdict), change, recompiled) : std::move(verdict), std::move(steps)};
}

Verdict Rescuer::with_obstacle(Verdict failure, std::string obstacle, const std::function<Module()>& module) const {
  if (!failure.cause()) return failure;
  if (!is_on_) return with_rescue_offered(std::move(failure), module);
  if (failure.cause() == Rule::kPtxVersion) {
    obstacle =
        load_obstacle_.empty() ? "the PTX was not loaded as a module of its own for one kind of GPU" : load_obstacle_;
  } else if (obstacle.empty()) {
    try {
      rescuing_change(failure);
      obstacle = "the launch was made in a way that it cannot change";
    } catch (const Error& error) {
      obstacle = error.what();
    }
  }
  return with_note(std::move(failure), "not cured by --rescue: " + obstacle);
}

Verdict Rescuer::after_rescue(Verdict unaided, const protocol::KernelCall& dry_call) {
  Rescue done =
      is_on_ && dry_call.call.launches() ? rescue(std::move(unaided), dry_call.code, true) : Rescue{std::move(unaided)};
  if (!done.verdict.fails() || !dry_call.code) return std::move(done.verdict);
  return with_obstacle(std::move(done.verdict), done.obstacle,
                       [&] { return code_.whole(dry_call.code.value()).module; });
}

protocol::RescueSteps Rescuer::steps_for(const protocol::RescueRequest& request, std::optional<Verdict> predicted) {
  if (!is_on_) fail("it belongs to a run with --rescue");
  const int error = predicted ? predicted->errors.driver.value_or(kSuccess) : kSuccess;
  Rescue done = predicted ? rescue(std::move(*predicted), request.code, request.allows_copy) : Rescue{};
  protocol::RescueSteps steps = std::exchange(done.steps, {});
  steps.number = static_cast<std::uint32_t>(live_rescues_.size());
  steps.unaided_error = error;
  live_rescues_.push_back(std::move(done));
  return steps;
}

std::optional<Verdict> Rescuer::rescued(const protocol::Observation& seen) const {
  if (!seen.rescue_steps || seen.error() != kSuccess) return std::nullopt;
  const Verdict& verdict = live_rescues_.at(*seen.rescue_steps).verdict;
  if (!verdict.rescued_from) return std::nullopt;
  return with_call(verdict, {.observed = true, .model_agrees = true});
}

Verdict Rescuer::not_rescued(Verdict failure, const protocol::Observation& seen) {
  const Capability gpu = failure.scenario.gpu->arch.capability;
  return with_obstacle(std::move(failure), seen.rescue_steps ? live_rescues_.at(*seen.rescue_steps).obstacle : "",
                       [&] { return code_.module_of(seen, gpu); });
}

}  // namespace launchcheck
