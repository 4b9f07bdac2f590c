#pragma once

#include <deque>

#include "compat/code_survey.hpp"
#include "compat/host_cpu.hpp"
#include "packages/builds.hpp"
#include "packages/distributions.hpp"
#include "packages/tables.hpp"

namespace launchcheck {

struct PackageBinary {
  std::string path;
  std::uint64_t size = 0;
  std::string cpu;  ///< empty unless it is an ELF file for a host
  std::vector<std::string> needed;
  std::vector<std::string> run_paths;
  Input code;
};

/// One distribution, or several that the table makes one, as jax and its plugins.
struct Package {
  std::string name;
  std::string version;
  Installer installer = Installer::kPip;
  PackageFacts facts;  ///< blank if the table has none
  std::vector<const Distribution*> members;
  std::vector<const PackageBinary*> binaries;  ///< those that use CUDA, and that a program may load
  std::vector<HostFile> host_files;
  std::vector<SetAside> set_aside;
  std::optional<Version> cuda;  ///< may hold only the major version
  bool is_library = false;      ///< one of NVIDIA's, which matters only to the packages that load it
  bool is_cpu_only = false;
  bool is_damaged = false;

  std::optional<Version> release() const { return release_in(version); }
  bool is_for_windows() const;
};

/// A library or program that was found.
struct Located {
  std::string path;
  const Package* owner = nullptr;  ///< null if it is the system's
};

/// The GPU packages of one environment, and where their libraries are.
class Inventory {
 public:
  explicit Inventory(Environment environment);
  Inventory(const Inventory&) = delete;
  Inventory& operator=(const Inventory&) = delete;

  const Environment& environment() const { return environment_; }
  /// Those that have to do with CUDA, by name.
  const std::vector<const Package*>& gpu_packages() const { return gpu_packages_; }
  /// By its name in the table, or else its own; null if it is not installed.
  const Package* find(std::string_view name) const;

  /// False where a library that is not found may yet be there when the package runs.
  bool sees_all_libraries_of(const Package& package) const;
  std::vector<std::string> editable_installs() const;

  /// Each file whose name fits: those in the environment, else the system's first.
  std::vector<Located> locate(const std::string& pattern, const std::vector<std::string>& run_paths = {}) const;
  /// The system's first file of that name, with CUDA's own folders, which only run-time compilers are sought in.
  std::optional<Located> locate_in_toolkit(const std::string& pattern) const;
  /// That of the interpreter; empty if that is not known.
  const std::string& host_cpu() const { return host_cpu_; }

 private:
  void read_binaries();
  void gather_packages();
  std::optional<Located> first_in(const std::vector<std::string>& folders, const std::string& pattern) const;

  Environment environment_;
  std::vector<Distribution> distributions_;
  std::map<std::string, PackageBinary> binaries_;
  std::deque<Package> packages_;
  std::vector<const Package*> gpu_packages_;
  std::multimap<std::string, Located> by_file_name_;
  std::vector<std::string> system_folders_;
  std::string host_cpu_;
};

}  // namespace launchcheck
