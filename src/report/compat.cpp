#include <algorithm>
#include <map>

#include "advice/sentences.hpp"
#include "base/csv.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "compat/code_survey.hpp"
#include "report/commands.hpp"
#include "report/diagnostic.hpp"
#include "report/json_writer.hpp"
#include "report/page.hpp"
#include "report/verdicts.hpp"

namespace launchcheck {
namespace {

constexpr std::size_t kMostGapsShown = 10;

/// What there is to say of one architecture beside its status.
std::string support_remark(const ArchSupport& support) {
  std::vector<std::string> remarks;
  if (!support.unknown.empty()) return "unknown, because of an entry of an unknown kind";
  if (!support.damage.empty()) remarks.emplace_back("its code is damaged");
  if (!support.newer_than_tables.empty()) remarks.push_back("needs a driver for " + support.newer_than_tables);
  if (support.status == Support::kPartial && !support.gaps.empty()) {
    std::vector<std::string> files;
    files.reserve(support.gaps.size());
    for (const Gap& gap : support.gaps) files.push_back(base_name(gap.file));
    remarks.push_back("lacking in " + list_in_words(files, 2));
  }
  if (support.unpromised) remarks.emplace_back("not promised by NVIDIA");
  if (support.accepted > 0) remarks.push_back(counted(support.accepted, "accepted gap"));
  return join(remarks, "; ");
}

void print_gaps(Terminal& terminal, const ArchSupport& support) {
  if (support.status != Support::kPartial || !support.unknown.empty()) return;
  for (const Gap& gap : support.gaps) {
    for (const auto& kernel : gap.kernels) terminal.names().introduce(kernel);
  }
  const bool has_kernels = std::ranges::any_of(support.gaps, [](const Gap& gap) { return !gap.kernels.empty(); });
  for (std::size_t i = 0; i < support.gaps.size() && (i < kMostGapsShown || has_kernels); ++i) {
    const Gap& gap = support.gaps[i];
    terminal.line({{"  --> ", Tone::kHint},
                   gap.compiled_out > 0 ? formatted("{}: {} compiled out for {}", gap.file,
                                                    counted(gap.compiled_out, "kernel"), support.arch.name())
                                        : formatted("{}: no code for {} in {} of {}", gap.file, support.arch.name(),
                                                    gap.modules, counted(gap.of_modules, "module"))});
    if (!gap.remark.empty()) terminal.line(remark_line("note", std::string(gap.remark)));
    for (const auto& kernel : gap.kernels) terminal.line({"        " + terminal.names().shown(kernel, 160)});
  }
  if (support.gaps.size() > kMostGapsShown && !has_kernels)
    terminal.line({formatted("      and {} more files", support.gaps.size() - kMostGapsShown)});
}

std::vector<std::string> helps_of(const GpuSupport& answer) {
  std::vector<std::string> helps;
  for (const Fix& fix : answer.fixes) {
    const std::string command = fix.installation ? command_for(*fix.installation) : "";
    helps.push_back(advice_for(fix) + (command.empty() ? "" : ": `" + command + "`"));
  }
  return helps;
}

void print_answer(Terminal& terminal, const GpuSupport& answer) {
  terminal.line(
      {{answer.gpu->label() + ": ", Tone::kStrong}, {answer.answer, answer.supported ? Tone::kGood : Tone::kBad}});
  print_gaps(terminal, answer.support);
  if (!answer.support.set_aside.empty())
    terminal.line(remark_line("note", "set aside: " + describe_set_aside(answer.support.set_aside)));
  for (const std::string& help : helps_of(answer)) terminal.line(remark_line("help", help));
}

void print_architectures(Terminal& terminal, const std::vector<ArchSupport>& all) {
  static constexpr Tone kTones[] = {Tone::kBad, Tone::kCaution, Tone::kHint, Tone::kGood};
  // The old capabilities that nothing supports share one row.
  const auto first = std::ranges::find_if(
      all, [](const ArchSupport& support) { return support.status != Support::kNone || support.arch.sm >= 60; });
  std::vector<Spans> rows;
  if (first != all.begin()) rows.push_back({"to " + (first - 1)->arch.name(), "", {"none", Tone::kBad}, "", ""});
  for (auto row = first; row != all.end(); ++row) {
    const Span status(row->status == Support::kJit ? "compiled by the driver" : std::string(name_of(row->status)),
                      kTones[static_cast<int>(row->status)]);
    rows.push_back({row->arch.name(), std::string(example_gpus(row->arch)), status,
                    row->oldest_driver ? row->oldest_driver->text() : "", support_remark(*row)});
  }
  terminal.table({"arch", "such as", "support", "from driver", ""}, rows, "lllll");
}

void write_support(JsonWriter& json, const ArchSupport& support) {
  json.field("arch", support.arch)
      .field("status", name_of(support.status))
      .field("oldest_driver", support.oldest_driver);
  json.field("unpromised", support.unpromised)
      .field("damaged", !support.damage.empty())
      .field("unknown", !support.unknown.empty())
      .field("specialised_modules", support.specialised)
      .field("accepted_modules", support.accepted);
  write_set_aside(json, support.set_aside);
  json.key("gaps").open_array();
  for (const Gap& gap :
       support.status == Support::kPartial && support.unknown.empty() ? support.gaps : std::vector<Gap>()) {
    json.open_object()
        .field("file", gap.file)
        .field("modules", gap.modules)
        .field("of_modules", gap.of_modules)
        .field("compiled_out", gap.compiled_out)
        .field("kernels", gap.kernels)
        .close_object();
  }
  json.close_array();
}

void print_targets_built(Terminal& terminal, const Compatibility& result) {
  std::vector<CodeTarget> rare;
  for (const CodeTarget& target : result.targets) {
    const auto support = std::ranges::find(result.architectures, target.capability, &ArchSupport::arch);
    if (support != result.architectures.end() && support->status == Support::kNone) rare.push_back(target);
  }
  const std::string hosts = list_in_words({result.host_cpus.begin(), result.host_cpus.end()});
  terminal.line({"Built for " + names_of(result.targets) + (hosts.empty() ? "" : ", on " + hosts + " hosts")});
  if (!rare.empty()) terminal.line({"Too little of the code is built for " + names_of(rare) + " to count as support"});
}

}  // namespace

std::string describe_set_aside(const std::vector<SetAside>& set_aside) {
  std::map<std::pair<SetAside::Reason, bool>, std::vector<std::string>> by_reason;
  for (const auto& [file, modules, reason, has_alternative] : set_aside) {
    const bool is_part = reason == SetAside::Reason::kOtherGpus && !has_alternative;
    const std::string name = (is_part ? counted(modules, "module") + " of " : "") + base_name(file);
    auto& files = by_reason[{reason, has_alternative}];
    if (std::ranges::count(files, name) == 0) files.push_back(name);
  }
  std::vector<std::string> parts;
  parts.reserve(by_reason.size());
  for (const auto& [why, files] : by_reason) {
    parts.push_back(formatted(
        "{} ({})", list_in_words(files, 3),
        why.second ? "would fail, so the program must load another build of that library" : name_of(why.first)));
  }
  return join(parts, "; ");
}

void write_set_aside(JsonWriter& json, const std::vector<SetAside>& set_aside) {
  json.key("set_aside").open_array();
  for (const auto& [file, modules, reason, has_alternative] : set_aside)
    json.open_object().field("file", file).field("modules", modules).field("reason", name_of(reason)).close_object();
  json.close_array();
}

void print_compatibility(Terminal& terminal, const Compatibility& result) {
  for (const GpuSupport& answer : result.gpus) print_answer(terminal, answer);
  terminal.gap();
  print_architectures(terminal, result.architectures);
  terminal.gap();
  const auto has_kernels = [](const Gap& gap) { return !gap.kernels.empty(); };
  for (const ArchSupport& support : result.architectures) {
    if (result.gpus.empty() && std::ranges::any_of(support.gaps, has_kernels)) print_gaps(terminal, support);
  }
  print_targets_built(terminal, result);
  if (!result.set_aside.empty()) terminal.line({"Set aside: " + describe_set_aside(result.set_aside)});
  if (const auto& need = result.oldest_driver) {
    terminal.line({need->driver
                       ? formatted("The oldest driver is {}, for {}", need->driver->text(), need->reason)
                       : formatted("The oldest driver is unknown, because {} is newer than the tables", need->reason)});
  }
  if (const auto& need = result.oldest_driver_for_ptx) {
    terminal.line({formatted("To compile its PTX ({}), a driver must be {}", need->reason,
                             need->driver ? need->driver->text() + " or later" : "newer than any in the tables")});
  }
  const auto is_partial = [&](const ArchSupport& support) {
    return support.status == Support::kPartial && support.unknown.empty() && !support.gaps.empty() &&
           std::ranges::none_of(support.gaps, has_kernels);
  };
  if (std::ranges::any_of(result.architectures, is_partial))
    terminal.line({"--kernels names the kernels in a gap, and --accept accepts a known one"});
  if (!result.verified)
    terminal.line(
        {"The images were not unpacked, so damage inside one, or a kernel that is compiled out, would not show; "
         "`launchcheck check` sees both"});
}

void write_compatibility_json(Output& output, const Compatibility& result, const Warnings& warnings) {
  JsonWriter json;
  json.open_document().key("support").open_array();
  for (const ArchSupport& support : result.architectures) {
    write_support(json.new_line().open_object(), support);
    json.field("examples", example_gpus(support.arch)).close_object();
  }
  json.close_array().key("gpus").open_array();
  for (const GpuSupport& answer : result.gpus) {
    json.new_line()
        .open_object()
        .field("gpu", answer.gpu->name)
        .field("supported", answer.supported)
        .field("answer", answer.answer)
        .field("cures", helps_of(answer))
        .field("host_cpu", answer.host_cpu.empty() ? std::nullopt : std::optional(answer.host_cpu));
    write_findings(json, answer.findings);
    write_support(json, answer.support);
    json.close_object();
  }
  const auto driver_of = [](const std::optional<DriverNeed>& need) { return need ? need->driver : std::nullopt; };
  json.close_array().field("targets", result.targets).field("oldest_driver", driver_of(result.oldest_driver));
  json.field("oldest_driver_for_ptx", driver_of(result.oldest_driver_for_ptx)).field("verified", result.verified);
  write_set_aside(json, result.set_aside);
  json.field("host_cpus", std::vector(result.host_cpus.begin(), result.host_cpus.end()));
  output.write(json.field("warnings", warnings).close_document().take());
}

void write_compatibility_page(Output& output, const Compatibility& result, const Warnings& warnings) {
  write_page(output, "compat", [&](Output& to, PageExcerpt& excerpt) {
    const auto cut = [&](ArchSupport& support) {
      support.gaps = excerpt.first(support.gaps, "files that lack code, counted for each architecture");
      for (Gap& gap : support.gaps)
        gap.kernels = excerpt.first(gap.kernels, "kernels that lack code, counted for each architecture");
    };
    Compatibility shown = result;
    for (ArchSupport& support : shown.architectures) cut(support);
    for (GpuSupport& answer : shown.gpus) cut(answer.support);
    write_compatibility_json(to, shown, excerpt.first(warnings, "warnings"));
  });
}

void write_compatibility_csv(Output& output, const Compatibility& result) {
  output.write("arch,status,oldest_driver,remark\n");
  for (const ArchSupport& support : result.architectures) {
    output.write(csv_line({support.arch.name(), std::string(name_of(support.status)),
                           support.oldest_driver ? support.oldest_driver->text() : "", support_remark(support)}));
  }
}

}  // namespace launchcheck
