#include "toolkit/nvcc.hpp"

#include <algorithm>
#include <filesystem>
#include <map>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/parallel.hpp"
#include "base/platform.hpp"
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

/// A cubin, with the spill bytes that only the compiler's output states.
class CompiledImage : public ImageSource {
 public:
  CompiledImage(Image cubin, const std::string& log) : cubin_(std::move(cubin)) {
    for (const Module& module : read_build_log("nvcc", log).value_or(Input()).modules) {
      for (const Image& image : module.images) {
        for (const KernelEntry& kernel : image.load().kernels)
          spill_bytes_[kernel.symbol] = kernel.resources.spill_bytes;
      }
    }
  }

  ImageContent load(const ImageInfo& /*header*/) const override {
    ImageContent content = cubin_.load();
    for (KernelEntry& kernel : content.kernels) {
      if (const auto found = spill_bytes_.find(kernel.symbol); found != spill_bytes_.end())
        kernel.resources.spill_bytes = found->second;
    }
    return content;
  }
  std::string code() const override { return cubin_.source->code(); }

 private:
  Image cubin_;
  std::map<std::string, std::optional<std::int64_t>> spill_bytes_;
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

/// `gpu` is empty for nvcc's default target.
NvccOutput run_nvcc(const SourceBuild& build, const std::string& file, std::optional<Capability> gpu,
                    const std::string& phase, const std::vector<std::string>& last_flags) {
  static const auto compilers = find_tools("nvcc");
  if (compilers.empty())
    fail("{}: source needs nvcc; put it on PATH, set CUDA_HOME, or `pip install nvidia-cuda-nvcc`", build.path);
  const TemporaryFolder folder;
  require_inert_path(folder.path(), "set TMPDIR to another folder");
  require_inert_path(file, "rename the file or its folder");
  require_inert_path(environment("NVCC_CCBIN"), "set NVCC_CCBIN to another path");
  std::vector<std::string> flags = build.flags;
  flags.insert(flags.end(), last_flags.begin(), last_flags.end());
  in_context(build.path, [&] {
    require_inert_flags(flags);
    require_inert_flags(build.ambient_flags);
  });
  for (const auto& compiler : compilers) {
    require_inert_path(compiler, "put another nvcc first on PATH");
    std::vector<std::string> command{compiler, phase, "-Xptxas=-v", "-o", folder.path("product"), file};
    if (std::ranges::count(build.flags, "-G") == 0) command.emplace_back("-lineinfo");
    if (gpu) command.push_back(target_flag(build, *gpu));
    command.insert(command.end(), flags.begin(), flags.end());
    const auto [status, log] = platform::run_process(command, build.directory);
    if (status == 0) return {read_file(folder.path("product")), log};
    if (!contains(log, "Unsupported gpu architecture") && !contains(log, "is not defined for option 'gpu-")) {
      fail("{}: nvcc failed: {}; --flags passes include paths and macros", build.path, complaints_in(log));
    }
  }
  const Architecture* arch = gpu ? find_architecture(*gpu) : nullptr;
  if (arch == nullptr) fail("{}: nvcc does not know the target", build.path);
  throw TargetOutOfReach(formatted("this nvcc cannot build for {}; install CUDA {} to {}", gpu->name(),
                                   arch->first_toolkit.text(), newest_toolkit_for(*arch).text()));
}

Image compile_for(const SourceBuild& build, const std::string& file, std::optional<Capability> gpu,
                  const std::vector<std::string>& last_flags = {}) {
  NvccOutput output = run_nvcc(build, file, gpu, "-cubin", last_flags);
  const Image cubin = read_input(build.path, std::move(output.product)).modules.front().images.front();
  return {cubin.info, cubin.size, std::make_shared<CompiledImage>(cubin, output.log)};
}

}  // namespace

bool is_cuda_source(const std::string& path) {
  std::error_code ignored;
  return lower(path).ends_with(".cu") && std::filesystem::is_regular_file(path, ignored);
}

Input compile_source(const SourceBuild& build, const std::vector<Capability>& gpus) {
  const std::string file = std::filesystem::absolute(build.path).lexically_normal().generic_string();
  Module module{.file = build.path, .images = std::vector<Image>(std::max<std::size_t>(gpus.size(), 1))};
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
  SourceFlags used{build.path, build.flags, build.compile_commands};
  used.flags.insert(used.flags.end(), build.ambient_flags.begin(), build.ambient_flags.end());
  return {.modules = {std::move(module)}, .compiled_with = std::move(used)};
}

SourceFiles files_of(const SourceBuild& build, const std::set<Capability>& gpus) {
  const std::string file = std::filesystem::absolute(build.path).lexically_normal().generic_string();
  std::error_code ignored;
  SourceFiles files{{file}, {std::filesystem::weakly_canonical(file, ignored).generic_string()}};
  for (const Capability gpu : gpus) files.add_included(run_nvcc(build, file, gpu, "-E", {}).product, build.directory);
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
