// An installation as a command, in the notation of the tool that owns the environment.

#include "advice/sentences.hpp"
#include "base/text.hpp"

namespace launchcheck {
namespace {

std::string shell_list(const std::vector<std::string>& items) {
  std::string text;
  for (const std::string& item : items) text += " " + shell_word(item);
  return text;
}

std::string option_with(const std::string& option, const std::string& value) {
  return value.empty() ? "" : " " + option + " " + shell_word(value);
}

std::string installer_call(const Destination& into, const std::string& verb) {
  if (into.installer == Installer::kConda) return into.conda + " " + verb + option_with("--prefix", into.place);
  if (into.installer == Installer::kUv) return "uv pip " + verb + option_with("--python", into.place);
  return (into.place.empty() ? "" : shell_word(into.place) + " -m ") + "pip " + verb;
}

std::string installer_command(const Installation& installation) {
  const Destination& into = installation.into;
  std::string command = installer_call(into, "install");
  if (into.installer == Installer::kConda)
    return command + option_with("-c", installation.index) + (installation.replaces ? " --force-reinstall" : "") +
           shell_list(installation.requirements);
  const bool is_uv = into.installer == Installer::kUv;
  if (installation.upgrades) command += " --upgrade";
  if (installation.replaces) command += is_uv ? " --reinstall" : " --force-reinstall";
  if (!installation.build_variables.empty()) {
    std::string settings;
    for (const std::string& variable : installation.build_variables)
      settings += into.is_windows ? "set \"" + variable + "\" && " : variable + " ";
    // A cached wheel would be the old build again.
    command = settings + command + " --no-deps --no-build-isolation --no-cache-dir" +
              (installation.is_editable ? " -e" : " --no-binary " + shell_word(installation.package));
  } else if (installation.replaces && installation.index.empty()) {
    command += " --no-deps";
  }
  command += shell_list(installation.requirements) + option_with("--index-url", installation.index);
  if (installation.removals.empty()) return command;
  return installer_call(into, "uninstall") + (is_uv ? "" : " -y") + shell_list(installation.removals) + " && " +
         command;
}

std::string project_command(const Installation& installation) {
  const Destination& into = installation.into;
  const auto call = [&](const std::string& verb) {
    if (into.tool == ProjectTool::kUv) return "uv " + verb + option_with("--project", into.project);
    if (into.tool == ProjectTool::kPoetry) return "poetry" + option_with("-C", into.project) + " " + verb;
    if (into.tool == ProjectTool::kPdm) return "pdm " + verb + option_with("-p", into.project);
    return "pixi " + verb + option_with("-m", into.project) + (into.installer == Installer::kConda ? "" : " --pypi");
  };
  std::vector<std::string> steps;
  if (!installation.removals.empty()) steps.push_back(call("remove") + shell_list(installation.removals));
  std::string add = call("add") + shell_list(installation.requirements);
  const std::string build = installation.index.substr(installation.index.rfind('/') + 1);
  const std::string source = installation.package + "-" + build;
  if (installation.upgrades) {
    add = call(into.tool == ProjectTool::kUv ? "sync" : "update") +
          (into.tool == ProjectTool::kUv ? " --upgrade-package" : "") + shell_list(installation.requirements);
    if (into.tool == ProjectTool::kPixi)
      add = "pixi upgrade" + option_with("-m", into.project) + shell_list(installation.requirements);
  } else if (into.installer == Installer::kConda) {
    // pixi takes a machine to have no GPU until the manifest says otherwise.
    if (installation.cuda)
      steps.push_back("pixi workspace" + option_with("-m", into.project) + " system-requirements add cuda " +
                      std::to_string(installation.cuda->major_part()));
  } else if (installation.index.empty()) {
    // The project's own indexes will do.
  } else if (into.tool == ProjectTool::kUv) {
    add += option_with("--index", source + "=" + installation.index);
  } else if (into.tool == ProjectTool::kPoetry) {
    steps.push_back(call("source add") + " --priority explicit" + shell_list({source, installation.index}));
    add += option_with("--source", source);
  } else {
    return {};  // PDM and pixi tie a package to an index only in the manifest
  }
  steps.push_back(add);
  return join(steps, " && ");
}

}  // namespace

std::string command_for(const Installation& installation) {
  if (installation.requirements.empty() || installation.into.tool == ProjectTool::kUvCache) return {};
  // A project's tool keeps what has the locked version, however it was built.
  const bool keeps_release = installation.replaces && installation.index.empty();
  if (keeps_release && installation.into.tool == ProjectTool::kPixi && installation.build_variables.empty())
    return "pixi reinstall" + option_with("-m", installation.into.project) + " " + shell_word(installation.package);
  const bool is_bare = installation.into.tool == ProjectTool::kNone || keeps_release;
  return is_bare ? installer_command(installation) : project_command(installation);
}

}  // namespace launchcheck
