// Reads the output of cuobjdump, and the text cubins of CUDA 1 and 2.

#include <algorithm>
#include <map>
#include <set>
#include <utility>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "read/text/log_cursor.hpp"
#include "read/text/log_findings.hpp"

namespace launchcheck {
namespace {

struct DumpedImage {
  ImageContent content;
  std::string identifier;
  bool starts_file = false;
  std::optional<std::int64_t> least_bank0;
};

bool is_dumped_ptx(const ImageContent& image) { return image.info.target && image.info.target->ptx; }

bool share_a_kernel(const ImageContent& a, const ImageContent& b) {
  std::set<std::string_view> symbols;
  for (const auto& kernel : a.kernels) symbols.insert(kernel.symbol);
  return std::ranges::any_of(b.kernels, [&](const auto& kernel) { return symbols.contains(kernel.symbol); });
}

/// cuobjdump does not print where one fat binary ends, so this goes by what one cannot hold.
bool starts_container(const std::vector<ImageContent>& container, const ImageContent& image, const ImageContent* next) {
  const auto has_kernels = [](const ImageContent& other) { return !other.kernels.empty(); };
  const auto filled = std::ranges::find_if(container, has_kernels);
  if (std::ranges::any_of(container, [&](const auto& other) { return other.info.target == image.info.target; })) {
    return true;
  }
  if (filled != container.end()) return has_kernels(image) && !share_a_kernel(*filled, image);
  // The empty cubins that linking adds must not take the PTX of the kernels that follow.
  return is_dumped_ptx(image) && next && has_kernels(*next) && std::ranges::none_of(container, is_dumped_ptx);
}

/// From sm_90 on, linking adds a kilobyte to static shared memory, so code that lacks it is not linked yet.
bool looks_unlinked(const std::vector<ImageContent>& container) {
  std::map<std::string_view, std::int64_t> before_sm90;
  for (const auto& [info, kernels] : container) {
    if (info.unlinked) return true;
    if (!info.target || info.target->capability.sm >= 90) continue;
    for (const KernelEntry& kernel : kernels) before_sm90[kernel.symbol] = kernel.resources.static_smem.value_or(0);
  }
  bool unchanged = false;
  for (const auto& [info, kernels] : container) {
    if (!info.target || info.target->capability.sm < 90) continue;
    for (const auto& [symbol, needs, parameters, calls] : kernels) {
      const std::int64_t smem = needs.static_smem.value_or(0);
      if (smem == 0) continue;
      if (smem == before_sm90[symbol] + kReservedSmemInLogs) return false;
      unchanged |= smem < kReservedSmemInLogs || smem == before_sm90[symbol];
    }
  }
  return unchanged;
}

class DumpScanner {
 public:
  DumpScanner(std::string_view stream, LogFindings& findings) : cursor_(stream), findings_(findings) {}

  void scan() {
    for (; !cursor_.done(); cursor_.next_word()) {
      if (cursor_.take("Fatbin elf code:")) {
        start_image(false);
      } else if (cursor_.take("Fatbin ptx code:")) {
        start_image(true);
      } else if (cursor_.take("Fatbin nvvm code:")) {
        start_image(false);
        image().info.unreadable = "it holds LTO IR, which is compiled when linking";
      } else if (cursor_.take("Resource usage: Common")) {
        if (!in_header_) images_.emplace_back();  // a bare cubin
        in_header_ = false;
      } else if (cursor_.take("ELF file")) {
        read_listed(false);
      } else if (cursor_.take("PTX file")) {
        read_listed(true);
      } else if (cursor_.take("architecture {")) {
        text_cubin_target_ = cursor_.target();
      } else if (cursor_.take("code { name =")) {
        read_text_cubin_kernel();
      } else if (cursor_.take("Function")) {
        read_function();
      } else if (cursor_.rest().starts_with("member ") && cursor_.line().ends_with(':')) {
        new_file_ = true;
      } else if (in_header_) {
        read_header_field();
      }
    }
    finish();
  }

 private:
  ImageContent& image() { return images_.back().content; }

  void start_image(bool ptx) {
    images_.push_back({.starts_file = std::exchange(new_file_, false)});
    limit::kEntries.require(images_.size());
    in_header_ = true;
    ptx_ = ptx;
  }

  void read_header_field() {
    ImageInfo& info = image().info;
    if (!info.target && cursor_.take("arch =")) {
      info.target = cursor_.target();
      if (info.target) info.target->ptx = ptx_;
    } else if (ptx_ && cursor_.take("code version = [")) {
      const auto major = cursor_.amount(",");
      const auto minor = cursor_.amount("]");
      if (major && minor) info.ptx_version = Version(static_cast<int>(*major), static_cast<int>(*minor));
    } else if (cursor_.take("identifier =")) {
      images_.back().identifier = trim(cursor_.line());
    } else if (cursor_.take("ptxasOptions =")) {
      info.unlinked = contains(cursor_.line(), "--compile-only");
    }
  }

  void read_listed(bool ptx) {
    if (!cursor_.amount(":")) return;
    const std::size_t start = cursor_.line().rfind("sm_");
    if (start == std::string_view::npos) return;
    cursor_.advance(start);
    if (auto target = cursor_.target()) {
      target->ptx = ptx;
      findings_.listed.push_back(*target);
    }
  }

