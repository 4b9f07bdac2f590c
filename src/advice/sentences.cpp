#include "advice/sentences.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "hardware/releases.hpp"
#include "model/image_choice.hpp"

namespace launchcheck {
namespace {

std::string as_code(const std::optional<Dim3>& changed) {
  const Dim3 size = changed.value();
  if (size.z != 1) return formatted("dim3({}, {}, {})", size.x, size.y, size.z);
  return size.y != 1 ? formatted("dim3({}, {})", size.x, size.y) : std::to_string(size.x);
}

std::string block_advice(const Fix& fix, const std::string& why) {
  const bool covers = fix.change.grid && fix.most_blocks == 0;
  return formatted("{}: block `{}`{}", why, as_code(fix.change.block),
                   covers ? formatted(" with grid `{}` covers the same work", as_code(fix.change.grid)) : "");
}

std::string opt_in_call(std::int64_t bytes) {
  return formatted("`cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize, {})`", bytes);
}

std::string cluster_advice(const Change& change) {
  std::vector<std::string> steps;
  if (change.non_portable_cluster)
    steps.emplace_back("call `cudaFuncSetAttribute(kernel, cudaFuncAttributeNonPortableClusterSizeAllowed, 1)`");
  if (change.cluster_mode) steps.emplace_back("set the launch's cluster size mode to allow non-portable sizes");
  if (change.cluster) steps.push_back(formatted("launch with a cluster of `{}`", as_code(change.cluster)));
  if (change.grid)
    steps.push_back(formatted("{}round the grid up to `{}`", steps.empty() ? "" : "and ", as_code(change.grid)));
  return join(steps, ", ");
}

std::string bounds_advice(const Change& change, bool adds) {
  std::string text =
      formatted("{} `__launch_bounds__({})`", adds ? "add" : "change the bound to", change.launch_bounds.value());
  if (!change.regs) return text;
  // -maxrregcount does not touch a kernel that has bounds.
  if (adds) text += formatted(" (or compile with `-maxrregcount={}`)", *change.regs);
  return text + formatted(", which caps the kernel at {} registers and may spill", *change.regs);
}

std::string target_advice(const Change& change, std::string_view direction) {
  const CodeTarget cubin = change.compiled_for.value().back();
  const CodeTarget ptx{virtual_target_for(cubin.capability), cubin.suffix, true};
  std::string text = formatted("build with `-gencode arch={},code={}` (CMake: add {} to `CMAKE_CUDA_ARCHITECTURES`)",
                               ptx.name(), cubin.name(), cubin.name().substr(3));
  if (change.toolkit) text += formatted(", using CUDA {} or {}", change.toolkit->text(), direction);
  if (change.driver) text += formatted(", and install driver {} or later", change.driver->text());
  return text;
}

std::string forward_compatibility_advice(const Version& driver) {
  const Version cuda = find_driver_branch(driver)->max_cuda;
  return formatted(
      "on Linux, keep the driver, install `cuda-compat-{}-{}` and put `/usr/local/cuda-{}/compat` on "
      "`LD_LIBRARY_PATH`; "
      "NVIDIA supports that on the driver branches that it still maintains",
      cuda.major_part(), cuda.minor_part(), cuda.text());
}

std::string library_advice(const Change& change, std::string_view direction) {
  std::string text = "install a release of the library that has code for " + change.compiled_for.value().back().name();
  if (change.toolkit) text += formatted(", made for CUDA {} or {}", change.toolkit->text(), direction);
  if (change.driver) text += formatted(", and driver {} or later", change.driver->text());
  return text;
}

/// "sm_70 to sm_80, sm_90": runs of neighbours in the architecture table.
std::string describe_runs(const std::vector<Capability>& gpus) {
  std::vector<std::string> runs;
  for (std::size_t first = 0, last = 0; first < gpus.size(); first = ++last) {
    while (last + 1 < gpus.size() && find_architecture(gpus[last]) + 1 == find_architecture(gpus[last + 1])) ++last;
    const std::string start = gpus[first].name();
    runs.push_back(first == last ? start : start + (last == first + 1 ? ", " : " to ") + gpus[last].name());
  }
  return join(runs, ", ");
}

std::string preload_advice(const Fix& fix) {
  return formatted("call `{}` in your program before it uses the GPU", fix.subject);
}

/// Where no command can make the change.
std::string manifest_advice(const Installation& installation) {
  const ProjectTool tool = installation.into.tool;
  const std::string wanted = list_in_words(installation.requirements);
  if (tool == ProjectTool::kUvCache && !wanted.empty()) {
    return formatted("; uv made this environment from `--with` or a script's header, so ask there for {}{}{}", wanted,
                     installation.removals.empty() ? "" : " in place of " + list_in_words(installation.removals),
                     installation.index.empty() ? "" : ", from the index " + installation.index);
  }
  if (installation.index.empty() || installation.into.installer == Installer::kConda) return {};
  if (tool == ProjectTool::kPixi)
    return formatted("; in pixi's manifest, ask for {} with `index = \"{}\"`", wanted, installation.index);
  if (tool != ProjectTool::kPdm) return {};
  return formatted(
      "; in pyproject.toml, ask for {}, and name {} in the `include_packages` of a `[[tool.pdm.source]]` for {}",
      wanted, installation.package, installation.index);
}

std::string installation_advice(const Fix& fix) {
  const Installation& installation = fix.installation.value();
  const std::string& package = installation.package;
  const std::string cuda = installation.cuda ? "CUDA " + installation.cuda->text() : "CUDA";
  const std::string driver =
      fix.change.driver ? formatted("driver {} or later, and then ", fix.change.driver->text()) : "";
  switch (fix.remedy) {
    case Remedy::kOtherBuild:
      return (installation.release.empty()
                  ? formatted("install {}the build of {} for {}", driver, package, cuda)
                  : formatted("install {}{} {} for {}, the nearest release with a build that suits", driver, package,
                              installation.release, cuda)) +
             (fix.subject.empty() ? "" : ", and " + preload_advice(fix));
    case Remedy::kOtherPython:
      return formatted("no build of {} for this Python runs here; make an environment with Python {}, which has one",
                       package, installation.into.python.value().text());
    case Remedy::kWsl:
      return formatted("{} has no build for Windows that runs here; install its Linux build under WSL 2", package);
    case Remedy::kNotForThisGpu:
      return formatted("{} is written for {} and later, so no build runs here; use the program without it", package,
                       fix.subject);
    case Remedy::kReinstall:
      return formatted("install {} again", package);
    case Remedy::kInstallLibraries:
      return formatted("install what {} needs of {}{}", package, cuda,
                       fix.subject.empty() ? "" : ", and " + preload_advice(fix));
    case Remedy::kNewerCompiler:
      return formatted("install {} from {} or later", package, cuda);
    case Remedy::kBuildFromSource:
      return formatted("build {} from source for this GPU, with the nvcc of {}", package, cuda);
    case Remedy::kNewerRelease:
      return formatted("try the newest release of {}, and check it with `launchcheck doctor`", package);
    case Remedy::kOlderRelease:
      if (!installation.cuda) return formatted("install an older {}", package);
      return formatted(
          "look for an older release of {}, or a build of it for {} or earlier, and check it with "
          "`launchcheck doctor`",
          package, cuda);
    case Remedy::kOwnCpuBuild:
      return formatted("install {} on that machine, so that the build for its CPU is chosen", package);
    case Remedy::kJetPackBuild:
      return formatted("install the build of {} for your JetPack release, from NVIDIA's Jetson pages or containers",
                       package);
    default:
      return formatted("no published build of {} that launchcheck knows of runs here", package);
  }
}

std::string main_advice(const Fix& fix) {
  const Change& change = fix.change;
  const auto grid = [&](std::string_view how) { return formatted("{}: grid `{}`", how, as_code(change.grid)); };
  switch (fix.remedy) {
    case Remedy::kRequiredBlock:
      return block_advice(fix, "launch the size that the kernel requires");
    case Remedy::kNonEmptyBlock:
      return block_advice(fix, "launch at least one thread");
    case Remedy::kSmallerBlock:
      return block_advice(fix, formatted("launch at most {} threads per block", fix.most_threads));
    case Remedy::kBlockWithinAxes:
      return block_advice(fix, "keep each axis within its limit");
    case Remedy::kSwapGridAndBlock:
      return formatted("swap them: `<<<{}, {}>>>`", as_code(change.grid), as_code(change.block));
    case Remedy::kNonEmptyGrid:
      return grid("skip the launch when there is no work, and round the division up");
    case Remedy::kGridAlongX:
      return grid("put all blocks on the x axis, and work out the indices in the kernel");
    case Remedy::kGridAlongXAndY:
      return grid("spread the blocks over x and y, and work out the index in the kernel");
    case Remedy::kFewerBlocks:
      return grid("launch fewer blocks, and loop over the rest in the kernel");
    case Remedy::kResidentGrid:
      break;
    case Remedy::kOtherCluster:
      return cluster_advice(change);
    case Remedy::kOptIn:
      return "before the launch, call " + opt_in_call(change.opt_in.value());
    case Remedy::kSmemMode:
      return "set the shared memory mode to `cudaSharedMemoryModeAllowNonPortable`";
    case Remedy::kUnsetJitVariable:
      return formatted("unset `CUDA_{}_PTX_JIT`", change.force_ptx_jit ? "FORCE" : "DISABLE");
    case Remedy::kFreeMemory:
      return formatted("make this launch while {} MiB of device memory is free; the stacks then stay reserved",
                       change.free_mib.value());
    case Remedy::kLessDynamicSmem:
      return formatted("use at most {} bytes of dynamic shared memory{}", change.dynamic_smem.value(),
                       change.opt_in ? ", after " + opt_in_call(*change.opt_in) : "");
    case Remedy::kLessStaticSmem:
      return formatted("use at most {} bytes of static shared memory", change.static_smem.value());
    case Remedy::kLessTensorMemory:
      return formatted("use at most {} columns: make the accumulator's tile smaller, or lower num_stages",
                       change.tmem_columns.value());
    case Remedy::kDynamicArrays:
      return formatted(
          "make the arrays `extern __shared__`, pass {} bytes at launch, and opt in to them with "
          "`cudaFuncAttributeMaxDynamicSharedMemorySize`",
          change.dynamic_smem.value());
    case Remedy::kExactArguments:
      return formatted("pass exactly {} bytes, each argument at its own alignment and with no padding at the end",
                       change.argument_bytes.value());
    case Remedy::kSmallerParameters:
      return formatted("pass large arguments by pointer, so that the parameters take at most {} bytes",
                       change.params.value());
    case Remedy::kSmallerStack:
    case Remedy::kStacksWithinMemory:
      return formatted("keep the stack to {} bytes{}: move large local arrays to global memory", change.stack.value(),
                       fix.remedy == Remedy::kSmallerStack ? "" : ", so that all threads' stacks fit in memory");
    case Remedy::kRegisterCap:
      return formatted("compile with `-maxrregcount={}`", change.regs.value());
    case Remedy::kAddBounds:
    case Remedy::kChangeBounds:
      return bounds_advice(change, fix.remedy == Remedy::kAddBounds);
    case Remedy::kAddTarget:
      return target_advice(change, "later");
    case Remedy::kAddTargetWithOlderToolkit:
      return target_advice(change, "earlier");
    case Remedy::kNewerLibrary:
      return library_advice(change, "later");
    case Remedy::kOlderLibrary:
      return library_advice(change, "earlier");
    case Remedy::kOlderToolkit:
      return formatted("use a build made with CUDA {} or earlier", change.toolkit.value().text());
    case Remedy::kNewerDriver:
      return change.driver ? formatted("install driver {} or later", change.driver->text())
                           : formatted("install a driver for {}, which is newer than the tables", fix.subject);
    case Remedy::kForwardCompatibility:
      return forward_compatibility_advice(change.driver.value());
    case Remedy::kOlderDriver:
      return formatted("install a driver of the {} branch", change.driver.value().text());
    case Remedy::kGpuForBuild:
    case Remedy::kGpuForLaunch:
      return formatted("use a GPU on which {} fits: {} (such as {})",
                       fix.remedy == Remedy::kGpuForBuild ? "this build" : "the launch", describe_runs(fix.gpus),
                       example_gpus(change.gpu.value()));
    case Remedy::kTorchTargets: {
      const CodeTarget target = change.compiled_for.value().back();
      return formatted("as a PyTorch extension, it takes its targets from `TORCH_CUDA_ARCH_LIST`: add `{}` to that",
                       target.capability.dotted());
    }
    case Remedy::kFetchAgain:
      return "build or download the file again";
    case Remedy::kNewerLaunchcheck:
      return "use a newer launchcheck, or build or download the file again";
    case Remedy::kBuildForCpu:
      return formatted("use a build or wheel for {}", fix.subject);
    case Remedy::kOlderImage:
      return formatted("build the image on a base image for CUDA {} or earlier", change.toolkit.value().text());
    case Remedy::kSkipImageCheck:
      return "start the container with `-e NVIDIA_DISABLE_REQUIRE=1`, if its packages are ok";
    case Remedy::kPreload:
      return preload_advice(fix);
    case Remedy::kLibraryPath:
      return formatted("put `{}` on `LD_LIBRARY_PATH`", fix.subject);
    default:
      return installation_advice(fix) + manifest_advice(fix.installation.value());
  }
  return {};
}

}  // namespace

std::string advice_for(const Fix& fix) {
  if (!fix.sentence.empty()) return fix.sentence;
  std::string text = main_advice(fix);
  if (fix.most_blocks == 0) return text;
  return text + formatted("{}launch at most {} blocks, and loop over the rest in the kernel", text.empty() ? "" : "; ",
                          fix.most_blocks);
}

}  // namespace launchcheck
