#include "report/kernel_list.hpp"

#include <algorithm>
#include <map>
#include <mutex>
#include <unordered_map>

#include "base/csv.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "read/demangle.hpp"
#include "report/json_writer.hpp"
#include "report/terminal.hpp"

namespace launchcheck {
namespace {

constexpr std::size_t kMostListed = 200;
constexpr std::size_t kWorstListed = 20;

std::string target_name(const std::optional<CodeTarget>& target) { return target ? target->name() : ""; }

/// Demangles on any thread. A module repeats its symbols for each target, so the latest names are kept.
class RecentNames {
 public:
  std::shared_ptr<const std::string> demangled(const std::string& symbol) {
    constexpr std::size_t kMostBytes = 6 << 20;
    constexpr std::size_t kBytesPerEntry = 160;
    std::unique_lock held(lock_);
    if (const auto known = names_.find(symbol); known != names_.end()) return known->second;
    held.unlock();
    auto name = std::make_shared<const std::string>(demangle(symbol));
    held.lock();
    if (bytes_ > kMostBytes) {
      names_.clear();
      bytes_ = 0;
    }
    if (names_.emplace(symbol, name).second) bytes_ += symbol.size() + name->capacity() + kBytesPerEntry;
    return name;
  }

 private:
  std::mutex lock_;
  std::unordered_map<std::string, std::shared_ptr<const std::string>> names_;
  std::size_t bytes_ = 0;
};

void append_kernel_row(std::string& text, const ListedKernel& kernel, std::string_view name) {
  const Resources& resources = kernel.resources;
  append_csv_cell(text, kernel.symbol);
  text.append(1, ',').append(target_name(kernel.target)).append(1, ',');
  for (const auto& number : {resources.regs, resources.static_smem, resources.stack, kernel.max_block, resources.params,
                             resources.barriers, resources.launch_bounds}) {
    text.append(number_or(number, "")).append(1, ',');
  }
  append_csv_cell(text, kernel.file);
  text += ',';
  append_csv_cell(text, name);
  text += '\n';
}

auto tightness(const ListedKernel& kernel) {
  return std::tuple(-kernel.resources.regs.value_or(0), -kernel.resources.stack.value_or(0),
                    -kernel.resources.static_smem.value_or(0));
}

struct TargetSummary {
  std::int64_t kernels = 0;
  std::int64_t spilling = 0;
  std::optional<std::int64_t> regs;
  std::optional<std::int64_t> static_smem;
  std::optional<std::int64_t> stack;

  void add(const Resources& resources) {
    ++kernels;
    spilling += resources.spills ? 1 : 0;
    regs = std::max(regs, resources.regs);
    static_smem = std::max(static_smem, resources.static_smem);
    stack = std::max(stack, resources.stack);
  }
};

void keep_worst(std::vector<ListedKernel>& kernels) {
  std::ranges::stable_sort(kernels, {}, tightness);
  kernels.resize(std::min(kernels.size(), kWorstListed));
}

void print_kernels(Terminal& terminal, const std::vector<ListedKernel>& kernels) {
  std::vector<Spans> rows;
  for (const ListedKernel& kernel : kernels) {
    const Resources& resources = kernel.resources;
    rows.push_back({kernel.target ? kernel.target->name() : "-", number_or(resources.regs, "-"),
                    number_or(resources.static_smem, "-"),
                    number_or(resources.stack, "-") + (resources.spills ? " (spills)" : ""),
                    number_or(kernel.max_block, "-"), short_kernel_name(demangle(kernel.symbol))});
  }
  terminal.table({"target", "regs", "shared", "stack", "max block", "kernel"}, rows, "lrrrrl");
}

void print_targets(Terminal& terminal, const std::map<std::optional<CodeTarget>, TargetSummary>& targets) {
  std::vector<Spans> rows;
  rows.reserve(targets.size());
  for (const auto& [target, summary] : targets) {
    rows.push_back({target_name(target), std::to_string(summary.kernels), number_or(summary.regs, "-"),
                    number_or(summary.static_smem, "-"), number_or(summary.stack, "-"),
                    std::to_string(summary.spilling)});
  }
  terminal.table({"target", "kernels", "most regs", "most shared", "most stack", "spilling"}, rows, "l");
}

}  // namespace

void write_kernel_list_csv(Output& output, const std::vector<Input>& inputs, const ListFilter& filter,
                           Warnings& warnings) {
  output.write("symbol,target,regs,static_smem,stack,max_block,params,barriers,launch_bounds,file,kernel\n");
  RecentNames names;
  const auto visit = [&](const std::vector<ListedKernel>& kernels) {
    std::string text;
    for (const ListedKernel& kernel : kernels) append_kernel_row(text, kernel, *names.demangled(kernel.symbol));
    return [&output, text = std::move(text)] { output.write(text); };
  };
  list_kernels(inputs, filter, visit, warnings);
}

void write_kernel_list_json(Output& output, const std::vector<Input>& inputs, const ListFilter& filter,
                            Warnings& warnings) {
  JsonWriter document;
  document.open_document().key("kernels").open_array();
  RecentNames names;
  const auto visit = [&](const std::vector<ListedKernel>& kernels) {
    JsonWriter json;
    for (const ListedKernel& kernel : kernels) {
      const Resources& resources = kernel.resources;
      if (&kernel != kernels.data()) json.new_line();
      json.open_object()
          .field("kernel", *names.demangled(kernel.symbol))
          .field("symbol", kernel.symbol)
          .field("target", kernel.target);
      json.field("regs", resources.regs).field("static_smem", resources.static_smem).field("stack", resources.stack);
      json.field("max_block", kernel.max_block).field("params", resources.params).field("barriers", resources.barriers);
      if (resources.required_block) json.field("required_block", resources.required_block);
      if (resources.required_cluster) json.field("required_cluster", resources.required_cluster);
      if (resources.spill_bytes) json.field("spill_bytes", resources.spill_bytes);
      json.field("launch_bounds", resources.launch_bounds)
          .field("spills", resources.spills)
          .field("file", kernel.file)
          .close_object();
    }
    return [&, text = json.take()] {
      if (!text.empty()) output.write(document.new_line().literal(text).take());
    };
  };
  list_kernels(inputs, filter, visit, warnings);
  output.write(document.close_array().field("warnings", warnings).close_document().take());
}

void print_kernel_list(Output& output, const std::vector<Input>& inputs, const ListFilter& filter, bool everything,
                       Warnings& warnings) {
  std::vector<ListedKernel> kept;
  std::map<std::optional<CodeTarget>, TargetSummary> targets;
  std::size_t total = 0;
  const auto visit = [&](std::vector<ListedKernel> kernels) {
    return [&, kernels = std::move(kernels)]() mutable {
      for (const ListedKernel& kernel : kernels) targets[kernel.target].add(kernel.resources);
      total += kernels.size();
      std::ranges::move(kernels, std::back_inserter(kept));
      if (kept.size() > kMostListed && !everything) keep_worst(kept);
    };
  };
  list_kernels(inputs, filter, visit, warnings);

  Terminal terminal(output);
  if (total == 0) return terminal.line({"no kernels"});
  if (kept.size() == total) return print_kernels(terminal, kept);
  keep_worst(kept);
  print_kernels(terminal, kept);
  terminal.line(
      {formatted("These have the most registers, of {} kernels; --all or --format csv lists each one.", total)});
  terminal.gap();
  print_targets(terminal, targets);
}

}  // namespace launchcheck
