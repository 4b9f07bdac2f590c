#include <algorithm>
#include <cmath>

#include "base/csv.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "report/commands.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {
namespace {

constexpr std::size_t kMostOccupancyRows = 40;

struct CurveWords {
  std::string_view title;
  std::string_view unit;
};

CurveWords words_for(const Curve& curve) {
  if (curve.quantity == "block") return {"threads per block", "threads"};
  if (curve.quantity == "regs") return {"registers per thread", "registers"};
  return {"shared memory per block", "bytes"};
}

std::string describe_cliff(const CurvePoint& point, std::string_view unit, std::string_view direction) {
  const std::string result =
      point.blocks_per_sm == 0 ? "no launch"
                               : formatted("{} ({})", counted(point.blocks_per_sm, "block"), percent(point.occupancy));
  return formatted("{} {} {}: {}", direction, point.value, unit, result);
}

void print_chart(Terminal& terminal, const Curve& curve) {
  static constexpr const char* kEighths[] = {" ", "▁", "▂", "▃", "▄", "▅", "▆", "▇", "█"};
  constexpr long kRows = 4;
  const auto [title, unit] = words_for(curve);
  const std::size_t cell = curve.points.size() <= 16 ? 4 : curve.points.size() <= 32 ? 2 : 1;
  const auto reached = std::ranges::lower_bound(curve.points, curve.current, {}, &CurvePoint::value);
  const auto marked = std::min(static_cast<std::size_t>(reached - curve.points.begin()), curve.points.size() - 1);

  std::vector<std::string> cliffs;
  if (curve.cliff_below) cliffs.push_back(describe_cliff(*curve.cliff_below, unit, "down to"));
  if (curve.cliff_above) cliffs.push_back(describe_cliff(*curve.cliff_above, unit, "from"));
  terminal.gap();
  terminal.line({"  ", {std::string(title), Tone::kStrong}, cliffs.empty() ? "" : "; " + join(cliffs, "; ")});
  for (long row = kRows - 1; row >= 0; --row) {
    Spans spans{row == kRows - 1 ? "  100% |" : row == 0 ? "    0% |" : "       |"};
    for (std::size_t i = 0; i < curve.points.size(); ++i) {
      const long eighths = std::clamp(std::lround(std::ceil(curve.points[i].occupancy * kRows * 8)) - row * 8, 0L, 8L);
      spans.insert(spans.end(), cell, {kEighths[eighths], i == marked ? Tone::kHint : Tone::kPlain});
    }
    terminal.line(spans);
  }
  std::string axis(curve.points.size() * cell, '-');
  axis[marked * cell] = '^';
  terminal.line(
      {formatted("{:>7} {} {} (now {})", curve.points.front().value, axis, curve.points.back().value, curve.current)});
}

std::string limiters(const OccupancyStudy& study) {
  return list_in_words({study.limited_by.begin(), study.limited_by.end()});
}

std::string describe_best(const OccupancyStudy& study) {
  std::vector<std::string> sizes;
  sizes.reserve(study.best_blocks.size());
  for (const auto threads : study.best_blocks) sizes.push_back(std::to_string(threads));
  return formatted("{} ({})", join(sizes, ", "), percent(study.best_occupancy));
}

void print_study(Terminal& terminal, const OccupancyStudy& study) {
  const Verdict& verdict = study.verdict;
  if (verdict.launches != true) print_diagnostic(terminal, verdict);
  if (study.curves.empty()) return;
  terminal.gap();
  terminal.line({{describe_subject(verdict, terminal.names().shown(verdict.kernel)), Tone::kStrong},
                 ", " + describe_launch(verdict.scenario.launch),
                 study.block_was_chosen ? " (the best)" : ""});
  if (!verdict.entry().empty()) terminal.line({"  entry        " + verdict.entry()});
  const std::string_view caveat = !verdict.resources.regs ? " at most, as no register count is given"
                                  : verdict.estimated     ? " (estimated from PTX)"
                                                          : "";
  terminal.line(
      {"  occupancy    ",
       {percent(verdict.occupancy.value_or(0)), Tone::kStrong},
       formatted("{}: {} and {} of {} warps per SM", caveat, counted(verdict.blocks_per_sm.value_or(0), "block"),
                 study.warps_per_sm.value_or(0), verdict.scenario.gpu->arch.max_warps_per_sm)});
  std::vector<std::string> limits;
  limits.reserve(study.limits.size());
  for (const ResourceLimit& limit : study.limits) limits.push_back(formatted("{} {}", limit.resource, limit.blocks));
  if (!verdict.fails())
    terminal.line({formatted("  limited by   {} (blocks that each allows: {})", limiters(study), join(limits, ", "))});
  if (!study.best_blocks.empty()) terminal.line({"  best blocks  " + describe_best(study)});
  for (const Curve& curve : study.curves) print_chart(terminal, curve);
}

std::string block_of(const Verdict& verdict) {
  return verdict.scenario.launch.block ? verdict.scenario.launch.block->text() : "";
}

std::string limit_or_failure(const OccupancyStudy& study) {
  if (study.verdict.fails()) return formatted("fails ({})", study.verdict.cause_name());
  return limiters(study);
}

void write_point(JsonWriter& json, std::string_view name, const std::optional<CurvePoint>& point) {
  if (!point) {
    json.field(name, std::nullopt);
    return;
  }
  json.key(name).open_object().field("value", point->value).field("blocks_per_sm", point->blocks_per_sm);
  json.field("occupancy", point->occupancy).close_object();
}

}  // namespace

