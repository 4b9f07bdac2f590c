#include "hardware/gpu_memory.hpp"

#include <algorithm>
#include <map>

#include "base/glob.hpp"
#include "hardware/gpu_name.hpp"
#include "hardware/gpu_search.hpp"
#include "hardware/table.hpp"
#include "hardware/virtual_gpus.hpp"

namespace launchcheck {
namespace {

constexpr std::int64_t kMib = 1 << 20;

struct KnownMemory {
  std::string_view gpus;
  std::int64_t total = 0;
  std::int64_t context = 0;  ///< 0 if none was seen
  std::int64_t doubt = 0;
};

const KnownMemory* known_memory(const GpuModel& product) {
  static const auto rows = read_table(
#include "embedded/gpu_memory.csv.inc"
      , [](const TableRow& row) {
        return KnownMemory{row.text("gpus"), row.number("total_mib") * kMib, row.number("context_mib") * kMib,
                           row.number("doubt_mib") * kMib};
      });
  const auto found =
      std::ranges::find_if(rows, [&](const KnownMemory& row) { return any_glob_matches(row.gpus, product.name); });
  return found != rows.end() ? &*found : nullptr;
}

/// Less than any card of the kind is known to offer.
std::int64_t safe_total(const GpuModel& product, std::int64_t nominal_mib) {
  if (product.host_cpu == "aarch64" && product.segment != "datacenter")
    return nominal_mib * 80 / 100 * kMib;  // it shares its memory with the system
  if (product.segment != "datacenter") return std::max(nominal_mib * 97 / 100 - 256, nominal_mib / 2) * kMib;
  const bool has_hbm = product.capability.sm >= 60 && (product.chip.ends_with("100") || product.chip == "GB110");
  return nominal_mib * (has_hbm ? 975 : 900) / 1000 * kMib;  // other memory gives a part of itself to ECC
}

/// Fitted to the contexts of eight cards, and within 95 MiB of each.
constexpr std::int64_t kContextDoubt = 100 * kMib;
std::int64_t usual_context(const Architecture& arch, std::int64_t sm_count) {
  return 40 * kMib + sm_count * arch.max_threads_per_sm() * 2253;
}

/// A figure that the catalogue lacks is the least among the products of the same chip, or else of the same capability,
/// or else of any that came since Turing.
std::int64_t figure_or_least(const GpuModel& product, std::optional<std::int64_t> GpuModel::*figure) {
  if (product.*figure) return *(product.*figure);
  std::pair least(3, std::int64_t{0});
  for (const GpuModel& other : catalogue()) {
    const int distance = other.chip == product.chip && other.segment == product.segment ? 0
                         : other.capability == product.capability                       ? 1
                         : other.capability.sm >= 75                                    ? 2
                                                                                        : 3;
    if (other.*figure) least = std::min(least, {distance, *(other.*figure)});
  }
  return least.second;
}

/// The products that the GPU's name and sizes may mean.
std::vector<const GpuModel*> products_meant(std::string_view name, const Gpu& gpu) {
  for (const GpuMatch& match : find_gpus(name)) {
    if (match.models.front()->capability != gpu.arch.capability) continue;
    std::vector<const GpuModel*> sized = match.models;
    std::erase_if(sized, [&](const GpuModel* model) {
      return std::ranges::none_of(gpu.sizes, [&](const GpuSize& size) {
        return size.memory_bytes == model->memory_mib.value_or(0) * kMib ||
               size == GpuSize{memory_of(*model).sm_count, memory_of(*model).total};
      });
    });
    return sized.empty() ? match.models : sized;
  }
  return {};
}

/// A MIG slice has the SMs of its name. A vGPU takes turns on all of them, unless it lies on such a slice.
void cut_to_slice(GpuMemory& memory, const Gpu& gpu) {
  const GpuSlice slice = slice_named(gpu.name);
  const bool is_a30 = gpu.arch.capability.sm == 80 && memory.sm_count == 56;
  const std::int64_t parts = is_a30 || gpu.arch.capability.sm >= 120 ? 4 : 7;
  // An A100's slices have 14 SMs each. A Hopper's have 16 or more, and the whole card's has all.
  const std::int64_t each = std::min<std::int64_t>(memory.sm_count / parts / 2 * 2, parts == 7 ? 16 : 64);
  if (slice.compute_slices > 0 && (slice.compute_slices < parts || gpu.arch.capability.sm == 80))
    memory.sm_count = std::max<std::int64_t>(each, 2) * std::min(slice.compute_slices, parts);
  // A name with no size may be the smallest slice, which is an eighth.
  const std::int64_t named = slice.gigabytes > 0 ? slice.gigabytes << 30 : memory.total / 8;
  // Slices of 5, 10 and 20 GB have 4864, 9728 and 19968 MiB. Names such as 18 and 35 GB are rounded up further.
  const std::int64_t mib = named / kMib;
  const bool is_round = slice.gigabytes % 5 == 0 && slice.gigabytes != 35;
  const std::int64_t kept_back = !slice.is_mig ? mib * 16 / 100
                                 : is_round    ? std::min(mib / 20, std::max<std::int64_t>(512, mib / 50))
                                               : mib * 12 / 100;
  memory.total = (mib - kept_back) * kMib;
  memory.spare = named - memory.total;
  memory.context = usual_context(gpu.arch, memory.sm_count);
  memory.doubt = kContextDoubt;
  memory.is_assumed = true;
}

}  // namespace

GpuMemory memory_of(const GpuModel& product) {
  const std::int64_t sm_count = figure_or_least(product, &GpuModel::sm_count);
  const std::int64_t nominal_mib = figure_or_least(product, &GpuModel::memory_mib);
  const std::int64_t context = usual_context(*find_architecture(product.capability), sm_count);
  const bool is_assumed = !product.sm_count || !product.memory_mib;
  if (const KnownMemory* known = known_memory(product))
    return {&product,     sm_count, known->total, known->context > 0 ? known->context : context,
            known->doubt, 0,        is_assumed};
  const std::int64_t total = safe_total(product, nominal_mib);
  return {&product, sm_count, total, context, kContextDoubt, nominal_mib * kMib - total, is_assumed};
}

GpuMemory memory_of(const Gpu& gpu) {
  std::vector<const GpuModel*> products = products_meant(gpu.name, gpu);
  const bool is_named = !products.empty();
  if (!is_named) products = products_meant(split(example_gpus(gpu.arch.capability), ',').front(), gpu);
  const GpuModel unlisted{.capability = gpu.arch.capability};
  if (products.empty()) products = {&unlisted};

  std::vector<GpuMemory> sizes;
  sizes.reserve(products.size());
  for (const GpuModel* product : products) sizes.push_back(memory_of(*product));
  const auto size_of = [](const GpuMemory& each) {
    return std::pair(each.product->memory_mib.value_or(each.total / kMib), each.sm_count);
  };
  GpuMemory memory = std::ranges::min(sizes, {}, size_of);
  memory.is_assumed |= !is_named || size_of(std::ranges::max(sizes, {}, size_of)) != size_of(memory);
  const std::int64_t nominal = memory.product->memory_mib.value_or(0) * kMib;
  if (!is_named) memory.product = nullptr;
  if (names_part_of_a_gpu(gpu.name)) cut_to_slice(memory, gpu);

  // What a driver told of this very GPU wins over the tables.
  if (const GpuSize told = gpu.sizes.size() == 1 ? gpu.sizes.front() : GpuSize{};
      told.sm_count && told.memory_bytes && told.memory_bytes != nominal &&
      told != GpuSize{memory.sm_count, memory.total}) {
    return {memory.product, *told.sm_count, *told.memory_bytes, usual_context(gpu.arch, *told.sm_count), kContextDoubt};
  }
  return memory;
}

std::vector<const GpuModel*> products_that_hold(std::int64_t bytes, std::string_view segment) {
  std::map<std::int64_t, const GpuModel*> by_size;
  for (const GpuModel& product : catalogue()) {
    if (product.segment != segment || product.capability.sm < 75 || known_memory(product) == nullptr) continue;
    const GpuMemory memory = memory_of(product);
    if (memory.total - memory.context - memory.doubt >= bytes) by_size.try_emplace(*product.memory_mib, &product);
  }
  std::vector<const GpuModel*> products;
  products.reserve(by_size.size());
  for (const auto& [size, product] : by_size) products.push_back(product);
  return products;
}

std::vector<LibraryFootprint> library_footprints(Capability capability) {
  const std::string age = capability.sm >= 90 ? "" : "older_";
  return read_table(
#include "embedded/footprints.csv.inc"
      , [&](const TableRow& row) {
        return LibraryFootprint{row.text("part"), row.number(age + "mib") * kMib, row.number(age + "doubt_mib") * kMib};
      });
}

}  // namespace launchcheck
