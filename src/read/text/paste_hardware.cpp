#include <algorithm>
#include <map>
#include <set>

#include "base/text.hpp"
#include "hardware/gpu_search.hpp"
#include "read/text/paste_facts.hpp"

namespace launchcheck {
namespace {

using PastedTargets = std::set<CodeTarget>;

bool is_one_of_pasted(std::string_view word, std::string_view list) {
  for (auto at = list.find(word); !word.empty() && at != list.npos; at = list.find(word, at + 1)) {
    const std::size_t end = at + word.size();
    if ((at == 0 || list[at - 1] == ' ') && (end == list.size() || list[end] == ' ')) return true;
  }
  return false;
}

/// A family's name, or a model that needs none. "P4" or "A2" alone may be anything.
bool starts_pasted_gpu(std::string_view word, std::string_view previous) {
  const auto letters = std::string_view(word.begin(), std::ranges::find_if(word, is_digit));
  if (is_one_of_pasted(letters, "geforce rtx gtx gt tesla quadro titan jetson")) return true;
  if (letters == word || !is_one_of_pasted(letters, "a b h k l p t v gb gh tx")) return false;
  return previous == "nvidia" || is_one_of_pasted(word.substr(0, word.find('-')),
                                                  "t4 a10g l40 l40s k80 p100 v100 a100 a800 a6000 h100 h200 h800 "
                                                  "h20 a5000 a4000 b200 b300 gb10 gb200 gb300 gh200 tx1 tx2");
}

/// Training logs write "gt 17" for the ground truth.
bool is_ground_truth(std::string_view written, std::string_view next) {
  return lower(written) == "gt" && (written != "GT" || next.size() < 3);
}

/// The longest run of words from `first` that the catalogue knows.
std::string pasted_gpu_name(const std::vector<std::string_view>& line, std::size_t first,
                            std::map<std::string, bool>& known) {
  constexpr std::size_t kMostWords = 6;
  constexpr std::size_t kMostLookups = 100;
  std::string name;
  std::string best;
  for (auto at = first; at < std::min(line.size(), first + kMostWords) && known.size() < kMostLookups; ++at) {
    auto word = line[at];
    if (contains(word, "..") || is_one_of_pasted(word, "and or with on off vs")) break;
    const bool ends_sentence = word.ends_with('.');
    if (ends_sentence) word.remove_suffix(1);
    name += (name.empty() ? "" : " ") + std::string(word);
    const auto [entry, is_new] = known.try_emplace(name);
    if (is_new) entry->second = !find_gpus(name).empty();
    if (entry->second) best = name;
    if (ends_sentence) break;
  }
  return best;
}

std::vector<GpuHandle> pasted_gpu_names(const PasteText& paste) {
  std::vector<GpuHandle> gpus;
  // Lookups are slow, and so are counted for each first word: one that a log repeats must not hide the others.
  std::map<std::string_view, std::map<std::string, bool>> known;
  std::set<std::string> seen;
  for (const auto phrase : words(paste.text(), "|,;:=()[]{}?!")) {
    const auto line = words(phrase);
    for (std::size_t at = 0; at < line.size(); ++at) {
      const auto word = line[at].substr(0, line[at].find_last_not_of('.') + 1);
      if (!starts_pasted_gpu(word, at > 0 ? line[at - 1] : "")) continue;
      if (is_ground_truth(paste.as_written(word), at + 1 < line.size() ? line[at + 1] : "")) continue;
      const std::string name = pasted_gpu_name(line, at, known[word.substr(0, word.find_first_of("0123456789"))]);
      if (name.empty()) continue;
      at += words(name).size() - 1;
      if (!seen.insert(name).second) continue;
      for (const GpuHandle& gpu : resolve_gpus(name)) {
        if (seen.insert(gpu->label()).second) gpus.push_back(gpu);
      }
    }
  }
  return gpus;
}

std::set<Capability> pasted_capabilities(const PasteText& paste) {
  std::set<Capability> found;
  for (const auto pattern : words("compute capability #.#|cuda capability #.#|cuda capability sm_#|GPU arch sm_#|"
                                  "compatible with CUDA arch #|major #, minor #|Major/Minor version number: #.#",
                                  "|")) {
    for (const PasteMatch& match : paste.find(pattern)) {
      if (mentions_any(paste.before(match, 30), "requir|minimum|least|need|support|built|compiled")) continue;
      auto sm = match.numbers.size() == 2 ? match.numbers[0] * 10 + match.numbers[1] : match.numbers[0];
      if (sm >= 200) sm /= 10;  // __CUDA_ARCH__
      if (sm < 200) found.insert({static_cast<int>(sm)});
    }
  }
  return found;
}

/// The words at the start of `text` that are targets.
std::vector<CodeTarget> pasted_target_run(std::string_view text) {
  std::vector<CodeTarget> targets;
  for (const auto word : words(text, " \t\n,;:=[]\\.")) {
    const auto target = CodeTarget::parse(word);
    if (!target) break;
    targets.push_back(*target);
  }
  return targets;
}

/// "7.5;9.0+PTX" from PyTorch, "75;90-real" from CMake, "750,900" from __CUDA_ARCH_LIST__.
void add_pasted_numbers(std::string_view text, PastedTargets& targets) {
  for (const auto word : words(text.substr(0, text.find('\n')), " \t,;:=")) {
    std::string name(word.substr(0, word.find_first_of("+-")));
    const bool is_dotted = std::erase(name, '.') > 0;
    if (const auto number = to_count(name); number && *number >= 200) name.pop_back();
    auto target = CodeTarget::parse("sm_" + name);
    if (!target) return;
    if (!word.ends_with("-virtual")) targets.insert(*target);
    target->ptx = true;
    if (is_dotted ? word.ends_with("+ptx") : !word.ends_with("-real")) targets.insert(*target);
  }
}

}  // namespace

std::vector<GpuHandle> find_pasted_gpus(const PasteText& paste) {
  auto gpus = pasted_gpu_names(paste);
  const auto stated = pasted_capabilities(paste);
  if (stated.empty()) return gpus;
  std::erase_if(gpus, [&](const GpuHandle& gpu) { return !stated.contains(gpu->arch.capability); });
  for (const Capability capability : stated) {
    const auto has_it = [&](const GpuHandle& gpu) { return gpu->arch.capability == capability; };
    if (std::ranges::none_of(gpus, has_it) && generic_gpu(capability)) gpus.push_back(generic_gpu(capability));
  }
  return gpus;
}

std::vector<CodeTarget> find_pasted_targets(const PasteText& paste) {
  constexpr std::size_t kLongestList = 400;
  PastedTargets targets;
  for (const auto* label : {"supports CUDA capabilities", "get_arch_list()", "code"}) {
    for (const PasteMatch& match : paste.find(label)) {
      for (const CodeTarget& target : pasted_target_run(paste.after(match, kLongestList))) targets.insert(target);
    }
  }
  for (const auto* label : {"CUDA_ARCH_LIST", "CUDA_ARCHITECTURES", "ARCHS", "ggml-cuda.cu was compiled for"}) {
    for (const PasteMatch& match : paste.find(label)) add_pasted_numbers(paste.after(match, kLongestList), targets);
  }
  // Pairs of a virtual target and the code made from it.
  for (const PasteMatch& match : paste.find("compute_#")) {
    const auto run = pasted_target_run(paste.text().substr(match.begin, 40));
    if (run.size() > 1 && paste.after(match, 1) == ",") targets.insert(run[1]);
  }
  // Without -code, -arch also embeds PTX.
  if (!targets.empty()) return {targets.begin(), targets.end()};
  for (const PasteMatch& match : paste.find("-arch")) {
    for (CodeTarget target : pasted_target_run(paste.after(match, 20))) {
      targets.insert(target);
      target.ptx = true;
      targets.insert(target);
    }
  }
  return {targets.begin(), targets.end()};
}

}  // namespace launchcheck
