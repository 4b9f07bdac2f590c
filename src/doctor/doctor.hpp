#pragma once

#include "check/triage.hpp"
#include "compat/code_survey.hpp"
#include "packages/tables.hpp"

namespace launchcheck {

struct DoctorQuery {
  std::vector<std::string> paths;  ///< none for the active environment
  std::vector<GpuHandle> gpus;
  std::optional<Version> driver;
  std::string_view host_cpu;  ///< replaces the one that a product, or else the interpreter, implies
};

/// One package on one GPU.
struct PackageReport {
  std::string name;
  std::string version;
  std::optional<Version> cuda;
  bool is_library = false;  ///< one of NVIDIA's, which other packages load
  PackageStatus status = PackageStatus::kOk;
  std::vector<std::string> grounds;  ///< what an `ok` rests on: "machine code", "NVRTC 13.2"
  std::optional<Version> oldest_driver;
  std::vector<Finding> findings;  ///< errors first
  std::vector<SetAside> set_aside;
  std::vector<std::string> notes;

  /// A finding whose severity follows from `level`, which the status sinks to.
  Finding& add(PackageStatus level, Rule rule, std::string message);
  bool has_error(Rule rule) const;
};

/// One environment on one GPU.
struct EnvironmentReport {
  std::string environment;
  GpuHandle gpu;
  std::optional<Version> driver;
  std::vector<PackageReport> packages;
  std::vector<std::string> notes;
  Warnings damage;  ///< of the packages above
};

struct Diagnosis {
  std::vector<EnvironmentReport> environments;
  Standing standing = Standing::kPasses;
};

/// Runs none of the environment's code. Throws Error if there is no environment, or no GPU package in it.
Diagnosis diagnose(const DoctorQuery& query, Warnings& warnings);

}  // namespace launchcheck
