#include "read/text/baseline.hpp"

#include <algorithm>
#include <map>
#include <nlohmann/json.hpp>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "read/memory_image.hpp"
#include "read/text/columns.hpp"
#include "read/text/decode.hpp"
#include "read/text/launch_table.hpp"

namespace launchcheck {
namespace {

/// Puts rows back into their modules.
class BaselineBuilder {
 public:
  explicit BaselineBuilder(std::string name) : name_(std::move(name)) {}

  void add(const SavedRow& field) {
    KernelEntry entry{field("symbol"), resources_in(field)};
    Provenance provenance = provenance_in(field);
    if (entry.symbol.empty()) fail("a row has no symbol");
    limit::kKernelName.require(entry.symbol.size());
    is_log_ |= !provenance.kernel.compiled;
    if (!provenance.built_for.empty()) return place({field("module"), field("file")}, provenance, std::move(entry));
    // Release 0.1 did not name modules. A symbol that several of them hold has a row in each.
    const auto& target = provenance.image.target;
    auto& copies = loose_[entry.symbol];
    auto copy = std::ranges::partition_point(copies, [&](const Builds& builds) { return builds.contains(target); });
    (copy != copies.end() ? *copy : copies.emplace_back())[target] = entry.resources;
  }

  void warn(const std::string& warning) { warnings_.push_back(formatted("{}: when it was saved: {}", name_, warning)); }

  Input finish() && {
    place_loose_rows();
    if (modules_.empty()) fail("lists no kernels");
    Input input{.is_log = is_log_, .warnings = std::move(warnings_)};
    for (auto& [module, images] : modules_) {
      for (ImageContent& content : images) {
        if (content.kernels.empty()) content.info.unreadable = name_ + " has no rows for it";
        module.images.push_back(image_in_memory(name_, std::move(content)));
      }
      input.modules.push_back(std::move(module));
    }
    return input;
  }

 private:
  using Builds = std::map<std::optional<CodeTarget>, Resources>;
  using ModuleKey = std::pair<std::string, std::string>;  ///< its number, and its file

  void place(const ModuleKey& key, const Provenance& provenance, KernelEntry entry) {
    const auto [position, is_new] = positions_.try_emplace(key, modules_.size());
    if (is_new) {
      const Kernel& facts = provenance.kernel;
      modules_.push_back(
          {{.file = key.second, .lists_all_images = facts.lists_all_images, .triton_launch = facts.triton_launch}, {}});
      limit::kHeldBuilds.require(images_ += provenance.built_for.size());
      for (const auto& target : provenance.built_for) modules_.back().second.push_back({{.target = target}});
    }
    auto& [module, images] = modules_[position->second];
    if (provenance.kernel.runtime && !module.is_program) {  // only some images tell it
      module.runtime = provenance.kernel.runtime;
      module.is_program = true;
    }
    const auto image =
        std::ranges::find(images, provenance.image.target, [](const ImageContent& each) { return each.info.target; });
    if (image == images.end())
      fail("the target of `{}` is not among those in `built_for`", shortened(entry.symbol, 100));
    image->info = provenance.image;
    image->kernels.push_back(std::move(entry));
  }

  /// Kernels that were built for the same targets share a module.
  void place_loose_rows() {
    for (const auto& [symbol, copies] : loose_) {
      for (std::size_t copy = 0; copy < copies.size(); ++copy) {
        Provenance provenance;
        for (const auto& [target, resources] : copies[copy]) provenance.built_for.push_back(target);
        const ModuleKey key{formatted("{} {}", copy, cell_text(provenance.built_for)), name_};
        for (const auto& [target, resources] : copies[copy]) {
          provenance.image.target = target;
          place(key, provenance, {symbol, resources});
        }
      }
    }
  }

  std::string name_;
  bool is_log_ = false;
  std::uint64_t images_ = 0;
  std::vector<std::string> warnings_;
  std::vector<std::pair<Module, std::vector<ImageContent>>> modules_;
  std::map<ModuleKey, std::size_t> positions_;
  std::map<std::string, std::vector<Builds>> loose_;
};

void add_json_rows(std::string_view text, BaselineBuilder& builder) {
  require_shallow_json(text);
  try {
    const auto document = nlohmann::json::parse(text);
    if (document.at("format") != 1)
      fail("is in format {}, which is newer than this launchcheck", document["format"].dump());
    for (const auto& row : document.at("kernels")) {
      builder.add([&](std::string_view field) {
        const auto value = row.find(field);
        return value == row.end() || value->is_null() ? std::string()
               : value->is_string()                   ? value->get<std::string>()
                                                      : value->dump();
      });
    }
    for (const auto& warning : document.value("warnings", nlohmann::json::array()))
      builder.warn(warning.get<std::string>());
  } catch (const nlohmann::json::exception& error) {
    fail("is not a whole baseline from `launchcheck list --format json`: {}", error.what());
  }
}

}  // namespace

std::optional<Input> read_baseline(const std::string& name, std::string_view text) {
  const std::string start = lower(trim(text).substr(0, 200));
  const bool is_json = start.starts_with('{') && contains(text, "\"format\"") && contains(text, "\"kernels\"") &&
                       !contains(text, "\"verdicts\"");
  const bool is_table = std::string_view(start).substr(start.starts_with('"') ? 1 : 0).starts_with("symbol") &&
                        contains(start, "target") && contains(start, "regs");
  if (!is_json && !is_table) return std::nullopt;
  const LaunchTable table = is_table ? read_launch_table(name, text) : LaunchTable();
  return in_context(name, [&] {
    BaselineBuilder builder(name);
    if (is_json) add_json_rows(text, builder);
    for (const CsvRecord& row : table.rows)
      builder.add([&](std::string_view field) { return std::string(table.cell(row, field)); });
    return std::move(builder).finish();
  });
}

}  // namespace launchcheck
