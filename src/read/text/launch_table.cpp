#include "read/text/launch_table.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "read/text/decode.hpp"
#include "read/text/headings.hpp"
#include "read/text/values.hpp"

namespace launchcheck {
namespace {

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
std::optional<HeaderPlace> find_header(std::string_view text, bool (*is_ours)(std::string_view),
                                       std::size_t bytes_searched) {
  constexpr int kLinesSearched = 30;
  std::optional<HeaderPlace> best;
  std::ptrdiff_t best_score = 0;
  std::size_t offset = 0;
  for (int number = 0; number < kLinesSearched && offset < text.size(); ++number) {
    const auto line = text.substr(offset, text.find('\n', offset) - offset);
    for (const char separator : {',', ';', '\t', '|'}) {
      const auto score =
          std::ranges::count_if(split(line.substr(0, bytes_searched), separator), [&](std::string_view cell) {
            const auto unquoted = words(cell, "\"");
            return std::ranges::any_of(unquoted, [&](std::string_view part) { return is_ours(column_name(part)); });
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
       std::any_of(table.columns.begin() + std::ssize(row.cells), table.columns.end(), is_meant_as_column))) {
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
  auto header = find_header(text, is_known_column, 64 << 10);
  if (!header) header = find_header(text, is_meant_as_column, 256);
  if (!header) fail("{}: not a launch table: no line names a column such as kernel, grid or block", file);

  // Blank lines stand in for the title, so that line numbers stay true.
  const std::string body =
      std::string(static_cast<std::size_t>(header->lines_before), '\n') + text.substr(header->offset);
  auto records = in_context(file, [&] { return parse_csv(body, header->separator); });
  LaunchTable table{.file = file};
  for (const auto& heading : records.front().cells) table.columns.push_back(column_name(heading));
  const ColumnMeanings meanings(table, records.front().line);
  for (auto row = records.begin() + 1; row != records.end(); ++row) {
    const bool is_comment = (row->cells.front().starts_with('#') || row->cells.front().starts_with("```")) &&
                            row->cells.size() < table.columns.size();
    const bool is_repeated_header = row->cells == records.front().cells;  // tables joined with cat
    if (is_comment || is_repeated_header) continue;
    check_width(*row, table);
    table.rows.push_back(std::move(*row));
  }
  meanings.apply(table);
  warn_of_doubtful_shapes(table);
  if (table.rows.empty()) table.warnings.push_back(file + ": the table has no rows");
  return table;
}

}  // namespace launchcheck
