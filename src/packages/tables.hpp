#pragma once

// What is known of Python packages. CONTRIBUTING.md describes the tables.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/version.hpp"
#include "hardware/capability.hpp"

namespace launchcheck {

/// Best first, so that several stand as the greatest of theirs.
enum class PackageStatus : char { kOk, kJit, kUnknown, kPartial, kFails };

inline constexpr std::string_view kPackageStatusNames[] = {"ok", "jit", "unknown", "partial", "fails"};

constexpr std::string_view name_of(PackageStatus health) { return kPackageStatusNames[static_cast<int>(health)]; }

/// A row of data/packages.csv.
struct PackageFacts {
  std::string_view package;
  std::string_view distributions;
  std::string_view cpu_only_without;
  std::string_view cuda_stated_in;
  std::string_view cuda_key;
  std::string_view cuda_follows;
  std::string_view comes_with;
  std::string_view picks_among;
  std::string_view optional;
  std::string_view opens;
  std::optional<Capability> oldest_gpu;
  bool preloads = true;                    ///< it loads NVIDIA's libraries from their wheels by itself
  std::string_view preload_call;           ///< the call with which the user has it do that, if there is one
  std::optional<Version> same_cuda_until;  ///< its last release that needs PyTorch's minor CUDA too
};

/// A row of data/package_builds.csv.
struct PackageBuild {
  std::string_view package;
  bool is_conda = false;
  Version cuda;
  Version from;
  std::optional<Version> to;
  std::string_view skipped;    ///< releases in that range that have no such build
  std::string_view platforms;  ///< patterns for "linux-x86_64" and the like
  std::string_view targets;    ///< empty if they are all that its CUDA builds for
  std::string_view requirement;
  std::string_view index;
};

/// A row of data/package_pythons.csv: the releases for this Python, and for later ones up to the next row's.
struct PackagePython {
  std::string_view package;
  Version python;
  Version from;
  std::optional<Version> to;
};

/// A row of data/build_recipes.csv.
struct BuildRecipe {
  std::string_view package;
  std::string_view variables;
  std::optional<Capability> oldest_gpu;
};

/// A row of data/package_conflicts.csv.
struct PackageConflict {
  std::string_view package;
  Version from;
  Version to;
  std::string_view beside;
  Version beside_from;
  std::string_view effect;
};

/// A row of data/runtime_compilers.csv.
struct RuntimeCompiler {
  std::string_view package;
  std::optional<Version> from_release;
  std::optional<Capability> from_gpu;
  std::string_view name;
  std::string_view file;
  PackageStatus if_missing = PackageStatus::kOk;
  PackageStatus if_too_old = PackageStatus::kOk;
};

/// A row of data/cuda_libraries.csv.
struct CudaLibrary {
  static constexpr int kFirstMajor = 11;
  std::string_view stem;
  std::vector<std::string_view> numbers;  ///< those of its soname, for each major version of CUDA
  std::vector<std::string_view> dlls;     ///< likewise, in lower case and without ".dll"
  std::string_view pip_12, pip_13, conda;
  std::optional<Version>
      dropped_in;  ///< the release that dropped the GPUs before `oldest_gpu`, though its CUDA has them
  std::optional<Capability> oldest_gpu;

  /// "libcufft.so.11" for CUDA 12; empty for a major version that the table lacks.
  std::string soname(int major, bool for_windows = false) const;
  /// The major version of CUDA, where the soname belongs to just one.
  std::optional<int> major_of(std::string_view soname) const;
  std::string distribution(int major, bool for_conda) const;
  /// As cuDNN and TensorRT, whose sonames hold their own major version under any CUDA.
  bool has_own_releases() const { return contains(pip_13, "-cu13"); }
  bool has_dropped(Capability gpu) const { return gpu < oldest_gpu; }
  /// The requirement that keeps those GPUs.
  std::string before_dropping(int major, bool for_conda) const {
    return distribution(major, for_conda) + "<" + dropped_in.value().text();
  }
};

/// Null for a distribution that no row names.
const PackageFacts* facts_of(std::string_view distribution);
const std::vector<PackageBuild>& package_builds();
const std::vector<PackagePython>& package_pythons();
const BuildRecipe& build_recipe_of(std::string_view distribution);
const std::vector<PackageConflict>& package_conflicts();
const std::vector<RuntimeCompiler>& runtime_compilers();
/// By a file's name, a DLL's in lower case, or a stem; null for any other library.
const CudaLibrary* find_cuda_library(std::string_view file);
/// Null for a distribution that holds none of them.
const CudaLibrary* library_in_distribution(std::string_view name);

}  // namespace launchcheck
