#include "advice/memory.hpp"

#include "base/format.hpp"
#include "base/text.hpp"
#include "hardware/gpu_memory.hpp"

namespace launchcheck {
namespace {

std::string larger_gpus(const MemoryUse& use, const GpuMemory& own) {
  constexpr std::size_t kMostNamed = 3;
  const std::int64_t bytes = use.pinned - own.context;
  auto products = products_that_hold(bytes, own.product != nullptr ? own.product->segment : "datacenter");
  if (products.empty()) products = products_that_hold(bytes, "datacenter");
  std::vector<std::string> names;
  for (const GpuModel* product : products) {
    if (names.size() < kMostNamed)
      names.push_back(formatted("{} ({})", product->name, memory_in_words(memory_of(*product).total)));
  }
  return names.empty() ? "split the job over several GPUs, since no single one holds it"
                       : "run it on a GPU that holds it: " + join(names, ", ");
}

std::string way_to_need_less(const Shortage& shortage) {
  if (shortage.stage == Shortage::Stage::kLoadingWeights)
    return "load the weights in 16 bits or quantised, or spread them over several GPUs: they alone do not fit";
  if (shortage.stage == Shortage::Stage::kOptimizer)
    return "give the optimizer less state: `foreach=False` or `fused=True` spares its temporary copies, and an 8-bit "
           "optimizer or FSDP shrinks the rest";
  return shortage.is_pytorch ? "use a smaller batch, or keep fewer tensors, as with `torch.no_grad()` or activation "
                               "checkpointing"
                             : "ask for less, as with a smaller batch, or free other memory first";
}

}  // namespace

std::string memory_in_words(std::int64_t bytes) {
  if (bytes < (1 << 30)) return formatted("{} MiB", (bytes + (1 << 20) - 1) >> 20);
  return formatted("{:.1f} GiB", static_cast<double>(bytes) / (1 << 30));
}

MemoryAdvice advice_for(const Shortage& shortage, const MemoryUse& use, const Gpu& gpu) {
  const GpuMemory memory = memory_of(gpu);
  const std::int64_t needed = use.needed + use.refused;
  MemoryAdvice advice;
  advice.notes.push_back(
      shortage.ran_on
          ? formatted("the whole job needs {}, and the GPU has {}", memory_in_words(needed), memory_in_words(use.total))
          : formatted("the job needs at least {}; `--keep-going` runs on past the limit, and tells all that it needs",
                      memory_in_words(needed)));
  if (memory.spare > 0)
    advice.notes.push_back(
        formatted("CUDA's total for this GPU is not known, so this is a safe bound; it may have up to {} more",
                  memory_in_words(memory.spare)));

  // Until the job has run on, only fragments that are large beside the request are likely to be its whole trouble.
  const bool is_fragmented = needed <= use.total && shortage.fragments > (shortage.ran_on ? 0 : use.total / 50);
  if (is_fragmented && !shortage.is_expandable)
    advice.fixes.push_back(formatted(
        "set `PYTORCH_CUDA_ALLOC_CONF=expandable_segments:True`: PyTorch has cached {} in pieces that are too small",
        memory_in_words(shortage.fragments)));
  if (shortage.has_slow_attention)
    advice.fixes.emplace_back(
        "use float16 in place of bfloat16: in bfloat16 this GPU has no fast attention, and keeps a score for every "
        "pair of tokens");
  advice.fixes.push_back(way_to_need_less(shortage));
  if (shortage.ran_on) advice.fixes.push_back(larger_gpus(use, memory));
  return advice;
}

std::vector<std::string> notes_on(const MemoryUse& use, const Gpu& gpu) {
  if (use.peak == 0) return {};
  std::vector<std::string> parts;
  for (const auto& [bytes, what] : {std::pair(use.program() - use.preallocated, "allocated by the program"),
                                    {use.preallocated, "preallocated by JAX"},
                                    {use.workspaces, "of workspaces"},
                                    {use.cached(), "cached but unused"},
                                    {use.context, "of CUDA's context"}}) {
    if (bytes > 0) parts.push_back(formatted("{} {}", memory_in_words(bytes), what));
  }
  std::vector<std::string> notes{formatted("peak device memory is {} of {} on {}: {}", memory_in_words(use.peak),
                                           memory_in_words(use.total), gpu.name, join(parts, ", "))};
  if (use.preallocated > 0) {
    notes.emplace_back(
        "JAX takes most of any GPU at its start, whatever it needs; with XLA_PYTHON_CLIENT_ALLOCATOR=platform the peak "
        "is its need");
  } else if (use.needed > use.total / 10 && !use.shares.empty()) {
    constexpr std::size_t kMostNamed = 4;
    parts.clear();
    for (const MemoryShare& share : use.shares) {
      if (parts.size() < kMostNamed && share.bytes >= use.program() / 50)
        parts.push_back(formatted("{} by {}", memory_in_words(share.bytes), share.name));
    }
    if (!parts.empty()) notes.push_back("allocated at the peak: " + join(parts, ", "));
  }
  return notes;
}

}  // namespace launchcheck
