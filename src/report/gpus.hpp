#pragma once

#include <vector>

#include "hardware/gpu.hpp"
#include "report/terminal.hpp"

namespace launchcheck {

void print_catalogue(Terminal& terminal);
void print_gpu_limits(Terminal& terminal, const std::vector<GpuHandle>& gpus);
void write_gpus_json(Output& output, const std::vector<GpuHandle>& gpus);
void write_gpus_csv(Output& output, const std::vector<GpuHandle>& gpus);

}  // namespace launchcheck
