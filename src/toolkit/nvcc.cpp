#include "toolkit/nvcc.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/parallel.hpp"
#include "base/platform.hpp"
#include "base/progress.hpp"
#include "base/text.hpp"
#include "hardware/releases.hpp"
#include "model/image_choice.hpp"
#include "read/memory_image.hpp"
#include "read/text/build_log.hpp"
#include "toolkit/locate.hpp"
#include "toolkit/source_mirror.hpp"

namespace launchcheck {
namespace {

/// No nvcc at hand builds for a GPU.
struct TargetOutOfReach : Error {
  using Error::Error;
};

using SpillBytes = std::map<std::pair<std::optional<CodeTarget>, std::string>, std::optional<std::int64_t>>;

class CompiledImage : public ImageSource {
 public:
  CompiledImage(Image cubin, std::shared_ptr<const SpillBytes> spills)
      : cubin_(std::move(cubin)), spills_(std::move(spills)) {}

  ImageContent load(const ImageInfo& /*header*/) const override {
    ImageContent content = cubin_.load();
    for (KernelEntry& kernel : content.kernels) {
      if (const auto found = spills_->find({content.info.target, kernel.symbol}); found != spills_->end())
        kernel.resources.spill_bytes = found->second;
    }
    return content;
  }
  std::string code() const override { return cubin_.source->code(); }
  std::string ptxas_options() const override { return cubin_.source->ptxas_options(); }

