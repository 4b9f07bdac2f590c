#include <filesystem>

#include "base/error.hpp"
#include "cli/request.hpp"
#include "report/page.hpp"
#include "report/verdicts.hpp"
#include "toolkit/triton.hpp"

namespace launchcheck {
namespace {

void recompile(Request& request, const std::string& python, Warnings& warnings) {
  if (request.gpus.empty()) fail("--recompile needs the GPUs to compile for, such as --gpu \"RTX 4090\"");
  const std::string path =
      std::filesystem::path(python).has_parent_path() ? std::filesystem::absolute(python).string() : python;
  in_context("--recompile",
             [&] { recompile_triton_entries(request.inputs, capabilities_of(request.gpus), path, warnings); });
}

/// The formats that may leave some verdicts out.
void write_summary(Output& output, const Arguments& arguments, const Request& request, const Verdicts& verdicts,
                   const SiteCount* sites, Warnings warnings) {
  if (arguments.format() == "html") {
    write_page(output, "check", [&](Output& to, PageExcerpt& excerpt) {
      write_check_json(to, each_of(excerpt.worst(verdicts)), request.inputs, excerpt.first(warnings, "warnings"),
                       sites);
    });
  } else if (arguments.format() == "sarif") {
    if (sites != nullptr) warnings.push_back(describe_sites(*sites));
    write_sarif(output, verdicts, warnings);
  } else if (arguments.format() == "gcc") {
    write_like_compiler(output, verdicts);
    if (sites != nullptr) std::fprintf(stderr, "%s\n", describe_sites(*sites).c_str());
  } else {
    Terminal terminal(output);
    print_verdicts(terminal, verdicts, arguments.has("all"), sites);
  }
}

int run_check(const Arguments& arguments) {
  if (arguments.operands.empty() &&
      arguments.options.size() == arguments.options.count("format") + arguments.options.count("output")) {
    fail(
        "there is nothing to check; give a file or numbers, as in `launchcheck check --gpu T4 --regs 72 --block "
        "32x32`");
  }
  Warnings warnings;
  std::optional<Project> project;
  Request request = request_from(arguments, warnings, &project);
  if (arguments.has("recompile")) recompile(request, arguments.value("python", "python3"), warnings);
  if (arguments.has("python") && !arguments.has("recompile")) fail("--python needs --recompile");
  SiteCount count;
  const SiteCount* sites = project && project->has_launches ? &count : nullptr;
  const Scenarios scenarios =
      sites != nullptr ? scenarios_of(*project, request, count, warnings) : scenarios_of(request, warnings);
  const Asker* asker = asker_from(arguments);
  show_warnings(warnings);
  Output output = open_report(arguments);
  Verdicts verdicts;
  const VerdictSource judge = [&](const Verdicts::Visit& visit) {
    verdicts = Verdicts(
        scenarios, [asker](std::vector<Verdict>& some) { address_all(some, asker); }, visit);
  };
  if (arguments.format() == "json") {
    write_check_json(output, judge, request.inputs, warnings, sites);
  } else if (arguments.format() == "csv") {
    write_verdicts_csv(output, judge, sites != nullptr);
  } else {
    judge({});
    write_summary(output, arguments, request, verdicts, sites, warnings);
  }
  output.finish();
  const Standing standing = standing_of(request, verdicts);
  if (!fails_strictly(arguments, verdicts, !warnings.empty())) return exit_status(standing);
  if (standing != Standing::kFails) std::fputs("error: --strict fails a warning or an unknown verdict\n", stderr);
  return kExitLaunchFails;
}

}  // namespace

Command check_command() {
  return {
      "check",
      "Will these launches succeed on these GPUs? If not, why, and what fixes it",
      {"INPUT", kInputHelp},
      launch_options() +
          std::vector<Option>{all_option(),
                              strict_option(),
                              asker_option(),
                              {"recompile", "", "Run Triton to compile a cache's entries for the other GPUs", "Triton"},
                              {"python", "PATH", "The interpreter that has that Triton (default: python3)", "Triton"}},
      {"text", "json", "csv", "sarif", "html", "gcc"},
      {R"(check build/app --gpu "RTX 2080" --gpu "Jetson TX2" --kernel blur --block 32x32)", "check app.cu --gpu T4",
       "check --compile-commands build --format gcc", "check build/app --gpu all",
       "check --gpu T4 --regs 72 --block 32x32", "check build.log --gpu 4090 --launches launches.csv",
       R"(check --gpu 5090 --compiled-for "sm_80 sm_90" --toolkit 12.4 --driver 570.124)"},
      run_check};
}

}  // namespace launchcheck
