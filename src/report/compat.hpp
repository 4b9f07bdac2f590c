#pragma once

#include "analysis/compat.hpp"
#include "report/terminal.hpp"

namespace launchcheck {

void print_compatibility(Terminal& terminal, const Compatibility& result);
void write_compatibility_json(Output& output, const Compatibility& result, const Warnings& warnings);
void write_compatibility_csv(Output& output, const Compatibility& result);

/// What there is to say of one architecture beside its status.
std::string support_remark(const ArchSupport& support);

}  // namespace launchcheck
