// link_separate_code(). With -rdc a kernel's numbers are final only once the functions that it calls are linked to it.

#include <filesystem>

#include "base/file.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "source/compile.hpp"
#include "toolkit/cache.hpp"
#include "toolkit/locate.hpp"
#include "toolkit/ptxas.hpp"

namespace launchcheck {
namespace {

/// One file's kernels, with the numbers that they have in a linked cubin.
class LinkedImage : public ImageSource {
 public:
  LinkedImage(Image own, Image linked) : own_(std::move(own)), linked_(std::move(linked)) {}

  ImageContent load(const ImageInfo& /*header*/) const override {
    ImageContent content = own_.load();
    std::map<std::string, KernelEntry> linked;
    for (const KernelEntry& kernel : linked_.load().kernels) linked[kernel.symbol] = kernel;
    content.info.unlinked = false;
    for (KernelEntry& kernel : content.kernels) {
      content.info.unlinked |= !linked.contains(kernel.symbol);
      if (linked.contains(kernel.symbol)) kernel = linked[kernel.symbol];
    }
    return content;
  }
  std::string code() const override { return linked_.source->code(); }

 private:
  Image own_, linked_;
};

struct Part {
  Image* image;
  const SeparateModule* of;
  std::string code;
};

/// Empty if these do not link.
std::string linked_or_empty(std::vector<std::string> codes, Capability gpu) {
  const bool needs_runtime =
      std::ranges::any_of(codes, [](const std::string& code) { return contains(code, "__cudaCDP"); });
  for (const std::string& nvlink : needs_runtime ? find_tools("nvlink") : std::vector<std::string>()) {
    std::error_code ignored;
    const auto root = std::filesystem::weakly_canonical(nvlink, ignored).parent_path().parent_path();
    const auto library = root / (std::filesystem::exists(root / "lib64", ignored) ? "lib64" : "lib") / "libcudadevrt.a";
    if (!std::filesystem::exists(library, ignored)) continue;
    codes.push_back(read_file(library.string()));
    break;
  }
  try {
    return link_device_code(codes, gpu);
  } catch (const Error&) {
    return {};
  }
}

/// A compilation database does not say which files are linked together. Most need no other. One that does is tried
/// with all that are no other program's main file.
std::string linked_cubin(const Part& own, const std::vector<Part>& parts, Capability gpu) {
  std::vector<std::string> codes{own.code};
  std::string cubin = linked_or_empty(codes, gpu);
  if (!cubin.empty()) return cubin;
  for (const Part& other : parts) {
    if (&other != &own && !(other.of->has_main && own.of->has_main)) codes.push_back(other.code);
  }
  return linked_or_empty(std::move(codes), gpu);
}

}  // namespace

void link_separate_code(const std::vector<SeparateModule>& modules) {
  std::map<CodeTarget, std::vector<Part>> by_target;
  for (const SeparateModule& each : modules) {
    for (Image& image : each.module->images) {
      if (image.info.target && !image.info.target->ptx && image.load().info.unlinked)
        by_target[*image.info.target].push_back({&image, &each, image.source->code()});
    }
  }
  for (const auto& [target, parts] : by_target) {
    std::size_t hash = 0;
    for (const Part& part : parts) hash = hash * 31 + std::hash<std::string>()(part.code);
    const std::string stamp = formatted("{}\n", hash);
    parallel_for(parts.size(), [&, &all = parts, gpu = target.capability](std::size_t index) {
      const Part& part = all[index];
      const std::string& file = part.of->module->file;
      const std::string key = formatted("linked {} {}", gpu.sm, std::filesystem::absolute(file).string());
      std::string entry = cached(key, CacheKind::kSources).value_or("");
      if (!entry.starts_with(stamp))
        store_in_cache(key, entry = stamp + linked_cubin(part, all, gpu), CacheKind::kSources);
      if (entry == stamp) return;
      const Image linked = read_input(file, entry.substr(stamp.size())).modules.at(0).images.at(0);
      part.image->source = std::make_shared<LinkedImage>(*part.image, linked);
    });
  }
}

}  // namespace launchcheck
