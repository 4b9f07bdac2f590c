#pragma once

#include <optional>
#include <string>
#include <vector>

#include "base/version.hpp"

namespace launchcheck {

enum class Installer : char { kPip, kUv, kConda };

/// A tool that puts an environment back as its lock file has it, and so undoes a bare install.
enum class ProjectTool : char {
  kNone,
  kUv,
  kPoetry,
  kPdm,
  kPixi,
  kUvCache,  ///< an environment that uv made for `uv run --with`, uvx or a script
};

/// The Python environment that packages go into.
struct Destination {
  Installer installer = Installer::kPip;
  std::string place;  ///< the interpreter, or for conda the prefix; empty if that is the active one
  ProjectTool tool = ProjectTool::kNone;
  std::string project;  ///< its folder; empty if that is the current one, or not known
  std::optional<Version> python;
  bool is_windows = false;
  std::string conda = "conda";  ///< or mamba, or micromamba: a machine often has only the one that made the prefix
};

/// A change to the packages of a Python environment.
struct Installation {
  std::string package;  ///< the one that the fix is about
  std::string release;  ///< empty where the installed one stays, or the installer chooses
  std::optional<Version> cuda;

  std::vector<std::string> requirements;  ///< in the installer's notation
  std::vector<std::string> removals;      ///< what has to go first
  std::string index;                      ///< or channel
  bool replaces = false;                  ///< even if the installer takes a requirement for met
  bool upgrades = false;
  std::vector<std::string> build_variables;  ///< each as NAME=value, if it is built from source
  bool is_editable = false;
  Destination into;
};

}  // namespace launchcheck
