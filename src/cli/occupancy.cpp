#include "base/parallel.hpp"
#include "cli/request.hpp"
#include "report/commands.hpp"
#include "report/page.hpp"

namespace launchcheck {
namespace {

int run_occupancy(const Arguments& arguments) {
  Warnings warnings;
  const Request request = request_from(arguments, warnings);
  const auto scenarios = scenarios_of(request, warnings);
  std::vector<OccupancyStudy> studies(scenarios.size());
  const bool for_charts = scenarios.size() <= kMostCharted;
  parallel_for(scenarios.size(),
               [&](std::size_t index) { studies[index] = study_occupancy(scenarios[index], for_charts); });
  show_warnings(warnings);
  Output output = open_report(arguments);
  if (arguments.format() == "json") {
    write_occupancy_json(output, studies, warnings);
  } else if (arguments.format() == "html") {
    write_page(output, "occupancy", [&](Output& to, PageExcerpt& excerpt) {
      write_occupancy_json(to, excerpt.worst(studies), excerpt.first(warnings, "warnings"));
    });
  } else if (arguments.format() == "csv") {
    write_occupancy_csv(output, studies);
  } else {
    Terminal terminal(output);
    print_occupancy(terminal, studies, arguments.has("all"));
  }
  output.finish();
  std::vector<const Verdict*> verdicts;
  verdicts.reserve(studies.size());
  for (const OccupancyStudy& study : studies) verdicts.push_back(&study.verdict);
  return exit_status(standing_of(request, Verdicts(verdicts)));
}

}  // namespace

Command occupancy_command() {
  return {"occupancy",
          "Occupancy, what limits it, and the best block sizes",
          {"INPUT", kInputHelp},
          launch_options() + std::vector{all_option()},
          {"text", "json", "csv", "html"},
          {"occupancy --gpu A100 --regs 40 --block 256", "occupancy build/app --gpu 4090 --kernel blur"},
          run_occupancy};
}

}  // namespace launchcheck
