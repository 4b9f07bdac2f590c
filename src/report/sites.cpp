// Launches in source: what depends on the input and what was not judged, and the form that editors read.

#include <algorithm>

#include "advice/sentences.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "model/launch_site.hpp"
#include "report/verdicts.hpp"
#include "source/project.hpp"

namespace launchcheck {
namespace {

constexpr std::size_t kMostSiteRows = 10;

void print_rest(Terminal& terminal, std::size_t shown, std::size_t all) {
  if (shown < all) terminal.line({formatted("... and {} more; --all shows each one", all - shown)});
}

/// A row for each site, with the lowest limit of any GPU and instance. Nearly every grid grows along x, and few
/// inputs fill its 2^31 blocks, so those are only counted.
void print_open_values(Terminal& terminal, const Verdicts& verdicts, bool everything) {
  std::map<SourceLocation, std::pair<std::string, std::map<std::size_t, std::int64_t>>> sites;
  for (const Outline& outline : verdicts.outlines()) {
    if (outline.site == nullptr || outline.site->bounds == InputBounds{} || outline.fails()) continue;
    for (const OpenValue& value : open_values(verdicts.whole(outline))) {
      auto& [kernel, limits] = sites[outline.site->location];
      kernel = *outline.name;
      std::int64_t& limit = limits.try_emplace(value.input, value.limit).first->second;
      limit = std::min(limit, value.limit);
    }
  }
  if (sites.empty()) return;
  std::vector<Spans> rows;
  for (const auto& [place, site] : sites) {
    std::vector<std::string> limits;
    for (const auto& [input, limit] : site.second) {
      if (input != 0 || limit < INT32_MAX) limits.push_back(OpenValue{input, limit}.limit_text());
    }
    if (!limits.empty())
      rows.push_back({describe_line(place), terminal.names().shown(site.first, 40), join(limits, ", ")});
  }
  const std::size_t all = rows.size();
  if (!everything) rows.resize(std::min(all, kMostSiteRows));
  terminal.gap();
  if (all > 0) terminal.table({"depends on the input", "kernel", "fails above"}, rows, "lll");
  print_rest(terminal, rows.size(), all);
  if (all < sites.size()) {
    terminal.line({formatted(
        "At {}, the input sets only the grid's x, which fails above {} blocks or at 0.",
        counted(std::ssize(sites) - static_cast<std::int64_t>(all), all > 0 ? "other site" : "site"), INT32_MAX)});
  }
  terminal.line({"`launchcheck sweep` finds the input sizes at which a program fails."});
}

void print_unjudged(Terminal& terminal, const SiteCount& count, bool everything) {
  std::vector<Spans> rows;
  for (const auto& [location, reason] : count.unjudged) {
    if (everything || rows.size() < kMostSiteRows) rows.push_back({describe_line(location), std::string(reason)});
  }
  if (rows.empty()) return;
  terminal.gap();
  terminal.table({"not judged", "because"}, rows, "ll");
  print_rest(terminal, rows.size(), count.unjudged.size());
}

}  // namespace

std::string describe_sites(const SiteCount& count) {
  if (count.sites == 0) return "no launch was found in the source";
  return formatted("{}: {} with a constant block, {} not judged", counted(count.sites, "launch site"),
                   count.with_known_block, count.unjudged.size());
}

void print_site_summary(Terminal& terminal, const Verdicts& verdicts, const SiteCount& count, bool everything) {
  print_open_values(terminal, verdicts, everything);
  print_unjudged(terminal, count, everything);
  terminal.gap();
  terminal.line({describe_sites(count)});
}

void write_site_count(JsonWriter& json, const SiteCount& count) {
  json.key("sites").open_object().field("count", count.sites).field("known_block", count.with_known_block);
  json.key("not_judged").open_array();
  for (const auto& [location, reason] : count.unjudged) {
    write_location(json.open_object(), "location", location);
    json.field("reason", reason).close_object();
  }
  json.close_array().close_object();
}

void write_like_compiler(Output& output, const Verdicts& verdicts) {
  KernelNames names;
  names.introduce(verdicts);
  for (const Outline& outline : verdicts.outlines()) {
    if (!outline.rule) continue;
    const Verdict verdict = verdicts.whole(outline);
    SourceLocation place = place_of(verdict);
    place.line = std::max(place.line, 1);
    const auto say = [&](std::string_view kind, const std::string& text) {
      output.write(printable(formatted("{}: {}: {}", describe_line(place), kind, text)) + "\n");
    };
    for (const Finding& finding : verdict.findings) {
      say(name_of(finding.severity), formatted("{}: {} [{}]", describe_subject(verdict, names.shown(verdict.kernel)),
                                               finding.message, name_of(finding.rule)));
      if (finding.open && !finding.notes.empty()) say("note", finding.notes.back());
      if (!finding.fixes.empty()) say("note", advice_for(finding.fixes.front()));
    }
  }
}

}  // namespace launchcheck
