#pragma once

// The checks that one package goes through.

#include <set>

#include "doctor/doctor.hpp"
#include "doctor/inventory.hpp"

namespace launchcheck {

/// The machine that an environment is to work on.
struct TargetMachine {
  const Inventory& inventory;
  GpuHandle gpu;
  std::optional<Version> driver;
  std::string_view host_cpu;  ///< empty where any will do
};

struct PackageCheck {
  const TargetMachine& on;
  const Package& package;
  std::vector<const PackageBinary*> binaries;  ///< those that the package would load here
  PackageReport report;
  std::set<const Package*> loads;  ///< NVIDIA's libraries that it cannot do without
};

// device_code.cpp
void check_device_code(PackageCheck& checked, Warnings& warnings);
/// Whether the driver knows the GPU and takes what that CUDA makes. `subject` is where that CUDA is, if not the
/// package.
void check_driver(PackageCheck& checked, const Version& cuda, const std::string& subject = "");

// libraries.cpp
void check_libraries(PackageCheck& checked);
bool links_torch(const PackageCheck& checked);

// compilers.cpp
void check_compilers(PackageCheck& checked);

// container.cpp
/// NVIDIA's images bring a newer driver library, which the container runtime uses on data-centre GPUs.
std::optional<Version> driver_in_image(const Environment& environment);
/// An entry for the image itself, if the container runtime refuses to start it.
std::optional<PackageReport> check_container(const Environment& environment, const Gpu& gpu,
                                             const std::optional<Version>& driver);

// fixes.cpp
/// Puts the fixes that change packages in front of those that each finding has.
void add_fixes(PackageCheck& checked);
/// For libraries, or a compiler, that are not installed.
std::vector<Fix> library_fixes(const PackageCheck& checked, const std::set<std::string>& files);
/// For a compiler of `cuda` that is older than the GPU.
std::vector<Fix> compiler_fixes(const PackageCheck& checked, const RuntimeCompiler& compiler, const Version& cuda);
Fix older_release_fix(const Package& package, const Version& below);
Fix reinstall_fix(const Package& package);

}  // namespace launchcheck
