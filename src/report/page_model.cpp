#include <algorithm>
#include <map>

#include "base/format.hpp"
#include "model/occupancy.hpp"
#include "model/situation.hpp"
#include "report/json_writer.hpp"
#include "report/kernel_names.hpp"
#include "report/page.hpp"

namespace launchcheck {
namespace {

constexpr std::size_t kPageNameWidth = 80;
constexpr std::int64_t kPageMostBarriers = 16;

/// Pairs of the last value of a run and the blocks that `resource` allows in it, null for any number.
std::string page_steps(const Architecture& arch, BlockDemand demand, std::string_view resource,
                       std::int64_t BlockDemand::*member, const std::vector<std::int64_t>& values) {
  std::vector<std::optional<std::int64_t>> steps;
  for (const auto value : values) {
    demand.*member = value;
    const auto limits = occupancy_of(arch, demand).limits;
    const auto limit = std::ranges::find(limits, resource, &ResourceLimit::resource)->blocks;
    const auto blocks = limit == kNoLimit ? std::nullopt : std::optional(limit);
    if (!steps.empty() && steps.back() == blocks) steps.resize(steps.size() - 2);
    steps.insert(steps.end(), {value, blocks});
  }
  return JsonWriter().value(steps).take();
}

/// From `first` in strides, and then `last`.
std::vector<std::int64_t> page_sweep(std::int64_t first, std::int64_t last, std::int64_t stride = 1) {
  std::vector<std::int64_t> values;
  values.reserve(static_cast<std::size_t>(last / stride + 2));
  for (auto value = first; value < last; value += stride) values.push_back(value);
  values.push_back(last);
  return values;
}

/// The model's answers for every input of the calculator. Equal tables are written once.
class CalculatorTables {
 public:
  /// The place of a GPU in the calculator's list.
  std::size_t place_of(const Gpu& gpu, std::optional<std::int64_t> carveout) {
    std::string label = gpu.label();
    if (carveout) label += formatted(", carveout {}%", *carveout);
    const auto [place, is_new] = places_.try_emplace(label, places_.size());
    if (is_new) add_gpu(gpu, label, carveout);
    return place->second;
  }

  void write(JsonWriter& json) {
    json.key("gpus").open_array().literal(gpus_.take()).close_array();
    json.key("tables").open_array().literal(tables_.take()).close_array();
  }

 private:
  std::size_t shared(const std::string& table) {
    const auto [place, is_new] = table_places_.try_emplace(table, table_places_.size());
    if (is_new) tables_.literal(table);
    return place->second;
  }

  void add_gpu(const Gpu& gpu, const std::string& label, std::optional<std::int64_t> carveout) {
    const Architecture& arch = gpu.arch;
    const BlockDemand base{.threads = 1, .carveout = carveout};
    const auto blocks = page_sweep(kWarpSize, arch.max_threads_per_block, kWarpSize);
    const auto regs = page_sweep(0, arch.regs_per_thread);
    const auto first_smem = round_up(arch.smem_reserved_per_block, arch.smem_alloc_unit) - arch.smem_reserved_per_block;
    const auto smem = page_sweep(first_smem, arch.smem_per_block_optin, arch.smem_alloc_unit);
    const auto barriers = page_sweep(0, kPageMostBarriers);
    JsonWriter by_warps;
    by_warps.open_array();
    for (const auto threads : blocks)
      by_warps.literal(page_steps(arch, {.threads = threads}, "registers", &BlockDemand::regs, regs));

    gpus_.open_object().field("label", label).field("warp", kWarpSize).field("max_warps", arch.max_warps_per_sm);
    gpus_.field("examples", gpu.sizes.empty() ? example_gpus(arch.capability) : "");
    gpus_.field("max_blocks", arch.max_blocks_per_sm).field("smem_without_opt_in", arch.smem_per_block);
    gpus_.key("most").open_object().field("block", blocks.back()).field("regs", regs.back());
    gpus_.field("smem", smem.back()).field("barriers", barriers.back()).close_object();
    gpus_.field("block", shared(page_steps(arch, base, "warps", &BlockDemand::threads, blocks)));
    gpus_.field("regs", shared(by_warps.close_array().take()));
    gpus_.field("smem", shared(page_steps(arch, base, "shared memory", &BlockDemand::smem, smem)));
    gpus_.field("barriers", shared(page_steps(arch, base, "barriers", &BlockDemand::barriers, barriers)));
    gpus_.close_object();
  }

  std::map<std::string, std::size_t> places_;
  std::map<std::string, std::size_t> table_places_;
  JsonWriter gpus_;
  JsonWriter tables_;
};

}  // namespace

std::string page_model(std::string_view command, const std::vector<Verdict>& verdicts,
                       const std::vector<std::string>& left_out) {
  CalculatorTables tables;
  JsonWriter json;
  json.open_document().field("command", command).field("left_out", left_out).key("names").open_array();
  KernelNames names;
  names.introduce(verdicts);
  for (const Verdict& verdict : verdicts) json.value(names.shown(verdict.kernel, kPageNameWidth));
  json.close_array().key("starts").open_array();
  for (const Verdict& verdict : verdicts) {
    if (!verdict.max_block || !verdict.resources.regs) {
      json.value(std::nullopt);
      continue;
    }
    const BlockDemand demand = Situation(verdict.scenario).demand();
    json.open_array().value(tables.place_of(*verdict.scenario.gpu, demand.carveout));
    json.value(verdict.scenario.launch.block ? demand.threads : *verdict.max_block);
    json.value(*verdict.resources.regs).value(demand.smem).value(demand.barriers).close_array();
  }
  for (const GpuHandle& gpu : generic_gpus()) tables.place_of(*gpu, std::nullopt);
  tables.write(json.close_array());
  return json.close_document().take();
}

}  // namespace launchcheck
