#include "base/error.hpp"
#include "cli/request.hpp"
#include "report/commands.hpp"
#include "toolkit/local_gpus.hpp"

namespace launchcheck {
namespace {

int run_doctor(const Arguments& arguments) {
  Warnings warnings;
  DoctorQuery query{arguments.operands, gpus_from(arguments), settings_from(arguments).driver,
                    host_cpu_from(arguments)};
  if (query.gpus.empty()) {
    Machine machine = this_machine();
    warnings = std::move(machine.warnings);
    show_warnings(warnings);
    if (machine.gpus.empty())
      fail("this machine has no GPU that CUDA can use; name one, as in --gpu \"RTX 4090\" --driver 570");
    query.gpus = std::move(machine.gpus);
    if (!query.driver) query.driver = machine.driver;
  }
  const Diagnosis diagnosis = diagnose(query, warnings);
  show_warnings(warnings);
  Output output = open_report(arguments);
  if (arguments.format() == "json") {
    write_diagnosis_json(output, diagnosis, warnings);
  } else {
    Terminal terminal(output);
    print_diagnosis(terminal, diagnosis);
  }
  output.finish();
  return exit_status(diagnosis.standing);
}

}  // namespace

Command doctor_command() {
  return {"doctor",
          "Will the GPU packages of this Python environment work, and what to install",
          {"ENVIRONMENT",
           "venv, conda prefix, site-packages, interpreter, wheels or container image; default: the active one"},
          {{"gpu", "NAME", "A GPU's name or compute capability; repeatable (default: this machine's)", "Where", true},
           driver_option(),
           host_cpu_option()},
          {"text", "json"},
          {"doctor", R"(doctor .venv --gpu "RTX 5090" --driver 570.124)", "doctor dist/*.whl --gpu T4 --gpu B200",
           "doctor image.tar --gpu A100 --driver 535"},
          run_doctor};
}

}  // namespace launchcheck
