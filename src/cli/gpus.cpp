#include "base/text.hpp"
#include "cli/request.hpp"
#include "report/commands.hpp"

namespace launchcheck {
namespace {

int run_gpus(const Arguments& arguments) {
  const bool named = !arguments.operands.empty();
  const auto gpus = named ? resolve_gpu_list(join(arguments.operands, " ")) : catalogue_gpus();
  Output output = open_report(arguments);
  if (arguments.format() == "json") {
    write_gpus_json(output, gpus);
  } else if (arguments.format() == "csv") {
    write_gpus_csv(output, gpus);
  } else {
    Terminal terminal(output);
    named ? print_gpu_limits(terminal, gpus) : print_catalogue(terminal);
  }
  output.finish();
  return kExitFine;
}

}  // namespace

Command gpus_command() {
  return {"gpus",
          "The catalogue, or one GPU's limits",
          {"NAME", "a GPU or a compute capability"},
          {},
          {"text", "json", "csv"},
          {"gpus RTX 4090", "gpus sm_86", "gpus --format csv"},
          run_gpus};
}

}  // namespace launchcheck
