#include "base/error.hpp"
#include "cli/request.hpp"
#include "report/commands.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {
namespace {

int run_diff(const Arguments& arguments) {
  if (arguments.operands[0] == "-" && arguments.operands[1] == "-") fail("standard input can be read only once");
  Warnings warnings;
  Arguments launches = arguments;
  launches.operands.clear();
  Request request = request_from(launches, warnings);
  for (const char* flags : {"old-flags", "new-flags"}) {
    Arguments side = arguments;
    for (const auto& value : arguments.values(flags)) side.options["flags"].push_back(value);
    request.inputs.push_back(
        read_inputs({arguments.operands[request.inputs.size()]}, side, warnings, request.tables).front());
  }
  const BuildDiff diff = diff_builds(request, warnings);
  show_warnings(warnings);
  Output output = open_report(arguments);
  if (arguments.format() == "json") {
    write_diff_json(output, diff, warnings);
  } else if (arguments.format() == "html") {
    write_diff_page(output, diff, warnings);
  } else if (arguments.format() == "sarif") {
    write_sarif(output, diff.broken, warnings);
  } else if (arguments.format() == "markdown") {
    write_diff_markdown(output, diff, warnings, arguments.has("all"));
  } else {
    Terminal terminal(output);
    print_diff(terminal, diff, arguments.has("all"));
  }
  output.finish();
  return exit_status(diff.standing);
}

}  // namespace

Command diff_command() {
  return {"diff",
          "What changed between two builds, and which launches that breaks",
          {"OLD NEW", "two inputs; `list --format json` saves one as a baseline", 2, 2},
          launch_options_without_numbers() +
              std::vector<Option>{{"old-flags", "FLAGS", "More nvcc flags for OLD", "Source", true},
                                  {"new-flags", "FLAGS", "More nvcc flags for NEW", "Source", true},
                                  all_option()},
          {"text", "json", "markdown", "sarif", "html"},
          {"diff old/app new/app --gpu 4090 --block 32x32",
           "diff baseline.json build/libmine.so --launches launches.csv --format markdown",
           "diff blur.cu blur.cu --new-flags=-DUNROLL --gpu T4 --block 1024"},
          run_diff};
}

}  // namespace launchcheck
