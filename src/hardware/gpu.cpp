#include "hardware/gpu.hpp"

#include <algorithm>

#include "base/error.hpp"
#include "base/text.hpp"
#include "hardware/gpu_search.hpp"
#include "hardware/table.hpp"

namespace launchcheck {
namespace {

GpuHandle gpu_from(const GpuMatch& match) {
  Gpu gpu{match.name, *find_architecture(match.models.front()->capability), {}};
  for (const GpuModel* model : match.models) {
    GpuSize size{model->sm_count, std::nullopt};
    if (model->memory_mib) size.memory_bytes = *model->memory_mib << 20;
    if (std::ranges::find(gpu.sizes, size) == gpu.sizes.end()) gpu.sizes.push_back(size);
  }
  return std::make_shared<Gpu>(std::move(gpu));
}

}  // namespace

std::string Gpu::label() const {
  const std::string capability = arch.capability.name();
  return name == capability ? name : formatted("{} ({})", name, capability);
}

const std::vector<GpuHandle>& generic_gpus() {
  static const auto all = [] {
    std::vector<GpuHandle> gpus;
    for (const auto& arch : architectures()) gpus.push_back(std::make_shared<Gpu>(Gpu{arch.capability.name(), arch}));
    return gpus;
  }();
  return all;
}

GpuHandle generic_gpu(Capability capability) {
  const Architecture* arch = find_architecture(capability);
  return arch == nullptr ? nullptr : generic_gpus()[static_cast<std::size_t>(arch - architectures().data())];
}

std::vector<GpuHandle> resolve_gpus(std::string_view typed) {
  if (lower(trim(typed)) == "all") return generic_gpus();
  if (const auto capability = Capability::parse(typed)) {
    if (auto gpu = generic_gpu(*capability)) return {gpu};
    fail("the limits of compute capability {} are not known; `launchcheck gpus` lists those that are",
         capability->dotted());
  }
  std::vector<GpuHandle> gpus;
  for (const auto& match : find_gpus(typed)) gpus.push_back(gpu_from(match));
  if (!gpus.empty()) return gpus;
  const auto nearest = nearest_gpu_names(typed);
  fail("no GPU is called `{}`{}; a compute capability such as sm_89 works too", typed,
       nearest.empty() ? "" : " (nearest: " + join(nearest, ", ") + ")");
}

std::string_view example_gpus(Capability capability) {
  static constexpr char kTable[] =
#include "embedded/examples.csv.inc"
      ;
  static const auto rows = read_table(kTable, [](const TableRow& row) {
    const auto names = words(row.text("gpus"), "|");
    return std::pair(row.capability("compute_capability"), join({names.begin(), names.end()}, ", "));
  });
  for (const auto& [known, names] : rows) {
    if (known == capability) return names;
  }
  return {};
}

}  // namespace launchcheck