void print_occupancy(Terminal& terminal, const std::vector<OccupancyStudy>& studies, bool everything) {
  for (const OccupancyStudy& study : studies) terminal.names().introduce(study.verdict.kernel);
  if (studies.size() <= kMostCharted) {
    for (const OccupancyStudy& study : studies) print_study(terminal, study);
    return;
  }
  std::vector<const OccupancyStudy*> sorted;
  sorted.reserve(studies.size());
  for (const OccupancyStudy& study : studies) sorted.push_back(&study);
  std::ranges::stable_sort(sorted, {}, [](const OccupancyStudy* study) { return study->verdict.occupancy; });
  if (!everything) sorted.resize(std::min(sorted.size(), kMostOccupancyRows));
  std::vector<Spans> rows;
  for (const OccupancyStudy* study : sorted) {
    const Verdict& verdict = study->verdict;
    rows.push_back({verdict.scenario.gpu->label(), block_of(verdict),
                    verdict.occupancy ? (verdict.estimated ? "~" : "") + percent(*verdict.occupancy) : "unknown",
                    number_or(verdict.blocks_per_sm, "-"), limit_or_failure(*study),
                    verdict.entry().empty() ? terminal.names().shown(verdict.kernel, 80) : verdict.entry()});
  }
  terminal.table({"GPU", studies.front().block_was_chosen ? "best block" : "block", "occupancy", "blocks/SM",
                  "limited by", "kernel"},
                 rows, "lrrrll");
  if (rows.size() < studies.size())
    terminal.line({formatted("... and {} more, none lower; --all shows each one", studies.size() - rows.size())});
  terminal.line({"Name one kernel and one GPU to see charts."});
}

void write_occupancy_json(Output& output, const std::vector<OccupancyStudy>& studies, const Warnings& warnings) {
  JsonWriter json;
  json.open_document().key("results").open_array();
  for (const OccupancyStudy& study : studies) {
    const Verdict& verdict = study.verdict;
    json.new_line().open_object().text_or_null("kernel", verdict.kernel).text_or_null("symbol", verdict.symbol);
    if (!verdict.entry().empty()) json.field("file", verdict.entry());
    json.field("gpu", verdict.scenario.gpu->name).field("arch", verdict.scenario.gpu->arch.capability);
    json.field("block", verdict.scenario.launch.block)
        .field("launches", verdict.launches)
        .field("estimated", verdict.estimated);
    json.field("blocks_per_sm", verdict.blocks_per_sm)
        .field("warps_per_sm", study.warps_per_sm)
        .field("occupancy", verdict.occupancy);
    json.field("limited_by", study.limited_by)
        .field("best_blocks", study.best_blocks)
        .field("best_occupancy", study.best_occupancy);
    json.key("cliffs").open_object();
    for (const Curve& curve : study.curves) {
      write_point(json.key(curve.quantity).open_object(), "below", curve.cliff_below);
      write_point(json, "above", curve.cliff_above);
      json.close_object();
    }
    write_findings(json.close_object(), verdict.findings);
    json.close_object();
  }
  output.write(json.close_array().field("warnings", warnings).close_document().take());
}

void write_occupancy_csv(Output& output, const std::vector<OccupancyStudy>& studies) {
  output.write("kernel,symbol,gpu,arch,block,blocks_per_sm,warps_per_sm,occupancy,limited_by\n");
  for (const OccupancyStudy& study : studies) {
    const Verdict& verdict = study.verdict;
    output.write(csv_line({verdict.kernel, verdict.symbol, verdict.scenario.gpu->name,
                           verdict.scenario.gpu->arch.capability.name(), block_of(verdict),
                           number_or(verdict.blocks_per_sm, ""), number_or(study.warps_per_sm, ""),
                           verdict.occupancy ? formatted("{:.4f}", *verdict.occupancy) : "", limit_or_failure(study)}));
  }
}

}  // namespace launchcheck
