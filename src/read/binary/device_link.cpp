#include <algorithm>
#include <set>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "read/binary/fatbin.hpp"

namespace launchcheck {
namespace {

// A registration record of version 2 (the toolkit's fatbinary_section.h). A pointer to the linked container follows.
constexpr std::string_view kLinkRecordStart{"\xB1\x43\x62\x46\x02\x00\x00\x00", 8};

/// The PTX of several source files that the driver links into one image.
class PtxToLink final : public ImageSource {
 public:
  explicit PtxToLink(std::vector<Image> parts) : parts_(std::move(parts)) {}

  ImageContent load(const ImageInfo& header) const override {
    ImageContent whole{header, {}};
    std::set<std::string> seen;  // a template's instance can be in several files
    for (const Image& part : parts_) {
      ImageContent content = part.load();
      if (!content.info.unreadable.empty()) whole.info.unreadable = content.info.unreadable;
      whole.info.damaged |= content.info.damaged;
      for (KernelEntry& kernel : content.kernels) {
        if (seen.insert(kernel.symbol).second) whole.kernels.push_back(std::move(kernel));
      }
    }
    if (!whole.info.unreadable.empty()) whole.kernels.clear();
    return whole;
  }

  std::string code() const override {
    fail("the code is the PTX of {} files built with -rdc, which only the driver links", parts_.size());
  }

 private:
  std::vector<Image> parts_;
};

Image image_to_link(const CodeTarget& target, std::vector<Image> parts) {
  Image whole = parts.front();
  whole.info.target = target;
  whole.info.unlinked = true;
  if (parts.size() == 1) return whole;
  whole.size = 0;
  for (const Image& part : parts) {
    whole.size += part.size;
    whole.info.ptx_version = std::max(whole.info.ptx_version, part.info.ptx_version);
    whole.info.debug |= part.info.debug;
    whole.info.zstd |= part.info.zstd;
  }
  whole.source = std::make_shared<PtxToLink>(std::move(parts));
  return whole;
}

std::optional<CodeTarget> ptx_target_of(const Image& image) {
  return image.info.ptx_version ? image.info.target : std::nullopt;
}

/// The newest PTX in `container` that compiles wherever `target` does, or null.
const Image* ptx_serving(const Container& container, const CodeTarget& target) {
  const Image* best = nullptr;
  for (const Image& image : container.images) {
    const auto own = ptx_target_of(image);
    if (!own) continue;
    const bool serves = own == target || (own->suffix == CodeTarget::Suffix::kNone && *own <= target);
    if (serves && (!best || own > best->info.target)) best = &image;
  }
  return best;
}

std::set<CodeTarget> ptx_targets_in(const std::vector<Container>& containers) {
  std::set<CodeTarget> targets;
  for (const Container& container : containers) {
    for (const Image& image : container.images) {
      if (const auto target = ptx_target_of(image)) targets.insert(*target);
    }
  }
  return targets;
}

void add_ptx_of_parts(Container& linked, const std::vector<Container>& parts) {
  // Unless every part has PTX, the driver may link PTX of some with cubins of others, which no image here can show.
  linked.lists_all_images = false;
  for (const CodeTarget& target : ptx_targets_in(parts)) {
    std::vector<Image> chosen;
    for (const Container& part : parts) {
      if (const Image* image = ptx_serving(part, target)) chosen.push_back(*image);
    }
    if (chosen.size() != parts.size()) continue;
    linked.images.push_back(image_to_link(target, std::move(chosen)));
    linked.lists_all_images = true;
  }
}

/// For each link record the file offset of its container. Empty where the linker left the pointer to the loader.
std::vector<std::optional<std::uint64_t>> find_linked_containers(const ElfFile& elf) {
  const auto* section = elf.find(".nvFatBinSegment");
  if (!section && !elf.sections().empty()) return {};
  const Region region = section ? elf.content(*section) : elf.region();
  std::vector<std::optional<std::uint64_t>> offsets;
  RegionSearch search(region);
  for (std::uint64_t from = 0; const auto at = search.find(kLinkRecordStart, from);) {
    from = *at + kLinkRecordStart.size();
    offsets.push_back(elf.follow_pointer((section ? section->offset : 0) + from));
    limit::kEntries.require(offsets.size());
  }
  return offsets;
}

/// For a file without section names, where only the code itself can tell.
bool holds_unlinked_code(const Container& container) {
  for (const Image& image : container.images) {
    if (ptx_target_of(image)) return contains(image.source->ptxas_options(), "--compile-only");
  }
  return !container.images.empty() && container.images.front().load().info.unlinked;
}

}  // namespace

void apply_device_links(const ElfFile& elf, std::vector<Container>& containers) {
  const auto links = find_linked_containers(elf);
  if (links.empty()) return;
  const auto first_part = std::stable_partition(containers.begin(), containers.end(), [](const Container& each) {
    return each.placement == Placement::kUnknown ? !holds_unlinked_code(each)
                                                 : each.placement != Placement::kRelocatable;
  });
  const std::vector<Container> parts(first_part, containers.end());
  containers.erase(first_part, containers.end());
  if (ptx_targets_in(parts).empty()) return;

  // Which part went into which link is known only at run time, so the PTX has a sure place only if there is one link.
  const std::set<std::optional<std::uint64_t>> linked(links.begin(), links.end());
  for (Container& container : containers) {
    const bool is_linked = linked.contains(container.position - elf.region().position());
    if (is_linked && links.size() == 1) {
      add_ptx_of_parts(container, parts);
    } else if (is_linked || linked.contains(std::nullopt)) {
      container.lists_all_images = false;
    }
  }
}

}  // namespace launchcheck
