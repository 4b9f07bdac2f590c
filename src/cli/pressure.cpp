#include "cli/request.hpp"
#include "report/commands.hpp"
#include "report/page.hpp"

namespace launchcheck {
namespace {

int run_pressure(const Arguments& arguments) {
  Warnings warnings;
  const Pressure pressure = study_pressure(request_from(arguments, warnings), arguments.has("all"), warnings);
  const auto& studies = pressure.studies;
  show_warnings(warnings);
  Output output = open_report(arguments);
  if (arguments.format() == "json") {
    write_pressure_json(output, studies, warnings);
  } else if (arguments.format() == "html") {
    write_page(output, "pressure", [&](Output& to, PageExcerpt& excerpt) {
      write_pressure_json(to, excerpt.worst(studies), excerpt.first(warnings, "warnings"));
    });
  } else {
    Terminal terminal(output);
    print_pressure(terminal, studies, arguments.has("all"));
  }
  output.finish();
  return exit_status(pressure.standing);
}

}  // namespace

Command pressure_command() {
  return {"pressure",
          "Which source lines hold the registers",
          {"INPUT", "a .cu file, or a binary or PTX built with -lineinfo", 1},
          launch_options() + std::vector{all_option()},
          {"text", "json", "html"},
          {"pressure blur.cu --gpu 4090 --block 32x32", "pressure build/app --kernel blur"},
          run_pressure};
}

}  // namespace launchcheck
