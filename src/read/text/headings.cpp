#include "read/text/headings.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "read/text/columns.hpp"

namespace launchcheck {
namespace {

/// Names that could be either of two columns, or ours or something else.
constexpr std::string_view kEitherSmem = "dynamic_smem` or `static_smem";
constexpr std::string_view kBoundsOrLimit = "launch_bounds` or `block";

std::string letters_of(std::string_view name) {
  std::string letters(name);
  std::erase_if(letters, [](char c) { return !is_letter(c) && !is_digit(c); });
  return letters;
}

/// Each spelling, without separators, and its column.
const std::map<std::string, std::string_view, std::less<>>& spellings() {
  static const auto all = [] {
    std::map<std::string, std::string_view, std::less<>> known{{"gpu", "gpu"}, {"kernel", "kernel"}};
    const auto add = [&](std::string_view column, std::string_view names, std::string_view endings) {
      for (const auto name : words(names)) {
        known.emplace(name, column);
        for (const auto ending : words(endings)) known.emplace(formatted("{}{}", name, ending), column);
      }
    };
    for (const Column& column : columns())
      add(column.name, letters_of(column.name), column.value_name.starts_with("BYTES") ? "size" : "");
    add("regs", "regs reg register registers nregs numregs numregisters", "count perthread used usage");
    add("block", "block threadblock", "size dim dims dimensions shape threads");
    add("block", "thread threads nthreads numthreads tpb", "count perblock percta");
    add("grid", "grid", "size dim dims dimensions shape blocks");
    add("grid", "blocks numblocks nblocks blockcount", "pergrid");
    add("cluster", "cluster", "size dim dims shape");
    for (const auto smem : words("smem shmem shared sharedmem sharedmemory")) {
      add(kEitherSmem, smem, "size perblock");
      add("dynamic_smem", formatted("dynamic{0} dyn{0} extern{0}", smem), "size perblock");
      add("static_smem", formatted("static{}", smem), "size perblock");
      add("opt_in", formatted("maxdynamic{0} {0}optin", smem), "size");
    }
    add("dynamic_smem", "sharedmembytes", "");  // cuLaunchKernel's word
    add("launch_bounds", "bounds maxntid", "");
    add(kBoundsOrLimit, "maxthreads", "perblock");
    add("cooperative", "coop cooperativelaunch", "");
    add("stack", "stack stackframe localmem localmemory", "size perthread");
    add("gpu", "gpu card", "name model type");
    add("gpu", "devicename", "");
    add("kernel", "kernelname", "");
    add("driver", "driverversion", "");
    add("toolkit", "toolkitversion cudaversion cudatoolkit", "");
    add("params", "param parameter paramsbytes parameterbytes", "size");
    return known;
  }();
  return all;
}

/// Also with its words swapped. Empty if it is none of ours.
std::string_view column_spelled_as(std::string letters) {
  for (std::size_t turn = 0; turn < letters.size(); ++turn) {
    if (const auto found = spellings().find(letters); found != spellings().end()) return found->second;
    std::rotate(letters.begin(), letters.begin() + 1, letters.end());
  }
  return {};
}

/// A short name with one other letter is another word, as `clock` and `reps` are.
std::string_view column_misspelled_as(const std::string& letters) {
  for (const Column& column : columns()) {
    const std::string ours = letters_of(column.name);
    const bool is_short = ours.size() <= 7;
    if (is_short && letters.size() == ours.size() && !std::ranges::is_permutation(letters, ours)) continue;
    if (letters.size() < ours.size() + 3 && letters[0] == ours[0] && edit_distance(letters, ours) <= (is_short ? 1 : 2))
      return column.name;
  }
  return {};
}

struct HeadingMeaning {
  std::string_view column;
  int axis = -1;
  bool is_kilobytes = false;
};

HeadingMeaning meaning_of(std::string_view heading) {
  constexpr std::size_t kLongestHeading = 48;
  const std::string letters = letters_of(heading);
  if (letters.empty() || heading.size() > kLongestHeading) return {};
  if (const auto column = column_spelled_as(letters); !column.empty()) return {column};
  for (const std::string_view part : {"bytes", "kib", "kb", "x", "y", "z"}) {
    if (!letters.ends_with(part) && !letters.starts_with(part)) continue;
    const auto column =
        column_spelled_as(letters.substr(letters.ends_with(part) ? 0 : part.size(), letters.size() - part.size()));
    const Column* known = find_column(column);
    const std::string_view unit = column == kEitherSmem ? "BYTES" : known != nullptr ? known->value_name : "";
    if (unit.starts_with(part.size() == 1 ? "SIZE" : "BYTES"))
      return {column, part.size() == 1 ? part[0] - 'x' : -1, part.starts_with('k')};
  }
  return {column_misspelled_as(letters)};
}

}  // namespace

bool is_known_column(std::string_view name) {
  return name == "gpu" || name == "kernel" || find_column(name) != nullptr;
}

bool is_meant_as_column(std::string_view name) { return !meaning_of(name).column.empty(); }

ColumnMeanings::ColumnMeanings(const LaunchTable& table, int line) {
  const bool is_ours = table.has("built_for") || table.has("recorded_arch");
  std::set<std::string_view> seen;
  for (std::size_t index = 0; index < table.columns.size(); ++index) {
    const std::string& name = table.columns[index];
    if (is_known_column(name) && !seen.insert(name).second)
      fail("{}:{}: two columns are called `{}`", table.file, line, name);
    auto [column, axis, is_kilobytes] = is_ours || is_known_column(name) ? HeadingMeaning{} : meaning_of(name);
    if (column == kEitherSmem && (table.has("static_smem") || table.has("dynamic_smem")))
      column = table.has("dynamic_smem") ? "" : "dynamic_smem";
    if (column.empty() || (table.has(column) && axis <= 0) || (column == kBoundsOrLimit && table.has("launch_bounds")))
      continue;
    if (column == kEitherSmem || column == kBoundsOrLimit)
      fail("{}:{}: the column `{}` may mean `{}`; rename it", table.file, line, name, column);
    const auto rival = std::ranges::find_if(meant_, [&, ours = column, own_axis = axis](const Meant& other) {
      return other.column == ours && (other.axis == own_axis || other.axis < 0 || own_axis < 0);
    });
    if (rival != meant_.end() || table.has(column)) {
      fail("{}:{}: the columns `{}` and `{}` both give `{}`; keep one", table.file, line,
           rival != meant_.end() ? table.columns[rival->from] : std::string(column), name, column);
    }
    meant_.push_back({column, index, axis, is_kilobytes});
  }
}

void ColumnMeanings::apply(LaunchTable& table) const {
  for (const Meant& meant : meant_) {
    table.warnings.push_back(formatted("{}: the column `{}` is read as {}`{}`", table.file, table.columns[meant.from],
                                       meant.axis < 0 ? "" : "an axis of ", meant.column));
    if (table.has(meant.column)) continue;
    table.columns[meant.from] = meant.column;
    for (CsvRecord& row : table.rows) {
      std::string& cell = row.cells[meant.from];
      if (meant.is_kilobytes && !trim(cell).empty() && is_digit(trim(cell).back())) cell = formatted("{}K", trim(cell));
      std::vector<std::string> axes(3, "1");
      bool has_axes = false;
      for (const Meant& part : meant_) {
        if (part.column != meant.column || part.axis < 0 || trim(row.cells[part.from]).empty()) continue;
        axes[static_cast<std::size_t>(part.axis)] = trim(row.cells[part.from]);
        has_axes = true;
      }
      if (has_axes) cell = join(axes, "x");
    }
  }
}

}  // namespace launchcheck
