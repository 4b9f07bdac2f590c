#include <algorithm>

#include "base/format.hpp"
#include "base/text.hpp"
#include "hardware/cuda_errors.hpp"
#include "hardware/releases.hpp"
#include "model/rules/rules.hpp"

namespace launchcheck {
namespace {

/// The driver's compiler may use any count that the kernel's bounds allow.
bool any_count_fits(const Situation& at) {
  return !at.block_is_valid() || at.resources.launch_bounds ||
         registers_fit(at.arch, at.arch.regs_per_thread, *at.threads());
}

void describe_jit(const Situation& at, Finding& finding) {
  const std::string gpu = at.arch.capability.name();
  finding.message =
      at.source == CodeSource::kAssumedPtx
          ? formatted(
                "the log shows no machine code for {}: the driver compiles PTX if the binary holds it, and else "
                "the launch fails with error 209",
                gpu)
          : formatted("{}, so the driver compiles the {} PTX",
                      at.launch.force_ptx_jit ? "CUDA_FORCE_PTX_JIT is set" : "there is no machine code for " + gpu,
                      at.target->name());
  if (at.source == CodeSource::kEstimatedPtx) {
    finding.notes.emplace_back("the numbers are estimates: the driver's own compiler has the last word");
    return;
  }
  std::string note = at.other_regs ? formatted("the printed {} registers are not the count that runs", *at.other_regs)
                                   : "the driver's compiler decides the register count";
  if (!any_count_fits(at)) {
    note +=
        formatted("; more than {} would fail with {} threads", most_registers(at.arch, *at.threads()), *at.threads());
  }
  finding.notes.push_back(note);
  if (at.build != nullptr && at.build->no_estimate.contains(at.arch.capability))
    finding.notes.push_back(at.build->no_estimate.at(at.arch.capability));
}

void describe_missing_image(const Situation& at, Finding& finding) {
  const std::string gpu = at.arch.capability.name();
  if (at.build != nullptr) {
    finding.message = formatted("the kernel is not in the image that {} loads", gpu);
    finding.notes.push_back(formatted("it was built only for {}", names_of(at.all_targets())));
    return;
  }
  const auto targets = at.all_targets();
  finding.message = formatted("there is no code that runs on {}; it was built for {}", gpu, names_of(targets));
  finding.notes.emplace_back(
      std::ranges::any_of(targets, [](const CodeTarget& t) { return t.suffix != CodeTarget::Suffix::kNone; })
          ? "machine code runs within its generation, an `a` target on that capability alone, an `f` target within its "
            "family, and plain PTX on its target and later"
          : "machine code (sm_XY) runs on X.Y and later X.z; PTX (compute_XY) runs on X.Y and all later GPUs");
}

void describe_recompilation(const Situation& at, Finding& finding) {
  finding.message = formatted("Triton compiles the kernel anew for {}, and this entry's numbers hold only for {}",
                              at.arch.capability.name(), names_of(at.all_targets()));
  finding.notes.emplace_back("`check --recompile` asks Triton for them");
}

void check_recompiled(const Situation& at, Tally& tally) {
  const auto needed = at.launch.dynamic_smem;
  const auto limit = at.arch.smem_per_block_optin;
  if (needed > limit) {
    tally.unknown(Rule::kSharedMemory, [&](Finding& finding) {
      finding.message = formatted(
          "the entry uses {} bytes of shared memory, and the most that this GPU gives a block is {}", needed, limit);
      finding.gauge = {needed, limit, "bytes of shared memory"};
      finding.notes.emplace_back(
          "if Triton needs as much on this GPU, it raises OutOfResources; lower num_stages or the tile sizes");
    });
  }
  tally.unknown(Rule::kJit, [&](Finding& finding) { describe_recompilation(at, finding); });
}

void doubt_unpromised_cubin(const Situation& at, Tally& tally) {
  const auto& loads_from = at.arch.desktop_cubins_from;
  const bool has_ptx = std::ranges::any_of(at.all_targets(), [&](const CodeTarget& target) {
    return suitability(target, at.arch.capability) == Suitability::kCompiled;
  });
  const auto describe = [&](Finding& finding) {
    finding.message =
        formatted("{} machine code may not load on {}: {}", at.target->name(), at.arch.capability.name(),
                  loads_from ? formatted("before CUDA {} it often gives error 209 there", loads_from->text())
                             : "for Jetson parts NVIDIA promises only an exact match");
    if (has_ptx) finding.notes.emplace_back("the driver then compiles the PTX, and picks its own register count");
  };
  loads_from&& at.toolkit && !has_ptx ? tally.unknown(Rule::kNoImage, describe)
                                      : tally.warning(Rule::kNoImage, describe);
}

/// With no target given, the toolkit alone can rule a GPU out.
void check_toolkit_reach(const Situation& at, Tally& tally) {
  if (at.target || at.source == CodeSource::kNone || !at.toolkit) return;
  if (toolkit_builds_for(*at.toolkit, at.arch)) {
    if (!toolkit_is_newer_than_tables(*at.toolkit)) return;
    return tally.condition([&] {
      return formatted("if CUDA {}, which is newer than the tables, builds for {}", at.toolkit->text(),
                       at.arch.capability.name());
    });
  }
  const auto cannot_build = [&] {
    return formatted("CUDA {} cannot build for {}", at.toolkit->text(), at.arch.capability.name());
  };
  if (*at.toolkit > at.arch.first_toolkit) {
    tally.error(Rule::kNoImage, from_both(kNoKernelImage), [&](Finding& finding) {
      finding.message = formatted("{}; the last that can is {}", cannot_build(), newest_toolkit_for(at.arch).text());
    });
  } else {
    tally.warning(Rule::kJit, [&](Finding& finding) {
      finding.message =
          cannot_build() + ", so the binary needs PTX, or machine code for an earlier GPU of its generation";
    });
  }
}

}  // namespace

void check_image(const Situation& at, Tally& tally) {
  const auto jit = [&](Finding& finding) { describe_jit(at, finding); };
  if (at.launch.disable_ptx_jit && at.compiled_by_driver()) return;
  switch (at.source) {
    case CodeSource::kNone:
      if (forced_jit_hides_code(at)) break;
      tally.error(Rule::kNoImage, at.build != nullptr ? from_both(kNotFound) : from_both(kNoKernelImage),
                  [&](Finding& finding) { describe_missing_image(at, finding); });
      break;
    case CodeSource::kUnreadable:
      tally.unknown(Rule::kNoImage, [&](Finding& finding) {
        finding.message =
            formatted("the code for {} cannot be read: {}", at.arch.capability.name(), at.build->info.unreadable);
      });
      break;
    case CodeSource::kRecompiled:
      check_recompiled(at, tally);
      return;
    case CodeSource::kUnreadPtx:
    case CodeSource::kAssumedPtx:
      tally.unknown(Rule::kJit, jit);
      break;
    case CodeSource::kStatedPtx:
      at.other_regs && !any_count_fits(at) ? tally.unknown(Rule::kJit, jit) : tally.warning(Rule::kJit, jit);
      break;
    case CodeSource::kEstimatedPtx:
      tally.warning(Rule::kJit, jit);
      break;
    case CodeSource::kCubin:
      if (at.suits == Suitability::kUnpromised) doubt_unpromised_cubin(at, tally);
      break;
  }
  check_toolkit_reach(at, tally);
}

bool has_large_parameters(const Situation& at) { return at.resources.params > at.target_arch().param_bytes; }

std::int64_t parameter_limit(const Situation& at) {
  const Architecture& built_for = at.target_arch();
  const bool old_toolkit = at.toolkit && at.toolkit->certainly_before(kFirstToolkitWithLargeParameters);
  return built_for.large_param_bytes == 0 || old_toolkit ? built_for.param_bytes : built_for.large_param_bytes;
}

void check_parameters(const Situation& at, Tally& tally) {
  if (!at.resources.params) return;
  const auto bytes = *at.resources.params;
  const auto limit = parameter_limit(at);
  const DriverBranch* branch = stated_branch(at);
  const auto large_needs = [] {
    return formatted("sm_70, CUDA {} and driver {}, or later ones", kFirstToolkitWithLargeParameters.text(),
                     oldest_driver_for_cuda(kFirstToolkitWithLargeParameters).value().text());
  };
  if (bytes > limit && at.unproven(at.scenario.stated.params)) {
    tally.error(Rule::kParameters, kBuildFails, [&](Finding& finding) {
      finding.message = formatted("the parameters take {} bytes, and the compiler allows {}", bytes, limit);
      finding.gauge = {bytes, limit, "bytes of parameters"};
      const auto large = architectures().back().large_param_bytes;
      if (bytes <= large) finding.notes.push_back(formatted("up to {} bytes need {}", large, large_needs()));
    });
  } else if (has_large_parameters(at) && branch != nullptr && branch->max_cuda < kFirstToolkitWithLargeParameters) {
    tally.error(Rule::kParameters, from_both(kNotSupported), [&](Finding& finding) {
      finding.message = formatted("{} bytes of parameters need {}", bytes, large_needs());
      finding.gauge = {bytes, at.arch.param_bytes, "bytes of parameters"};
    });
  }
}

void check_body(const Situation& at, Tally& tally) {
  if (at.scenario.kernel && at.scenario.kernel->calls.launches) {
    tally.warning(Rule::kDeviceLaunch, [](Finding& finding) {
      finding.message = "this kernel makes launches from device code, which are not seen";
      finding.notes.emplace_back("one that fails tells the host nothing; `check` on the source judges constant sizes");
    });
  }
  if (!at.resources.compiled_out) return;
  tally.warning(Rule::kCompiledOut, [&](Finding& finding) {
    finding.message =
        formatted("in the {} code the kernel only returns or traps, though for another target it has a body",
                  at.target ? at.target->name() : at.arch.capability.name());
    finding.notes.emplace_back(
        "the usual cause is `#if __CUDA_ARCH__`; the launch succeeds, and does none of the work");
  });
}

}  // namespace launchcheck