  std::optional<std::int64_t> field(std::string_view label) {
    return cursor_.take(label) ? cursor_.number() : std::nullopt;
  }

  /// The name of "Function NAME:", which may be demangled and wrapped. Leaves the cursor after the colon.
  std::string take_function_name() {
    if (cursor_.at("properties for") || cursor_.at(":")) return {};
    const std::string_view text = cursor_.nearby();
    for (std::size_t at = text.find(':'); at != text.npos; at = text.find(':', at + 1)) {
      if (text.substr(at).starts_with("::") || text.substr(at).starts_with(":\n:")) {
        at = text.find(':', at + 1);
        continue;
      }
      std::string name(trim(text.substr(0, at)));
      std::erase(name, '\n');
      cursor_.advance(at + 1);
      return contains(name, " ") || contains(name, "(") ? name : LogCursor(name).bare_symbol();
    }
    return {};
  }

  void read_function() {
    const LogCursor start = cursor_;
    KernelEntry kernel{take_function_name()};
    Resources& resources = kernel.resources;
    const bool expected = !images_.empty() && !in_header_ && !contains(kernel.symbol, " ");
    if (kernel.symbol.empty() || (!cursor_.at("REG:") && !(expected && trim(cursor_.rest()).size() < 4))) {
      cursor_ = start;
      return;
    }
    if (images_.empty()) images_.emplace_back();
    in_header_ = false;
    const auto regs = field("REG:");
    resources.recursive = cursor_.take("STACK:UNKNOWN");
    const auto stack = resources.recursive ? 0 : field("STACK:");
    const auto shared = field("SHARED:");
    const auto local = field("LOCAL:");
    // A number counts only if the next label shows that it is whole.
    if (stack) resources.regs = regs;
    if (local) resources.static_smem = shared;
    if (stack && local) resources.stack = *stack + *local;
    if (!local) findings_.lose_numbers(cut_off_problem({kernel.symbol}));
    if (!is_device_function()) image().kernels.push_back(std::move(kernel));
  }

  /// Reads the constant banks. From sm_20 on every kernel has bank 0, for its parameters.
  bool is_device_function() {
    bool has_bank0 = false;
    while (cursor_.take("CONSTANT[")) {
      const bool bank0 = cursor_.amount("]:") == 0;
      const auto size = cursor_.number();
      auto& least = images_.back().least_bank0;
      if (bank0 && size) least = std::min(*size, least.value_or(*size));
      has_bank0 |= bank0;
    }
    const auto& target = image().info.target;
    return !has_bank0 && cursor_.at("TEXTURE:") && (!target || target->capability.sm >= 20);
  }

  void read_text_cubin_kernel() {
    LoggedKernel kernel{cursor_.bare_symbol(), {text_cubin_target_}};
    kernel.resources.stack = field("lmem =");
    kernel.resources.static_smem = field("smem =");
    kernel.resources.regs = field("reg =");
    kernel.resources.barriers = field("bar =");
    if (kernel.resources.regs) findings_.compiled.push_back(std::move(kernel));
  }

  void finish() {
    std::vector<ImageContent> current;
    for (std::size_t i = 0; i < images_.size(); ++i) {
      DumpedImage& dumped = images_[i];
      const ImageContent* next = i + 1 < images_.size() ? &images_[i + 1].content : nullptr;
      const bool other_source = i > 0 && !dumped.identifier.empty() && !images_[i - 1].identifier.empty() &&
                                dumped.identifier != images_[i - 1].identifier;
      if (i > 0 && (dumped.starts_file || other_source || starts_container(current, dumped.content, next))) {
        add_container(std::exchange(current, {}), i);
      }
      current.push_back(std::move(dumped.content));
      limit::kImagesInContainer.require(current.size());
    }
    if (!current.empty()) add_container(std::move(current), images_.size());
  }

  /// `container` holds the contents of the images before `end`.
  void add_container(std::vector<ImageContent> container, std::size_t end) {
    const bool unlinked = looks_unlinked(container);
    std::set<std::string> symbols;
    for (std::size_t i = 0; i < container.size(); ++i) {
      ImageContent& content = container[i];
      const auto bank0 = images_[end - container.size() + i].least_bank0;
      content.info.unlinked = unlinked;
      for (KernelEntry& kernel : content.kernels) {
        symbols.insert(kernel.symbol);
        if (!unlinked && !remove_reserved_smem(kernel.resources, content.info.target, bank0)) {
          findings_.problems.push_back(reserved_smem_problem("cuobjdump"));
        }
      }
    }
    // No kernels are printed for PTX; it was made from the same source as the cubins beside it.
    for (ImageContent& content : container) {
      if (!is_dumped_ptx(content)) continue;
      limit::kKernels.require(copied_to_ptx_ += symbols.size());
      for (const auto& symbol : symbols) content.kernels.push_back({symbol, {}});
    }
    findings_.containers.push_back(std::move(container));
  }

  LogCursor cursor_;
  LogFindings& findings_;
  std::vector<DumpedImage> images_;
  std::optional<CodeTarget> text_cubin_target_;
  std::uint64_t copied_to_ptx_ = 0;
  bool in_header_ = false;
  bool ptx_ = false;
  bool new_file_ = false;
};

}  // namespace

void scan_dump_output(std::string_view stream, LogFindings& findings) { DumpScanner(stream, findings).scan(); }

}  // namespace launchcheck
