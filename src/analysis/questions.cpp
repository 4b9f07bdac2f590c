#include "analysis/questions.hpp"

#include <algorithm>
#include <map>
#include <set>

#include "base/error.hpp"
#include "base/parallel.hpp"
#include "base/text.hpp"
#include "model/columns.hpp"
#include "read/demangle.hpp"
#include "toolkit/local_gpus.hpp"

namespace launchcheck {
namespace {

/// A launch whose kernel is still a pattern.
struct Wish {
  Scenario settings;
  std::string pattern;
  std::vector<GpuHandle> gpus;
  std::string origin;
};

template <typename Work>
auto at_origin(const Wish& wish, Work work) {
  return wish.origin.empty() ? work() : in_context(wish.origin, work);
}

void add_wish(const Request& request, Wish wish, std::vector<Wish>& wishes) {
  if (!wish.pattern.empty() || request.kernel_patterns.empty()) {
    wishes.push_back(std::move(wish));
    return;
  }
  for (const auto& pattern : request.kernel_patterns) {
    wish.pattern = pattern;
    wishes.push_back(wish);
  }
}

void add_rows(const Request& request, const LaunchTable& table, std::vector<Wish>& wishes) {
  std::vector<const Column*> used;
  for (const Column& column : columns()) {
    const bool from_input = column.group == Column::Group::kKernel && !request.inputs.empty();
    if (!from_input && std::ranges::count(table.columns, column.name) > 0) used.push_back(&column);
  }
  std::map<std::string_view, std::vector<GpuHandle>> gpus_by_name;
  for (const CsvRecord& row : table.rows) {
    Wish wish{request.settings, std::string(table.cell(row, "kernel")), request.gpus,
              formatted("{}:{}", table.file, row.line)};
    at_origin(wish, [&] {
      for (const Column* column : used) {
        const auto value = table.cell(row, column->name);
        if (!value.empty()) in_context(column->name, [&] { column->set(wish.settings, value); });
      }
      if (const auto name = table.cell(row, "gpu"); request.gpus.empty() && !name.empty()) {
        if (!gpus_by_name.contains(name)) gpus_by_name[name] = resolve_gpu_list(name);
        wish.gpus = gpus_by_name[name];
      }
    });
    add_wish(request, std::move(wish), wishes);
  }
}

/// This machine's GPUs, else those that the code was built for.
void add_default_gpus(const Request& request, std::vector<Wish>& wishes, Warnings& warnings) {
  if (std::ranges::none_of(wishes, [](const Wish& wish) { return wish.gpus.empty(); })) return;
  const Machine machine = this_machine();
  warnings.insert(warnings.end(), machine.warnings.begin(), machine.warnings.end());
  const auto built_for = own_targets(request.inputs);
  for (Wish& wish : wishes) {
    if (!wish.gpus.empty()) continue;
    wish.gpus = machine.gpus;
    if (!wish.gpus.empty()) {
      if (!wish.settings.driver) wish.settings.driver = machine.driver;
      continue;
    }
    std::set<Capability> capabilities(built_for.begin(), built_for.end());
    for (const CodeTarget& target : wish.settings.compiled_for) capabilities.insert(target.capability);
    for (const Capability capability : capabilities) {
      if (auto gpu = generic_gpu(capability)) {
        wish.gpus.push_back(std::move(gpu));
      } else {
        warnings.push_back(formatted("code for {} is not checked: its limits are not known", capability.name()));
      }
    }
    if (wish.gpus.empty())
      at_origin(wish, [] { fail("no GPU is named, and this machine has none; add for example --gpu \"RTX 4090\""); });
  }
}

bool image_lacks_kernel(const Scenario& scenario) {
  const Situation at(scenario);
  return at.build != nullptr && at.build->lacks_kernel;
}

void add_questions(const Wish& wish, const std::vector<KernelHandle>& kernels, std::vector<Question>& questions) {
  for (const KernelHandle& kernel : kernels) {
    for (const GpuHandle& gpu : wish.gpus) {
      Question question{wish.settings, kernel ? "" : wish.pattern, wish.origin};
      question.scenario.gpu = gpu;
      question.scenario.kernel = kernel;
      // A kernel that the source defines only for other GPUs is no fault unless someone asks for it.
      if (!kernel || !wish.pattern.empty() || !image_lacks_kernel(question.scenario))
        questions.push_back(std::move(question));
    }
  }
}

std::vector<Question> with_kernels(const std::vector<Input>& inputs, const std::vector<Wish>& wishes,
                                   Warnings& warnings) {
  std::set<Capability> capabilities;
  std::set<std::string> patterns;
  for (const Wish& wish : wishes) {
    patterns.insert(wish.pattern);
    for (const GpuHandle& gpu : wish.gpus) capabilities.insert(gpu->arch.capability);
  }
  KernelSet set(inputs, {capabilities.begin(), capabilities.end()}, {patterns.begin(), patterns.end()});
  warnings.insert(warnings.end(), set.warnings().begin(), set.warnings().end());

  std::map<std::string, std::vector<KernelHandle>> matches;
  std::set<KernelHandle> seen;
  std::vector<KernelHandle> asked_about;
  for (const Wish& wish : wishes) {
    if (matches.contains(wish.pattern)) continue;
    matches[wish.pattern] = at_origin(wish, [&] { return set.find(wish.pattern); });
    std::ranges::copy_if(matches[wish.pattern], std::back_inserter(asked_about),
                         [&](const KernelHandle& kernel) { return seen.insert(kernel).second; });
  }
  set.estimate(asked_about);

  std::vector<Question> questions;
  for (const Wish& wish : wishes) add_questions(wish, matches[wish.pattern], questions);
  return questions;
}

}  // namespace

std::vector<GpuHandle> resolve_gpu_list(std::string_view names) {
  std::string with_point(names);
  std::ranges::replace(with_point, ',', '.');
  if (Capability::parse(with_point)) return resolve_gpus(with_point);  // "8,9" from a decimal-comma spreadsheet
  std::vector<GpuHandle> gpus;
  for (const auto name : split(names, ',')) std::ranges::copy(resolve_gpus(trim(name)), std::back_inserter(gpus));
  return gpus;
}

std::vector<Question> expand(const Request& request, Warnings& warnings) {
  std::vector<Wish> wishes;
  if (request.tables.empty()) add_wish(request, {request.settings, "", request.gpus, ""}, wishes);
  for (const LaunchTable& table : request.tables) add_rows(request, table, wishes);
  add_default_gpus(request, wishes, warnings);
  if (!request.inputs.empty()) return with_kernels(request.inputs, wishes, warnings);
  std::vector<Question> questions;
  for (const Wish& wish : wishes) add_questions(wish, {nullptr}, questions);
  return questions;
}

Verdict answer(const Question& question, Fixes fixes) {
  Verdict verdict = check(question.scenario, fixes);
  verdict.origin = question.origin;
  if (!question.label.empty()) {
    verdict.symbol = question.label;
    verdict.kernel = demangle(question.label);
  }
  return verdict;
}

std::vector<Verdict> answer_all(const std::vector<Question>& questions) {
  constexpr std::size_t kBatch = 256;
  std::vector<Verdict> verdicts(questions.size());
  parallel_for((questions.size() + kBatch - 1) / kBatch, [&](std::size_t batch) {
    for (auto i = batch * kBatch; i < std::min(questions.size(), (batch + 1) * kBatch); ++i)
      verdicts[i] = answer(questions[i]);
  });
  return verdicts;
}

}  // namespace launchcheck
