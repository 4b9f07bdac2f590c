#pragma once

#include "doctor/examination.hpp"

namespace launchcheck {

/// Puts the cures that change packages in front of those that each finding has.
void add_cures(Examination& exam);

/// For libraries, or a compiler, that are not installed.
std::vector<Fix> library_cures(const Examination& exam, const std::set<std::string>& files);
/// For a compiler of `cuda` that is older than the GPU.
std::vector<Fix> compiler_cures(const Examination& exam, const RuntimeCompiler& compiler, const Version& cuda);
/// For another package that is too new for the examined one.
Fix older_release_cure(const Examination& exam, const Package& other, const Version& below);

}  // namespace launchcheck
