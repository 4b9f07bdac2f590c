#include "explain/evidence.hpp"

#include <algorithm>
#include <functional>
#include <map>

#include "hardware/releases.hpp"

namespace launchcheck {
namespace {

void add_limits_of(const std::vector<GpuHandle>& gpus, Values& values) {
  const Gpu& gpu = *gpus.front();
  if (!std::ranges::all_of(gpus, [&](const GpuHandle& each) { return each->arch.capability == gpu.arch.capability; }))
    return;
  add_values_of(gpu, values);
  values.emplace("smem", std::to_string(std::max(gpu.arch.smem_per_block, gpu.arch.smem_per_block_optin)));
  const auto sms = gpus.size() == 1 && !gpu.sizes.empty() ? gpu.sizes.front().sm_count : std::nullopt;
  if (sms && std::ranges::all_of(gpu.sizes, [&](const GpuSize& size) { return size.sm_count == sms; }))
    values.emplace("sms", std::to_string(*sms));
}

/// A CUDA that does not build for the GPU speaks for missing code, whatever the error says.
bool cuda_lacks_gpu(const Values& values) {
  const auto version = [&](const char* name) {
    return values.contains(name) ? Version::parse(values.at(name)) : std::nullopt;
  };
  const auto cuda = version("cuda");
  const auto first = version("first_cuda");
  const auto last = version("last_cuda");
  // Within a major release, code for an earlier GPU of the generation often runs.
  return cuda && first && last &&
         (cuda->major_part() < first->major_part() ||
          (cuda->major_part() > last->major_part() && !toolkit_is_newer_than_tables(*cuda)));
}

/// A cause's text cannot be left out as a help can, so what is unknown becomes a question mark.
std::string without_blanks(std::string text) {
  for (auto open = text.find('{'); open != text.npos; open = text.find('{', open))
    text.replace(open, text.find('}', open) + 1 - open, "?");
  return text;
}

}  // namespace

std::vector<const KnownMessage*> libraries_in(const PasteText& paste) {
  std::vector<const KnownMessage*> found;
  const auto holds = [&](const std::string& patterns) { return paste.has_any(patterns); };
  for (const KnownMessage& entry : known_messages()) {
    if (holds(entry.library) && !holds(entry.unless) && std::ranges::all_of(entry.with, holds)) found.push_back(&entry);
  }
  return found;
}

const Asker* asker_of_paste(const PasteText& paste, const PasteExplanation& explanation) {
  const auto& error = explanation.error;
  if (error && !error->message->asker.empty()) return &asker_named(error->message->asker);
  if (error && error->values.contains("asker")) return &asker_named(error->values.at("asker"));
  const auto found = std::ranges::find_if(askers(), [&](const Asker& asker) { return paste.has_any(asker.in_paste); });
  if (found != askers().end()) return &*found;
  return explanation.libraries.empty() ? nullptr : &asker_named("app");
}

Values values_known(const Request& known, const PastedFacts& facts, const std::optional<PastedError>& error) {
  Values values = error ? error->values : Values();
  if (!known.gpus.empty()) add_limits_of(known.gpus, values);
  const auto add = [&](const char* name, const std::optional<Version>& version) {
    if (version) values.emplace(name, version->text());
  };
  const auto& driver = known.settings.driver;
  const DriverBranch* branch = driver ? find_driver_branch(*driver) : nullptr;
  add("driver", driver);
  add("driver_cuda", branch != nullptr ? branch->max_cuda : facts.driver_cuda);
  add("cuda", known.settings.toolkit);
  // The paste's toolkit is of no use in advice if its driver already suits that.
  const auto needed = known.settings.toolkit ? oldest_driver_for_cuda(*known.settings.toolkit) : std::nullopt;
  if (needed > driver) add("cuda_driver", needed);
  return values;
}

std::vector<Help> filled_helps(const std::vector<Help>& helps, const Values& values) {
  std::vector<Help> result;
  for (const Help& help : helps) {
    const auto text = filled(help.message, values);
    const auto command = filled(help.command, values);
    if (text && command) result.push_back({*text, *command});
  }
  return result;
}

std::vector<ExplainedCause> weighed_causes(const PasteText& paste, const PastedError& error, const Values& values) {
  const PasteText surroundings(error.surroundings);
  const bool lacks_code = cuda_lacks_gpu(values);
  std::multimap<int, ExplainedCause, std::greater<>> by_weight;
  for (const KnownCause& known : error.message->causes) {
    const auto is_in_bound = known.only ? known.only->holds(values) : std::nullopt;
    if (is_in_bound == false) continue;
    const bool is_shown = surroundings.has_any(known.sign) || (lacks_code && known.rule == Rule::kNoImage);
    const int weight = (is_shown ? 2 : 0) + (is_in_bound || paste.has_any(known.hint) ? 1 : 0);
    by_weight.emplace(weight,
                      ExplainedCause{known.rule, filled(known.text, values).value_or(without_blanks(known.text)),
                                     known.certain, filled_helps(known.helps, values), known.install});
  }
  std::vector<ExplainedCause> causes;
  causes.reserve(by_weight.size());
  for (auto& [weight, cause] : by_weight) causes.push_back(std::move(cause));
  return causes;
}

}  // namespace launchcheck
