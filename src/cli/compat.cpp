#include "cli/request.hpp"
#include "report/commands.hpp"

namespace launchcheck {
namespace {

int run_compat(const Arguments& arguments) {
  Warnings warnings;
  CompatQuery query{gpus_from(arguments), settings_from(arguments).driver, arguments.values("accept"),
                    arguments.has("kernels"), host_cpu_from(arguments)};
  const Compatibility result = compatibility_of(read_inputs(arguments.operands, arguments, warnings), query, warnings);
  if (query.driver && query.gpus.empty()) warnings.emplace_back("--driver is judged only for a GPU named with --gpu");
  if (!query.host_cpu.empty() && query.gpus.empty())
    warnings.emplace_back("--host-cpu is judged only for a GPU named with --gpu");
  show_warnings(warnings);
  Output output = open_report(arguments);
  if (arguments.format() == "json") {
    write_compatibility_json(output, result, warnings);
  } else if (arguments.format() == "html") {
    write_compatibility_page(output, result, warnings);
  } else if (arguments.format() == "csv") {
    write_compatibility_csv(output, result);
  } else {
    Terminal terminal(output);
    print_compatibility(terminal, result);
  }
  output.finish();
  return exit_status(result.standing);
}

}  // namespace

Command compat_command() {
  return {"compat",
          "Which GPUs and drivers a binary or wheel supports",
          {"INPUT", kInputHelp, 1},
          source_options() +
              std::vector<Option>{gpu_option(),
                                  driver_option(),
                                  host_cpu_option(),
                                  registered_only_option(),
                                  {"kernels", "", "Name the kernels that a GPU lacks"},
                                  {"accept", "PATTERN[@sm_75]",
                                   "Accept a known gap in these files or kernels; repeatable", "Options", true}},
          {"text", "json", "csv", "html"},
          {R"(compat torch-2.10.0-cp312-linux_x86_64.whl --gpu "RTX 5090" --driver 570.124)",
           "compat .venv/lib/python3.12/site-packages", "compat libmine.so --gpu T4 --accept 'marlin*@sm_75'"},
          run_compat};
}

}  // namespace launchcheck
