#include "read/text/launch_table.hpp"

#include <algorithm>
#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "read/text/columns.hpp"
#include "read/text/decode.hpp"
#include "read/text/text_limits.hpp"
#include "read/text/values.hpp"

namespace launchcheck {
namespace {

const std::vector<std::string_view>& known_columns() {
  static const auto names = [] {
    std::vector<std::string_view> all{"gpu", "kernel"};
    for (const Column& column : columns()) all.push_back(column.name);
    return all;
  }();
  return names;
}

bool is_known_column(std::string_view name) { return std::ranges::count(known_columns(), name) > 0; }

std::string column_name(std::string_view heading) {
  const std::string lowered = lower(heading);
  const auto parts = words(lowered, " \t\n-_#\xC2\xA0");
  return join({parts.begin(), parts.end()}, "_");
}

struct HeaderPlace {
  std::size_t offset = 0;
  int lines_before = 0;
  char separator = ',';
};

/// The header is the first line that names the most columns of ours, so a title above it does no harm.
std::optional<HeaderPlace> find_header(std::string_view text) {
  constexpr int kLinesSearched = 30;
  constexpr std::size_t kBytesSearched = 64 << 10;
  std::optional<HeaderPlace> best;
  std::ptrdiff_t best_score = 0;
  std::size_t offset = 0;
  for (int number = 0; number < kLinesSearched && offset < text.size(); ++number) {
    const auto line = text.substr(offset, text.find('\n', offset) - offset);
    for (const char separator : {',', ';', '\t', '|'}) {
      const auto score =
          std::ranges::count_if(split(line.substr(0, kBytesSearched), separator), [](std::string_view cell) {
            const auto unquoted = words(cell, "\"");
            return std::ranges::any_of(unquoted,
                                       [](std::string_view part) { return is_known_column(column_name(part)); });
          });
      if (score > best_score) {
        best_score = score;
        best = {offset, number, separator};
      }
    }
    offset += line.size() + 1;
  }
  return best;
}

std::string with_straight_quotes(std::string text) {
  constexpr std::size_t kCurlyBytes = 3;
  std::size_t kept = 0;
  for (std::size_t at = 0; at < text.size(); ++kept) {
    const auto next = std::string_view(text).substr(at, text[at] == '\xE2' ? kCurlyBytes : 0);
    const bool is_curly = next == "\u201c" || next == "\u201d" || next == "\u201e";
    text[kept] = is_curly ? '"' : text[at];
    at += is_curly ? kCurlyBytes : 1;
  }
  text.resize(kept);
  return text;
}

/// `name` has no separators.
std::optional<std::string_view> column_spelled_as(std::string_view name) {
  static constexpr std::pair<std::string_view, std::string_view> kOtherNames[] = {
      {"regs", "reg register registers nregs"},
      {"block", "thread threads nthreads tpb threadblock"},
      {"grid", "numblocks nblocks blocks"},
      {"dynamic_smem", "smem shmem shared sharedmem"},
      {"static_smem", "staticshmem staticshared smemstatic sharedstatic"},
      {"opt_in", "smemoptin maxdynamicsmem maxdynamicshared"},
      {"launch_bounds", "bounds maxntid maxthreads"},
      {"cooperative", "coop cooperativelaunch"},
      {"stack", "stackframe localmem"},
      {"gpu", "device"},
      {"params", "parameters parameter"}};
  for (const std::string_view prefix : {"dynamic", "dyn", "extern"}) {
    if (name.starts_with(prefix) && column_spelled_as(name.substr(prefix.size(), 16)) == "dynamic_smem")
      return "dynamic_smem";
  }
  for (const auto& [ours, others] : kOtherNames) {
    if (std::ranges::count(words(others), name) > 0) return ours;
  }
  for (const auto ours : known_columns()) {
    const int allowed = ours.size() > 6 ? 2 : 1;
    if (name.size() < ours.size() + 3 && edit_distance(name, ours) <= allowed) return ours;
  }
  return std::nullopt;
}

/// Takes units and other words that say little off the name, until it is like one of ours.
std::optional<std::string_view> column_meant_by(std::string_view heading) {
  std::string letters(heading.substr(0, 64));
  std::erase_if(letters, [](char c) { return !is_letter(c) && !is_digit(c); });
  static const auto kEndings = words("bytes kib kb size count dims dim name memory mem perblock perthread x y z");
  for (std::string_view name = letters; !name.empty();) {
    if (const auto meant = column_spelled_as(name)) return meant;
    const auto ending = std::ranges::find_if(kEndings, [&](std::string_view each) { return name.ends_with(each); });
    if (ending == kEndings.end() && !name.starts_with("num")) break;
    ending != kEndings.end() ? name.remove_suffix(ending->size()) : name.remove_prefix(3);
  }
  return std::nullopt;
}

void read_header(const CsvRecord& header, LaunchTable& table) {
  for (const auto& heading : header.cells) table.columns.push_back(column_name(heading));
  const bool is_ours = table.has("built_for");
  std::set<std::string_view> seen;
  for (const auto& name : table.columns) {
    if (is_known_column(name)) {
      if (!seen.insert(name).second) fail("{}:{}: two columns are called `{}`", table.file, header.line, name);
      continue;
    }
    const auto meant = is_ours ? std::nullopt : column_meant_by(name);
    const bool is_further_axis =
        name.ends_with("_y") || name.ends_with("_z") || name.ends_with(".y") || name.ends_with(".z");
    if (meant && (is_further_axis || !table.has(*meant)))
      table.warnings.push_back(formatted("{}: the column `{}` is ignored; was `{}` meant?", table.file, name, *meant));
  }
}

/// A row with the wrong number of cells has its values under the wrong headings, or was cut off.
void check_width(const CsvRecord& row, const LaunchTable& table) {
  const auto filled = [](const std::string& cell) { return !cell.empty(); };
  const auto width = std::ssize(table.columns);
  if (std::ssize(row.cells) > width && std::any_of(row.cells.begin() + width, row.cells.end(), filled)) {
    fail("{}:{}: {} cells under {} headings; a value with a comma needs quotation marks", table.file, row.line,
         row.cells.size(), width);
  }
  if (std::ssize(row.cells) < width &&
      (table.has("built_for") ||
       std::any_of(table.columns.begin() + std::ssize(row.cells), table.columns.end(), is_known_column))) {
    fail("{}:{}: {} under {} headings; the row is cut off, or lacks separators", table.file, row.line,
         counted(std::ssize(row.cells), "cell"), width);
  }
}

/// True if a number in the table is sure to have a thousands comma: "1,024", or "49,152" as a count of bytes.
bool groups_thousands(const LaunchTable& table) {
  return std::ranges::any_of(table.rows, [&](const CsvRecord& row) {
    const auto is_padded = [&](std::string_view size) { return contains(table.cell(row, size), ",0"); };
    const auto has_comma = [&](std::string_view bytes) { return shape_may_be_a_number(table.cell(row, bytes)); };
    return is_padded("grid") || is_padded("block") || is_padded("dynamic_smem") || has_comma("dynamic_smem") ||
           has_comma("static_smem") || has_comma("opt_in");
  });
}

/// Few people write a shape that looks like the numbers around it.
void warn_of_doubtful_shapes(LaunchTable& table) {
  const bool doubts_all = groups_thousands(table);
  for (const std::string_view column : {"grid", "block"}) {
    const auto row = std::ranges::find_if(table.rows, [&](const CsvRecord& each) {
      const std::string_view size = table.cell(each, column);
      return doubts_all ? shape_may_be_a_number(size) : shape_is_likely_a_number(size);
    });
    if (row == table.rows.end()) continue;
    table.warnings.push_back(formatted(
        "{}:{}: the {} `{}` is read as a shape; write a shape with `x`, and a number without thousands separators",
        table.file, row->line, column, table.cell(*row, column)));
  }
}

}  // namespace

bool LaunchTable::has(std::string_view column) const { return std::ranges::find(columns, column) != columns.end(); }

std::string_view LaunchTable::cell(const CsvRecord& row, std::string_view column) const {
  const auto index = static_cast<std::size_t>(std::ranges::find(columns, column) - columns.begin());
  return index < std::min(columns.size(), row.cells.size()) ? without_formula_guard(trim(row.cells[index])) : "";
}

LaunchTable read_launch_table(const std::string& file, std::string_view bytes) {
  if (bytes.starts_with("PK\x03\x04")) fail("{}: this is a workbook or other zip file; save the sheet as CSV", file);
  auto decoded = decode_text(bytes);
  if (trim(decoded ? *decoded : bytes).empty()) fail("{}: the file is empty", file);
  if (!decoded) fail("{}: not a launch table: it is not text", file);
  in_context(file, [&] { require_lines_within_limits(*decoded); });
  const std::string text = with_straight_quotes(std::move(*decoded));
  const auto header = find_header(text);
  if (!header) fail("{}: not a launch table: no line names a column such as kernel, grid or block", file);

  // Blank lines stand in for the title, so that line numbers stay true.
  const std::string body =
      std::string(static_cast<std::size_t>(header->lines_before), '\n') + text.substr(header->offset);
  auto records = in_context(file, [&] { return parse_csv(body, header->separator); });
  LaunchTable table{.file = file};
  read_header(records.front(), table);
  for (auto row = records.begin() + 1; row != records.end(); ++row) {
    const bool is_comment = (row->cells.front().starts_with('#') || row->cells.front().starts_with("```")) &&
                            row->cells.size() < table.columns.size();
    const bool is_repeated_header = row->cells == records.front().cells;  // tables joined with cat
    if (is_comment || is_repeated_header) continue;
    check_width(*row, table);
    table.rows.push_back(std::move(*row));
  }
  warn_of_doubtful_shapes(table);
  if (table.rows.empty()) table.warnings.push_back(file + ": the table has no rows");
  return table;
}

}  // namespace launchcheck