 private:
  Image cubin_;
  std::shared_ptr<const SpillBytes> spills_;
};

std::string target_flag(const SourceBuild& build, Capability gpu) {
  CodeTarget cubin{gpu};
  for (const CodeTarget& named : build.targets) {
    if (named.capability == gpu) cubin.suffix = std::max(cubin.suffix, named.suffix);
  }
  return formatted("-gencode=arch={},code={}", CodeTarget{virtual_target_for(gpu), cubin.suffix, true}.name(),
                   cubin.name());
}

std::string complaints_in(std::string_view log) {
  constexpr std::size_t kMostShown = 3;
  std::vector<std::string> lines;
  for (const auto line : words(log, "\n")) {
    if ((contains(line, "error") || contains(line, "fatal")) && lines.size() < kMostShown)
      lines.emplace_back(trim(line));
  }
  return lines.empty() ? shortened(trim(log), 300) : join(lines, "; ");
}

struct NvccOutput {
  std::string product;
  std::string log;
};

std::vector<std::string> compilers_for(const SourceBuild& build) {
  static const auto found = find_tools("nvcc");
  if (build.compiler.empty() && found.empty())
    fail("{}: source needs nvcc; put it on PATH, set CUDA_HOME, or `pip install nvidia-cuda-nvcc`", build.path);
  auto compilers = found;
  if (!build.compiler.empty()) compilers.insert(compilers.begin(), build.compiler);
  return compilers;
}

[[noreturn]] void fail_out_of_reach(const SourceBuild& build, std::optional<Capability> gpu) {
  const Architecture* arch = gpu ? find_architecture(*gpu) : nullptr;
  if (arch == nullptr) fail("{}: nvcc does not know the target", build.path);
  throw TargetOutOfReach(formatted("this nvcc cannot build for {}; install CUDA {} to {}", gpu->name(),
                                   arch->first_toolkit.text(), newest_toolkit_for(*arch).text()));
}

/// `gpu` is empty for nvcc's default target.
NvccOutput run_phase(const SourceBuild& build, const std::string& file, std::optional<Capability> gpu,
                     const std::string& phase, const std::vector<std::string>& last_flags) {
  const auto compilers = compilers_for(build);
  const TemporaryFolder folder;
  require_inert_path(folder.path(), "set TMPDIR to another folder");
  require_inert_path(file, "rename the file or its folder");
  std::vector<std::string> arguments{phase, "-Xptxas=-v", "-o", folder.path("product"), "-x", "cu", file};
  if (std::ranges::count(build.flags, "-G") == 0) arguments.emplace_back("-lineinfo");
  if (gpu) arguments.push_back(target_flag(build, *gpu));
  for (const auto& compiler : compilers) {
    try {
      std::string log = run_nvcc(compiler, build, arguments, last_flags);
      return {read_file(folder.path("product")), std::move(log)};
    } catch (const TargetOutOfReach&) {
      continue;
    }
  }
  fail_out_of_reach(build, gpu);
}

Image compile_for(const SourceBuild& build, const std::string& file, std::optional<Capability> gpu,
                  const std::vector<std::string>& last_flags = {}) {
  NvccOutput output = run_phase(build, file, gpu, "-cubin", last_flags);
  return compiled_module(build.path, std::move(output.product), output.log).images.front();
}

}  // namespace

std::string run_nvcc(const std::string& compiler, const SourceBuild& build, const std::vector<std::string>& arguments,
                     const std::vector<std::string>& last_flags) {
  require_inert_path(compiler, "put another nvcc first on PATH");
  require_inert_path(environment("NVCC_CCBIN"), "set NVCC_CCBIN to another path");
  std::vector<std::string> command = build.flags;
  command.insert(command.end(), last_flags.begin(), last_flags.end());
  in_context(build.path, [&] {
    require_inert_flags(command);
    require_inert_flags(build.ambient_flags);
  });
  command.insert(command.begin(), arguments.begin(), arguments.end());
  command.insert(command.begin(), compiler);
  const Progress progress("compiling " + build.path);
  const auto [status, log] = platform::run_process(command, build.directory);
  if (status == 0) return log;
  if (contains(log, "Unsupported gpu architecture") || contains(log, "is not defined for option 'gpu-"))
    throw TargetOutOfReach(formatted("{}: {} does not know a target: {}", build.path, compiler, complaints_in(log)));
  fail("{}: nvcc failed: {}; --flags passes include paths and macros", build.path, complaints_in(log));
}

Module compiled_module(const std::string& path, std::string product, const std::string& log) {
  const auto spills = std::make_shared<SpillBytes>();
  const bool names_kernels = contains(log, "Compiling entry function");
  for (const Module& module : (names_kernels ? read_build_log("nvcc", log) : std::nullopt).value_or(Input()).modules) {
    for (const Image& image : module.images) {
      for (const KernelEntry& kernel : image.load().kernels)
        (*spills)[{image.info.target, kernel.symbol}] = kernel.resources.spill_bytes;
    }
  }
  Module module = read_input(path, std::move(product)).modules.front();
  for (Image& image : module.images) image.source = std::make_shared<CompiledImage>(image, spills);
  return module;
}

CompilerChoice choose_compiler(const SourceBuild& build, const std::vector<Capability>& gpus) {
  const auto compilers = compilers_for(build);
  if (!build.compile_commands.empty() || gpus.empty()) return {compilers.front(), build.target_flags};
  for (const auto& compiler : compilers) {
    CompilerChoice choice{compiler};
    const std::string known = platform::run_process({compiler, "--list-gpu-code"}).output;
    for (const Capability gpu : gpus) {
      // Before CUDA 11, nvcc has no such list.
      const bool is_known = !contains(known, "sm_") || std::ranges::count(words(known), gpu.name()) > 0;
      is_known ? choice.target_flags.push_back(target_flag(build, gpu)) : choice.out_of_reach.push_back(gpu);
    }
    if (choice.target_flags.size() > 1) choice.target_flags.emplace_back("--threads=0");
    if (!choice.target_flags.empty()) return choice;
  }
  return in_context(build.path, [&]() -> CompilerChoice { fail_out_of_reach(build, gpus.front()); });
}

Input compile_source(const SourceBuild& build, const std::vector<Capability>& gpus) {
  const std::string file = std::filesystem::absolute(build.path).lexically_normal().generic_string();
  Module module{.file = build.path, .images = std::vector<Image>(std::max<std::size_t>(gpus.size(), 1))};
  const Progress progress("compiling " + build.path);
  parallel_for(module.images.size(), [&](std::size_t index) {
    try {
      module.images[index] = compile_for(build, file, gpus.empty() ? std::nullopt : std::optional(gpus[index]));
    } catch (const TargetOutOfReach& error) {
      module.images[index].info = {.target = CodeTarget{gpus[index]}, .unreadable = error.what()};
    }
  });
  if (std::ranges::none_of(module.images, [](const Image& image) { return image.source != nullptr; }))
    fail("{}: {}", build.path, module.images.front().info.unreadable);
  // Where it cannot be built for one GPU of several, that verdict is unknown.
  for (Image& image : module.images) {
    if (!image.source) image = image_in_memory(build.path, {image.info, {}});
  }
  return {.modules = {std::move(module)}, .compiled_with = flags_used(build)};
}

SourceFiles files_of(const SourceBuild& build, const std::set<Capability>& gpus) {
  const std::string file = std::filesystem::absolute(build.path).lexically_normal().generic_string();
  std::error_code ignored;
  SourceFiles files{{file}, {std::filesystem::weakly_canonical(file, ignored).generic_string()}};
  for (const Capability gpu : gpus) files.add_included(run_phase(build, file, gpu, "-E", {}).product, build.directory);
  return files;
}

Input compile_variant(const SourceBuild& build, const SourceFiles& files, const ChangedTexts& changed, Capability gpu,
                      const std::vector<std::string>& more_flags) {
  const auto compiled = [&](const SourceBuild& with, const std::string& file) {
    return Input{.modules = {{.file = build.path, .images = {compile_for(with, file, gpu, more_flags)}}}};
  };
  if (changed.empty()) return compiled(build, files.spellings.front());
  const SourceMirror mirror(build, files, changed);
  return compiled(mirror.build(), mirror.source());
}

}  // namespace launchcheck
