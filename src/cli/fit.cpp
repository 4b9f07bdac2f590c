#include "base/error.hpp"
#include "base/text.hpp"
#include "cli/request.hpp"
#include "report/commands.hpp"

namespace launchcheck {
namespace {

void check_patch_file(const Arguments& arguments) {
  const std::string path = arguments.value("patch");
  if (path.empty() || path == "-") fail("--patch: name a file; `--format patch` writes to standard output");
  refuse_to_overwrite_input(arguments, "patch", path);
  refuse_same_file_as_output(arguments, "patch");
}

std::string why_no_patch(const Fit& fit, bool from_source) {
  if (!from_source) return "a patch needs the .cu file as INPUT";
  if (!fit.notes.empty()) return join(fit.notes, "; ");
  if (fit.options.front().kind == FitOption::Kind::kUnchanged && fit.launches()) return fit.reason;
  return "no change to the kernel's declaration makes it launch";
}

int run_fit(const Arguments& arguments) {
  if (!arguments.has("block")) fail("--block is needed: the block that should fit, such as 1024 or 32x32");
  if (arguments.has("patch")) check_patch_file(arguments);
  Output output = open_report(arguments);
  Warnings warnings;
  const Request request = request_from(arguments, warnings);
  const std::string& path = arguments.operands.front();
  std::optional<SourceBuild> source;
  if (is_cuda_source(path, source_options_from(arguments))) source = source_build(path, source_options_from(arguments));
  const Fit fit = find_fit(request, source, warnings);

  const FitOption* patched = fit.patched();
  const std::string patch = patched != nullptr && patched->patch ? patched->patch->text : "";
  if (patch.empty() && (arguments.has("patch") || arguments.format() == "patch")) {
    warnings.push_back("no patch is written: " + why_no_patch(fit, source.has_value()));
  } else if (arguments.has("patch")) {
    Output file(arguments.value("patch"));
    file.write(patch);
    file.finish();
  }
  show_warnings(warnings);
  if (arguments.format() == "json") {
    write_fit_json(output, fit, warnings);
  } else if (arguments.format() == "patch") {
    output.write(patch);
  } else {
    Terminal terminal(output);
    print_fit(terminal, fit, arguments.value("patch"));
  }
  output.finish();
  return exit_status(fit.standing);
}

/// A kernel's numbers come from compiling it, so none can be stated; and there is one launch, so no table.
std::vector<Option> fit_command_options() {
  auto options = launch_options_without_numbers();
  std::erase_if(options, [](const Option& option) { return option.name == "launches"; });
  return options + std::vector<Option>{{"patch", "FILE", "Save the change as a patch for `git apply`", "Output"}};
}

}  // namespace

Command fit_command() {
  return {"fit",
          "A compiled and verified way to make a block size fit",
          {"INPUT", "a .cu file, or a binary that holds PTX", 1, 1},
          fit_command_options(),
          {"text", "json", "patch"},
          {"fit blur.cu --kernel blur --block 32x32 --gpu 4090 --patch fit.patch",
           "fit build/app --kernel blur --block 1024 --gpu H100"},
          run_fit};
}

}  // namespace launchcheck
