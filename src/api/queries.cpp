#include <algorithm>

#include "api/content.hpp"
#include "check/occupancy_study.hpp"
#include "check/triage.hpp"
#include "read/text/columns.hpp"
#include "report/public_verdict.hpp"

namespace launchcheck::v1 {
namespace {

/// The members of a Query that are columns of the launch table.
template <typename Visit>
constexpr void declare_query(Visit visit) {
  visit("driver", &Query::driver);
  visit("toolkit", &Query::toolkit);
  visit("grid", &Query::grid);
  visit("block", &Query::block);
  visit("cluster", &Query::cluster);
  visit("dynamic_smem", &Query::dynamic_smem);
  visit("opt_in", &Query::opt_in);
  visit("carveout", &Query::carveout);
  visit("cooperative", &Query::cooperative);
  visit("non_portable_cluster", &Query::non_portable_cluster);
  visit("argument_bytes", &Query::argument_bytes);
  visit("smem_mode", &Query::smem_mode);
  visit("cluster_mode", &Query::cluster_mode);
  visit("newest_attribute", &Query::newest_attribute);
  visit("force_ptx_jit", &Query::force_ptx_jit);
  visit("disable_ptx_jit", &Query::disable_ptx_jit);
  visit("context_sms", &Query::context_sms);
  visit("free_mib", &Query::free_mib);
  visit("tmem_columns", &Query::tmem_columns);
  visit("regs", &Query::regs);
  visit("static_smem", &Query::static_smem);
  visit("stack", &Query::stack);
  visit("params", &Query::params);
  visit("barriers", &Query::barriers);
  visit("launch_bounds", &Query::launch_bounds);
  visit("required_block", &Query::required_block);
  visit("required_cluster", &Query::required_cluster);
  visit("blocks_are_clusters", &Query::blocks_are_clusters);
  visit("compiled_for", &Query::compiled_for);
  visit("max_cluster", &Query::max_cluster);
  visit("explicit_cluster", &Query::explicit_cluster);
}

template <typename Part>
constexpr bool query_has_each_option_of() {
  bool has_each = true;
  Part::declare([&](const Field& field, auto /*member*/) {
    bool has = field.help.empty();
    declare_query([&](std::string_view name, auto /*member*/) { has |= name == field.name; });
    has_each &= has;
  });
  return has_each;
}

static_assert(query_has_each_option_of<Launch>() && query_has_each_option_of<Resources>());

std::string as_cell(const auto& value) { return cell_text(value); }
std::string as_cell(const Dim3& size) { return size.stated() ? launchcheck::Dim3{size.x, size.y, size.z}.text() : ""; }

/// Goes through the launch table's columns, so that a value is refused exactly where the command line refuses it.
Scenario settings_in(const Query& query) {
  Scenario settings;
  declare_query([&](std::string_view name, auto member) {
    const std::string text = name == "opt_in" && query.opt_in == kOptInMax ? "max" : as_cell(query.*member);
    if (!text.empty()) in_context(name, [&] { find_column(name)->set(settings, text); });
  });
  return settings;
}

Request request_in(const Query& query, std::vector<Input> inputs, Warnings& warnings) {
  return with_public_errors([&] {
    Request request{.inputs = std::move(inputs), .settings = settings_in(query)};
    if (!query.kernel.empty()) request.kernel_patterns = {query.kernel};
    if (!query.gpu.empty()) request.gpus = in_context("gpu", [&] { return resolve_gpu_list(query.gpu); });
    for (const Input& input : request.inputs) std::ranges::copy(input.warnings, std::back_inserter(warnings));
    return request;
  });
}

std::vector<Scenario> scenarios_in(const Request& request, Warnings& warnings) {
  return with_public_errors([&] { return scenarios_of(request, warnings).all(); });
}

Report report_on(const Query& query, std::vector<Input> inputs) {
  Report report;
  const Request request = request_in(query, std::move(inputs), report.warnings);
  const auto verdicts = check_all(scenarios_in(request, report.warnings));
  report.damaged = standing_of(request, verdicts) == Standing::kDamaged;
  std::ranges::transform(verdicts, std::back_inserter(report.verdicts), public_verdict);
  return report;
}

OccupancyReport occupancy_report_on(const Query& query, std::vector<Input> inputs) {
  OccupancyReport report;
  for (const Scenario& scenario :
       scenarios_in(request_in(query, std::move(inputs), report.warnings), report.warnings)) {
    const OccupancyStudy study = study_occupancy(scenario);
    const auto& block = study.verdict.scenario.launch.block;
    report.results.push_back({public_verdict(study.verdict),
                              block ? Dim3(*block) : Dim3(),
                              {study.limited_by.begin(), study.limited_by.end()},
                              study.best_blocks});
  }
  return report;
}

}  // namespace

bool Report::fits() const { return !verdicts.empty() && !damaged && std::ranges::all_of(verdicts, &Verdict::fits); }

bool Report::fails() const { return std::ranges::any_of(verdicts, &Verdict::fails); }

std::string Report::text() const {
  std::string text;
  for (const auto& warning : warnings) text += formatted("warning: {}\n", printable(warning));
  for (const Verdict& verdict : verdicts) text.append(text.empty() ? "" : "\n").append(verdict.text);
  return text;
}

Report check(const Binary& binary, const Query& query) { return report_on(query, binary.content().inputs); }

Report check(const Query& query) { return report_on(query, {}); }

OccupancyReport occupancy(const Binary& binary, const Query& query) {
  return occupancy_report_on(query, binary.content().inputs);
}

OccupancyReport occupancy(const Query& query) { return occupancy_report_on(query, {}); }

std::string_view version() { return LAUNCHCHECK_VERSION; }

}  // namespace launchcheck::v1
