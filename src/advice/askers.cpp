#include "advice/askers.hpp"

#include <algorithm>
#include <filesystem>
#include <set>

#include "base/error.hpp"
#include "base/glob.hpp"
#include "hardware/releases.hpp"
#include "hardware/table.hpp"

namespace launchcheck {
namespace {

struct AdviceRow {
  std::string_view asker, subject, text;
};

bool is_in_cmake_build(const std::string& binary) {
  constexpr int kMostLevels = 4;
  std::error_code ignored;
  if (!std::filesystem::is_regular_file(binary, ignored)) return false;
  auto folder = std::filesystem::absolute(binary, ignored);
  for (int level = 0; level < kMostLevels; ++level) {
    folder = folder.parent_path();
    if (std::filesystem::exists(folder / "CMakeCache.txt", ignored)) return true;
  }
  return false;
}

}  // namespace

const std::vector<Asker>& askers() {
  static constexpr char kTable[] =
#include "embedded/askers.csv.inc"
      ;
  static const auto all = read_table(kTable, [](const TableRow& row) {
    return Asker{row.text("asker"),     row.text("like"),      row.text("package"), row.text("in_paste"),
                 row.text("in_binary"), row.text("in_symbol"), row.text("in_stack")};
  });
  return all;
}

const Asker& asker_named(std::string_view name) {
  const auto found = std::ranges::find(askers(), lower(name), &Asker::name);
  if (found != askers().end()) return *found;
  std::set<std::string> names;
  for (const Asker& asker : askers()) names.emplace(asker.name);
  fail("`{}` is none of {}", name, list_in_words({names.begin(), names.end()}));
}

const Asker& asker_of_kernel(const std::string& binary, std::string_view symbol, std::string_view stack) {
  const std::string frames = std::string(symbol) + "\n" + std::string(stack);
  const auto found = std::ranges::find_if(askers(), [&](const Asker& asker) {
    return any_glob_matches(asker.in_binary, binary) || any_glob_matches(asker.in_symbol, symbol) ||
           any_glob_matches(asker.in_stack, frames);
  });
  return found != askers().end() ? *found : asker_named(is_in_cmake_build(binary) ? "cmake" : "cuda");
}

void add_values_of(const Gpu& gpu, Values& values) {
  const Architecture& arch = gpu.arch;
  std::string family(arch.family);
  std::ranges::transform(family, family.begin(),
                         [](char c) { return c >= 'a' ? static_cast<char>(c - 'a' + 'A') : c; });
  values.insert({{"gpu", gpu.name},
                 {"sm", std::to_string(arch.capability.sm)},
                 {"cc", arch.capability.dotted()},
                 {"family", family},
                 {"first_cuda", arch.first_toolkit.text()},
                 {"last_cuda", newest_toolkit_for(arch).text()}});
  if (const auto driver = oldest_driver_for_cuda(arch.first_toolkit)) values.emplace("gpu_driver", driver->text());
}

std::optional<std::string> filled(std::string_view text, const Values& values) {
  std::string result;
  for (auto open = text.find('{'); open != text.npos; open = text.find('{')) {
    const auto close = text.find_first_not_of("abcdefghijklmnopqrstuvwxyz_0123456789", open + 1);
    // A shell's ${NAME} and code have braces too.
    const bool is_name = close != text.npos && text[close] == '}' && close > open + 1 && is_letter(text[open + 1]);
    const auto value = is_name ? values.find(text.substr(open + 1, close - open - 1)) : values.end();
    if (is_name && value == values.end()) return std::nullopt;
    result += is_name ? std::string(text.substr(0, open)) + value->second : std::string(text.substr(0, open + 1));
    text.remove_prefix(is_name ? close + 1 : open + 1);
  }
  return result.append(text);
}

std::optional<std::string> advice_on(std::string_view subject, const Asker& asker, const Values& values) {
  static constexpr char kTable[] =
#include "embedded/advice.csv.inc"
      ;
  static const auto all = read_table(kTable, [](const TableRow& row) {
    return AdviceRow{row.text("asker"), row.text("subject"), row.text("text")};
  });
  for (const Asker* who = &asker;; who = &asker_named(who->like)) {
    for (const AdviceRow& row : all) {
      if (auto text = row.asker == who->name && row.subject == subject ? filled(row.text, values) : std::nullopt)
        return text;
    }
    if (who->like.empty()) return std::nullopt;
  }
}

std::string advice_on(std::string_view subject, const Values& values) {
  return advice_on(subject, asker_named("cuda"), values).value();
}

}  // namespace launchcheck
