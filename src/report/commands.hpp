#pragma once

// What each command prints, but for `check`, `list` and those that run a program. Each has a source file of its name.

#include <vector>

#include "base/output.hpp"
#include "check/occupancy_study.hpp"
#include "compat/compat.hpp"
#include "doctor/doctor.hpp"
#include "explain/explain.hpp"
#include "hardware/gpu.hpp"
#include "registers/diff.hpp"
#include "registers/fit.hpp"
#include "registers/pressure_study.hpp"
#include "report/json_writer.hpp"
#include "report/terminal.hpp"

namespace launchcheck {

void print_compatibility(Terminal& terminal, const Compatibility& result);
void write_compatibility_json(Output& output, const Compatibility& result, const Warnings& warnings);
void write_compatibility_page(Output& output, const Compatibility& result, const Warnings& warnings);
void write_compatibility_csv(Output& output, const Compatibility& result);

/// "a.so and b.so (test data); 12 modules of c.so (written for other GPUs)"; empty if there are none.
std::string describe_set_aside(const std::vector<SetAside>& set_aside);
void write_set_aside(JsonWriter& json, const std::vector<SetAside>& set_aside);

void print_diagnosis(Terminal& terminal, const Diagnosis& diagnosis);
void write_diagnosis_json(Output& output, const Diagnosis& diagnosis, const Warnings& warnings);

void print_explanation(Output& output, const PasteExplanation& explanation);
void write_explanation_json(Output& output, const PasteExplanation& explanation);

void print_rule_page(Output& output, std::string_view rule);
void write_rule_page_json(Output& output, std::string_view rule);

void print_catalogue(Terminal& terminal);
void print_gpu_limits(Terminal& terminal, const std::vector<GpuHandle>& gpus);
void write_gpus_json(Output& output, const std::vector<GpuHandle>& gpus);
void write_gpus_csv(Output& output, const std::vector<GpuHandle>& gpus);

inline constexpr std::size_t kMostCharted = 3;

/// A few studies in full, with charts; many as a table, lowest first.
void print_occupancy(Terminal& terminal, const std::vector<OccupancyStudy>& studies, bool everything);
void write_occupancy_json(Output& output, const std::vector<OccupancyStudy>& studies, const Warnings& warnings);
void write_occupancy_csv(Output& output, const std::vector<OccupancyStudy>& studies);

/// `patch_file` is where the patch was written; empty if it was not.
void print_fit(Terminal& terminal, const Fit& fit, const std::string& patch_file);
void write_fit_json(Output& output, const Fit& fit, const Warnings& warnings);

void print_diff(Terminal& terminal, const BuildDiff& diff, bool everything);
void write_diff_markdown(Output& output, const BuildDiff& diff, const Warnings& warnings, bool everything);
void write_diff_page(Output& output, const BuildDiff& diff, const Warnings& warnings);
void write_diff_json(Output& output, const BuildDiff& diff, const Warnings& warnings);

/// Of many inlined lines, shows only those that bear on the peak or spill, unless `all`.
void print_pressure(Terminal& terminal, const std::vector<PressureStudy>& studies, bool all);
void write_pressure_json(Output& output, const std::vector<PressureStudy>& studies, const Warnings& warnings);

}  // namespace launchcheck
