#include <set>

#include "base/csv.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "hardware/gpu_memory.hpp"
#include "hardware/releases.hpp"
#include "report/commands.hpp"
#include "report/json_writer.hpp"

namespace launchcheck {
namespace {

struct Limit {
  std::string_view field;
  std::string_view label;
  std::int64_t Architecture::*member;
};

constexpr Limit kLimits[] = {
    {"max_threads_per_block", "threads per block", &Architecture::max_threads_per_block},
    {"max_warps_per_sm", "warps per SM", &Architecture::max_warps_per_sm},
    {"max_blocks_per_sm", "blocks per SM", &Architecture::max_blocks_per_sm},
    {"regs_per_thread", "registers per thread", &Architecture::regs_per_thread},
    {"regs_per_block", "registers per block", &Architecture::regs_per_block},
    {"regs_per_sm", "registers per SM", &Architecture::regs_per_sm},
    {"smem_per_block", "shared bytes per block", &Architecture::smem_per_block},
    {"smem_per_block_optin", "  with an opt-in", &Architecture::smem_per_block_optin},
    {"smem_per_sm", "shared bytes per SM", &Architecture::smem_per_sm},
    {"local_per_thread", "stack bytes per thread", &Architecture::local_per_thread},
    {"param_bytes", "parameter bytes", &Architecture::param_bytes},
    {"large_param_bytes", "  from CUDA 12.1", &Architecture::large_param_bytes},
    {"cluster_portable", "blocks per cluster", &Architecture::cluster_portable},
};

std::string extent(const std::array<std::int64_t, 3>& axes) { return formatted("{}x{}x{}", axes[0], axes[1], axes[2]); }

/// The distinct values that the GPU's sizes have.
std::vector<std::int64_t> values_of(const Gpu& gpu, std::optional<std::int64_t> GpuSize::*member,
                                    std::int64_t unit = 1) {
  std::set<std::int64_t> values;
  for (const GpuSize& size : gpu.sizes) {
    if (size.*member) values.insert(*(size.*member) / unit);
  }
  return {values.begin(), values.end()};
}

std::string alternatives(const std::vector<std::int64_t>& values) {
  std::vector<std::string> texts;
  texts.reserve(values.size());
  for (const auto value : values) texts.push_back(std::to_string(value));
  return join(texts, " or ");
}

std::string sm_counts(const Gpu& gpu) { return alternatives(values_of(gpu, &GpuSize::sm_count)); }
std::string memory_sizes(const Gpu& gpu) { return alternatives(values_of(gpu, &GpuSize::memory_bytes, 1 << 20)); }

std::string version_span(const std::optional<Version>& first, const std::optional<Version>& last) {
  return (first ? first->text() : "any") + (last ? " to " + last->text() : " and later");
}

}  // namespace

void print_catalogue(Terminal& terminal) {
  std::vector<Spans> rows;
  for (const GpuHandle& gpu : catalogue_gpus()) {
    rows.push_back(
        {gpu->name, gpu->arch.capability.name(), std::string(gpu->arch.family), sm_counts(*gpu), memory_sizes(*gpu)});
  }
  terminal.table({"GPU", "arch", "family", "SMs", "MiB"}, rows, "lll");
  terminal.gap();
  std::vector<std::string> capabilities;
  for (const auto& arch : architectures()) capabilities.push_back(arch.capability.dotted());
  terminal.line({"Compute capabilities: " + join(capabilities, " ")});
  terminal.line({"`launchcheck gpus NAME` shows the limits of a GPU or capability."});
}

void print_gpu_limits(Terminal& terminal, const std::vector<GpuHandle>& gpus) {
  for (const GpuHandle& gpu : gpus) {
    const Architecture& arch = gpu->arch;
    const auto row = [&](std::string_view label, const std::string& value) {
      if (!value.empty()) terminal.line({formatted("  {:<24}{}", label, value)});
    };
    terminal.gap();
    terminal.line({{gpu->label(), Tone::kStrong},
                   formatted(": {}, compute capability {}", arch.family, arch.capability.dotted())});
    if (gpu->sizes.empty()) row("such as", std::string(example_gpus(arch.capability)));
    row("SMs", sm_counts(*gpu));
    row("memory in MiB", memory_sizes(*gpu));
    if (gpu->sizes.size() == 1) {
      const GpuMemory memory = memory_of(*gpu);
      row("CUDA's total in MiB", formatted("{}{}", memory.spare > 0 ? "at least " : "", memory.total >> 20));
    }
    row("grid", extent(arch.max_grid));
    row("block", extent(arch.max_block));
    for (const Limit& limit : kLimits)
      row(limit.label, arch.*limit.member > 0 ? std::to_string(arch.*limit.member) : "");
    row("cooperative launch", arch.cooperative_launch ? "yes" : "no");
    row("toolkits", version_span(arch.first_toolkit, arch.last_toolkit));
    if (!arch.tegra) row("drivers", version_span(oldest_driver_for_cuda(arch.first_toolkit), arch.last_driver));
  }
}

void write_gpus_json(Output& output, const std::vector<GpuHandle>& gpus) {
  JsonWriter json;
  json.open_document().key("gpus").open_array();
  for (const GpuHandle& gpu : gpus) {
    const Architecture& arch = gpu->arch;
    json.new_line().open_object().field("name", gpu->name).field("arch", arch.capability);
    json.field("compute_capability", arch.capability.dotted()).field("family", arch.family);
    json.field("sm_counts", values_of(*gpu, &GpuSize::sm_count))
        .field("memory_mib", values_of(*gpu, &GpuSize::memory_bytes, 1 << 20));
    json.field("max_grid", extent(arch.max_grid)).field("max_block", extent(arch.max_block));
    for (const Limit& limit : kLimits) json.field(limit.field, arch.*limit.member);
    json.field("cooperative_launch", arch.cooperative_launch).field("first_toolkit", arch.first_toolkit);
    json.field("last_toolkit", arch.last_toolkit).field("last_driver", arch.last_driver).close_object();
  }
  output.write(json.close_array().close_document().take());
}

void write_gpus_csv(Output& output, const std::vector<GpuHandle>& gpus) {
  std::vector<std::string> cells{"name", "arch", "family", "sm_count", "memory_mib"};
  for (const Limit& limit : kLimits) cells.emplace_back(limit.field);
  output.write(csv_line(cells));
  for (const GpuHandle& gpu : gpus) {
    cells = {gpu->name, gpu->arch.capability.name(), std::string(gpu->arch.family), sm_counts(*gpu),
             memory_sizes(*gpu)};
    for (const Limit& limit : kLimits) cells.push_back(std::to_string(gpu->arch.*limit.member));
    output.write(csv_line(cells));
  }
}

}  // namespace launchcheck
