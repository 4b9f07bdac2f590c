#include "hardware/gpu_search.hpp"

#include <algorithm>
#include <map>
#include <utility>

#include "base/text.hpp"
#include "hardware/gpu_name.hpp"

namespace launchcheck {
namespace {

using GpuModels = std::vector<const GpuModel*>;
using TextPair = std::pair<std::string_view, std::string_view>;

/// Longer than any line that a tool prints for a GPU.
constexpr std::size_t kLongestGpuName = 256;

/// A typed word, and a word of the catalogue that people use it for.
constexpr TextPair kLooseWords[] = {{"m", "laptop"}, {"laptop", "m"}, {"maxq", "laptop"}, {"s", "super"}};
constexpr TextPair kLooseSeries[] = {{"gt", "gtx"},  {"gt", "gts"}, {"gtx", "gt"}, {"gtx", "gts"},
                                     {"gtx", "rtx"}, {"gt", ""},    {"gtx", ""}};
constexpr TextPair kFamilySegments[] = {{"geforce", "geforce"}, {"quadro", "workstation"}, {"tesla", "datacenter"},
                                        {"grid", "datacenter"}, {"dgx", "datacenter"},     {"hgx", "datacenter"},
                                        {"jetson", "jetson"},   {"tegra", "jetson"}};
constexpr TextPair kArchitectureChips[] = {{"fermi", "GF"},  {"kepler", "GK"},   {"maxwell", "GM"}, {"pascal", "GP"},
                                           {"volta", "GV"},  {"turing", "TU"},   {"ampere", "GA"},  {"ada", "AD"},
                                           {"hopper", "GH"}, {"blackwell", "GB"}};

/// How well a catalogue name fits a typed one, best first.
enum class NameFit : char { kExact, kLooseOrVariant, kLooseVariant, kNone };

template <std::size_t N>
bool has_pair(const TextPair (&pairs)[N], std::string_view first, std::string_view second) {
  return std::ranges::find(pairs, TextPair(first, second)) != std::end(pairs);
}

std::vector<std::string_view> spellings_of(const GpuModel& model) {
  auto spellings = words(model.aliases, "|");
  spellings.push_back(model.name);
  return spellings;
}

bool stands_loosely_for(const GpuWord& typed, const GpuName& name, const GpuModel& model) {
  if (typed.kind == GpuWord::Kind::kFamily) return has_pair(kFamilySegments, typed.text, model.segment);
  if (typed.kind == GpuWord::Kind::kSeries) {
    return model.segment == "geforce" && has_pair(kLooseSeries, typed.text, name.first(GpuWord::Kind::kSeries));
  }
  if (has_pair(kArchitectureChips, typed.text, model.chip.substr(0, 2))) return true;
  return std::ranges::any_of(name.words,
                             [&](const GpuWord& word) { return has_pair(kLooseWords, typed.text, word.text); });
}

/// Whether `word` of a catalogue name makes it a variant of what was typed, as "Ti" does for "RTX 2080".
bool sets_apart(const GpuWord& word, const GpuName& typed) {
  const auto means_word = [&](const GpuWord& own) {
    return own.text == word.text || has_pair(kLooseWords, own.text, word.text);
  };
  if (std::ranges::any_of(typed.words, means_word)) return false;
  // A Quadro 6000 is a product of its own beside the Quadro RTX 6000.
  if (word.kind == GpuWord::Kind::kSeries) return typed.has("quadro");
  return word.kind == GpuWord::Kind::kVariant || word.kind == GpuWord::Kind::kModel;
}

NameFit name_fit(const GpuName& typed, const GpuName& name, const GpuModel& model) {
  bool loose = false;
  for (const auto& word : typed.words) {
    if (word.kind == GpuWord::Kind::kHint || word.kind == GpuWord::Kind::kChip || name.has(word.text)) continue;
    if (word.text == "maxq" && name.has("laptop")) continue;
    if (!stands_loosely_for(word, name, model)) return NameFit::kNone;
    loose = true;
  }
  const bool variant = std::ranges::any_of(name.words, [&](const GpuWord& word) { return sets_apart(word, typed); });
  if (loose && variant) return NameFit::kLooseVariant;
  return loose || variant ? NameFit::kLooseOrVariant : NameFit::kExact;
}

/// The capability of the chip that the name states, if it states one that the catalogue knows.
std::optional<Capability> stated_capability(const GpuName& typed) {
  const auto chip = typed.first(GpuWord::Kind::kChip);
  if (chip.empty()) return std::nullopt;
  const auto model =
      std::ranges::find_if(catalogue(), [&](const GpuModel& row) { return chip_stem(row.chip) == chip; });
  return model == catalogue().end() ? std::nullopt : std::optional(model->capability);
}

GpuModels best_fitting_models(const GpuName& typed) {
  // Only names that hold the model's digits are worth parsing.
  auto digits = typed.first(GpuWord::Kind::kModel);
  digits.remove_prefix(std::min(digits.size(), digits.find_first_of("0123456789")));
  const auto capability = stated_capability(typed);
  std::map<NameFit, GpuModels> by_fit;
  for (const auto& model : catalogue()) {
    if (!contains(model.name, digits) && !contains(model.aliases, digits)) continue;
    if (capability && model.capability != *capability) continue;
    auto best = NameFit::kNone;
    for (const auto spelling : spellings_of(model)) {
      if (digits.empty() && !contains(lower(spelling), typed.first(GpuWord::Kind::kModel))) continue;
      best = std::min(best, name_fit(typed, GpuName::parse(spelling), model));
    }
    if (best != NameFit::kNone) by_fit[best].push_back(&model);
  }
  return by_fit.empty() ? GpuModels() : by_fit.begin()->second;
}

bool bears_out(const GpuModel& model, const GpuWord& hint) {
  if (hint.kind == GpuWord::Kind::kChip) return chip_stem(model.chip) == hint.text;
  if (model.memory_mib && *model.memory_mib % 1024 == 0 && hint.text == std::to_string(*model.memory_mib / 1024) + "gb")
    return true;
  return std::ranges::any_of(spellings_of(model),
                             [&](auto spelling) { return GpuName::parse(spelling).has(hint.text); });
}

/// Keeps the models that have the typed memory size, bus or chip. A hint that fits none of them is ignored.
void narrow_by_hints(GpuModels& models, const GpuName& typed) {
  for (const auto& word : typed.words) {
    if (word.kind != GpuWord::Kind::kHint && word.kind != GpuWord::Kind::kChip) continue;
    auto kept = models;
    std::erase_if(kept, [&](const GpuModel* model) { return !bears_out(*model, word); });
    // One memory size is listed where several were sold, so a size cannot choose between capabilities.
    const bool drops_capability = std::ranges::any_of(models, [&](const GpuModel* model) {
      return std::ranges::find(kept, model->capability, &GpuModel::capability) == kept.end();
    });
    if (!drops_capability) models = std::move(kept);
  }
}

/// "Tesla V100" for the PCIe and SXM2 boards.
std::string words_in_every_name(const GpuModels& models) {
  std::vector<std::string> shared;
  for (const auto word : words(models.front()->name)) {
    const auto holds_word = [&](const GpuModel* model) { return std::ranges::count(words(model->name), word) > 0; };
    const bool follows_size = !shared.empty() && shared.back().size() <= 2 && to_count(shared.back());
    if (std::ranges::all_of(models, holds_word) && (word != "GB" || follows_size)) shared.emplace_back(word);
  }
  return join(shared, " ");
}

/// "Tesla K40" for the K40c and K40m; empty if the names part inside a number.
std::string start_of_every_name(const GpuModels& models) {
  auto start = models.front()->name;
  for (const auto* model : models) start = {start.begin(), std::ranges::mismatch(start, model->name).in1};
  const auto cuts_number = [&](const GpuModel* model) {
    return model->name.size() > start.size() && is_digit(model->name[start.size()]);
  };
  return std::ranges::any_of(models, cuts_number) ? "" : std::string(trim(start));
}

std::string alias_of_every_model(const GpuModels& models) {
  for (const auto alias : words(models.front()->aliases, "|")) {
    const auto has_alias = [&](const GpuModel* model) {
      return std::ranges::count(words(model->aliases, "|"), alias) > 0;
    };
    if (std::ranges::all_of(models, has_alias)) return std::string(alias);
  }
  return {};
}

std::string shared_name(const GpuModels& models) {
  std::vector<std::string> names;
  for (const auto* model : models) names.emplace_back(model->name);
  if (names.size() == 1) return names.front();
  for (const auto shorten : {words_in_every_name, start_of_every_name, alias_of_every_model}) {
    if (auto name = shorten(models); !gpu_names_in(name).empty()) return name;
  }
  return join(names, " / ");
}

/// A name without its family, run together, so that "rtx4095" is near "GeForce RTX 4090".
std::string comparable_spelling(const GpuName& name, bool with_series) {
  std::string text;
  for (const auto& word : name.words) {
    const bool telling = word.kind == GpuWord::Kind::kModel || word.kind == GpuWord::Kind::kVariant;
    if (telling || (with_series && word.kind == GpuWord::Kind::kSeries)) text += word.text;
  }
  return text;
}

/// Lower is nearer. A shared model number counts most; a plain name comes before one with details.
int name_distance(const GpuName& typed, const GpuName& other) {
  const bool with_series = !typed.first(GpuWord::Kind::kSeries).empty();
  const auto wanted = comparable_spelling(typed, with_series);
  int distance = wanted.empty() ? 0 : 4 * edit_distance(wanted, comparable_spelling(other, with_series));
  for (const auto& word : other.words) {
    if (typed.has(word.text)) {
      distance -= word.kind == GpuWord::Kind::kModel ? 16 : 8;
    } else if (word.kind == GpuWord::Kind::kDetail || word.kind == GpuWord::Kind::kChip) {
      ++distance;
    }
  }
  return distance;
}

}  // namespace

std::vector<GpuMatch> find_gpus(std::string_view typed) {
  if (typed.size() > kLongestGpuName) return {};
  std::map<Capability, GpuModels> by_capability;
  for (const auto& name : gpu_names_in(typed)) {
    auto models = best_fitting_models(name);
    narrow_by_hints(models, name);
    for (const auto* model : models) {
      auto& same = by_capability[model->capability];
      if (std::ranges::count(same, model) == 0) same.push_back(model);
    }
  }
  std::vector<GpuMatch> matches;
  matches.reserve(by_capability.size());
  for (const auto& [capability, models] : by_capability) matches.push_back({shared_name(models), models});
  return matches;
}

std::vector<std::string> nearest_gpu_names(std::string_view typed, std::size_t count) {
  const auto name = GpuName::parse(typed.substr(0, kLongestGpuName));
  // Of two equally near names the newer comes first.
  std::multimap<std::pair<int, int>, std::string_view> ranked;
  for (const auto& model : catalogue()) {
    ranked.emplace(std::pair(name_distance(name, GpuName::parse(model.name)), -model.capability.sm), model.name);
  }
  std::vector<std::string> names;
  for (auto entry = ranked.begin(); entry != ranked.end() && names.size() < count; ++entry)
    names.emplace_back(entry->second);
  return names;
}

}  // namespace launchcheck
