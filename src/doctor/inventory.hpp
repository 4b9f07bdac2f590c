#pragma once

#include <deque>

#include "compat/code_survey.hpp"
#include "compat/host_cpu.hpp"
#include "packages/builds.hpp"

namespace launchcheck {

struct PackageBinary {
  std::string path;
  std::uint64_t size = 0;
  std::string cpu;  ///< empty unless it is an ELF file for a host
  std::vector<std::string> needed;
  std::vector<std::string> run_paths;
  bool has_runpath = false;  ///< they are from DT_RUNPATH, and not the older DT_RPATH
  Input code;
};

/// One distribution, or several that the table makes one, as jax and its plugins.
struct Package {
  std::string name;
  std::string version;
  Destination into;
  PackageFacts facts;  ///< blank if the table has none
  std::vector<const Distribution*> members;
  std::vector<const PackageBinary*> binaries;  ///< those that use CUDA, and that a program may load
  std::vector<HostFile> host_files;
  std::vector<SetAside> set_aside;
  std::optional<Version> cuda;  ///< may hold only the major version
  /// Set for one of NVIDIA's, which matters only to the packages that load it.
  const CudaLibrary* library = nullptr;
  std::vector<std::string> run_paths;  ///< of all its files
  bool preloads = false;               ///< its Python code loads NVIDIA's libraries from their packages
  bool is_cpu_only = false;
  std::vector<std::string> damage;  ///< each as "file: cause"

  std::optional<Version> release() const { return release_in(version); }
  bool is_conda() const { return into.installer == Installer::kConda; }
};

/// What a package's own files tell of it.
Package package_of(std::vector<const Distribution*> members, const std::map<std::string, PackageBinary>& binaries,
                   const FileTree& tree);

/// True for the libraries of PyTorch that only a CUDA build has.
bool is_torch_cuda_library(std::string_view name);

/// A library or program that was found.
struct Located {
  std::string path;
  const Package* owner = nullptr;  ///< null if it is the system's
};

struct Loaded {
  Located file;
  const Package* passed_over = nullptr;  ///< LD_LIBRARY_PATH comes before the copy of this one
  bool is_out_of_reach = false;          ///< it is there, but nothing is known to lead the loader to it
};

/// Finds libraries as the environment's programs would. Names may be patterns.
class Loader {
 public:
  explicit Loader(const Environment& environment);
  void add(const std::string& path, const Package& owner);

  /// `needer` is null for a library that the package opens by name.
  std::optional<Loaded> load(const std::string& pattern, const Package& package, const PackageBinary* needer) const;
  std::vector<Located> in_packages(const std::string& pattern) const;
  /// The system's first, with CUDA's own folders, which only run-time compilers are sought in.
  std::optional<Located> in_toolkit(const std::string& pattern) const;

 private:
  std::optional<Located> first_in(const std::vector<std::string>& folders, const std::string& pattern) const;
  std::optional<Located> elsewhere_in_image(const std::string& pattern) const;

  const Environment& environment_;
  std::multimap<std::string, Located> by_file_name_;
  std::vector<std::string> library_path_;
  std::vector<std::string> system_folders_;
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
  const std::vector<Distribution>& distributions() const { return distributions_; }
  const Loader& loader() const { return loader_; }
  /// That of the interpreter; empty if that is not known.
  const std::string& host_cpu() const { return host_cpu_; }

 private:
  void read_binaries();
  void gather_packages();

  Environment environment_;
  std::vector<Distribution> distributions_;
  std::map<std::string, PackageBinary> binaries_;
  std::deque<Package> packages_;
  std::vector<const Package*> gpu_packages_;
  Loader loader_;
  std::string host_cpu_;
};

}  // namespace launchcheck
