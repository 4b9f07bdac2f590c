#include "read/text/paste_facts.hpp"

#include <set>

#include "base/error.hpp"
#include "base/text.hpp"
#include "read/text/build_log.hpp"
#include "read/text/columns.hpp"
#include "read/text/device_query.hpp"

namespace launchcheck {
namespace {

struct PastedSetting {
  std::string_view column;
  std::string_view patterns;  ///< separated by `|`
};

constexpr PastedSetting kPastedSizes[] = {
    {"block",
     "block (#,#,#)|block [#x#x#]|block (#,#)|block (#,)|blockDim (#,#,#)|blockDim (#,#)|block dims (#,#,#)|"
     "block dimensions: #x#x#|block size #x#|block size (#,#,#)|block size (#,#)|blocks of #x#|blocks of # threads|"
     "block dimensions are #x#|block size is #x#|block dimensions of (#,#,#)|"
     "# threads per block|dim3 threads(#,#)|dim3 threads(#,#,#)|<<<#,#>>>|<<<#,#,#>>>"},
    {"grid",
     "grid (#,#,#)|grid [#x#x#]|grid (#,#)|grid (#,)|gridDim (#,#,#)|gridDim (#,#)|grid dims (#,#,#)|"
     "grid dimensions: #x#x#|grid size #x#x#|grid size (#,#,#)|grid (x=#, y=#, z=#)|"
     "#x#x# grid|<<<#,#>>>|<<<#,#,#>>>"},
    {"dynamic_smem", "MaxDynamicSharedMemorySize, #)|dynamic shared memory: # bytes|sharedMemBytes #|<<<#,#,#>>>"},
    {"opt_in", "MaxDynamicSharedMemorySize, #)"},
    {"regs", "used # registers|uses # registers|# registers per thread"},
    {"launch_bounds", "__launch_bounds__(#)"},
};

constexpr std::string_view kPasteLimitWords = "max|limit|total|up to|at most|assert";

std::set<std::string> pasted_sizes(const PasteText& paste, const PastedSetting& setting) {
  std::set<std::string> values;
  for (const auto pattern : words(setting.patterns, "|")) {
    for (PasteMatch match : paste.find(pattern)) {
      const auto head = paste.before(match, 40);
      if (mentions_any(head.substr(head.rfind('\n') + 1), kPasteLimitWords)) continue;
      if (pattern.starts_with("#") && (head.ends_with('x') || head.ends_with('*'))) continue;
      if (const auto next = paste.after(match, 2); pattern.ends_with("#") && mentions_any(next, "x|*")) continue;
      if (pattern.starts_with("<<<")) {
        const std::size_t place = setting.column == "grid" ? 0 : setting.column == "block" ? 1 : 2;
        match.numbers = {match.numbers[place]};
      }
      match.numbers.resize(3, 1);
      values.insert(Dim3{match.numbers[0], match.numbers[1], match.numbers[2]}.text());
    }
  }
  return values;
}

std::set<std::string> pasted_versions(const PasteText& paste, std::string_view labels, bool is_driver) {
  constexpr int kOldestDriver = 100;
  constexpr int kLeastCudaNumber = 2000;  // cudaDriverGetVersion gives 13000 for CUDA 13.0
  std::set<std::string> values;
  for (const auto label : words(labels, "|")) {
    for (const PasteMatch& match : paste.find(label)) {
      auto rest = paste.after(match, 40);
      rest.remove_prefix(std::min(rest.size(), rest.find_first_not_of(" \t:=")));
      rest = rest.substr(0, rest.find_first_not_of("0123456789."));
      if (rest.ends_with('.')) rest.remove_suffix(1);
      auto version = Version::parse(rest);
      if (!version || (version->major_part() >= kOldestDriver) != is_driver) continue;
      if (version->major_part() >= kLeastCudaNumber) continue;
      if (!is_driver && (!contains(rest, ".") || version->major_part() == 0)) continue;
      // Old releases print 3.2 as 3.20.
      if (!is_driver && version->major_part() <= 3 && version->minor_part() >= 10)
        version = Version(version->major_part(), version->minor_part() / 10);
      values.insert(is_driver ? version->text() : version->release().text());
    }
  }
  return values;
}

void set_pasted(PastedFacts& facts, std::string_view column, const std::set<std::string>& values) {
  if (values.size() > 1) {
    facts.notes.push_back(formatted("the text gives several values for {} ({}), so none is used", column,
                                    list_in_words({values.begin(), values.end()}, 4)));
  }
  if (values.size() != 1) return;
  try {
    find_column(column)->set(facts.settings, *values.begin());
  } catch (const Error& error) {
    facts.notes.push_back(formatted("{} is not used: {}", column, error.what()));
  }
}

void find_pasted_versions(const PasteText& paste, PastedFacts& facts) {
  set_pasted(facts, "driver", pasted_versions(paste, "driver version|KMD version|driver|kernel module", true));
  // What a framework was built with decides, not the nvcc that happens to be installed beside it.
  auto toolkits = pasted_versions(paste, "CUDA used to build PyTorch|torch.version.cuda", false);
  if (toolkits.empty()) {
    for (const PasteMatch& match : paste.find("+cu#")) {
      const auto number = match.numbers[0];
      if (number >= 80 && number < 200) toolkits.insert(formatted("{}.{}", number / 10, number % 10));
    }
  }
  if (toolkits.empty())
    toolkits = pasted_versions(paste, "compilation tools, release|CUDA runtime version|CUDA toolkit", false);
  auto ceilings = pasted_versions(paste, "CUDA driver version|CUDA UMD version", false);
  for (const PasteMatch& match : paste.find("too old (found version #)"))
    ceilings = {formatted("{}.{}", match.numbers[0] / 1000, match.numbers[0] % 1000 / 10)};
  if (paste.has_any("NVIDIA-SMI #")) ceilings.merge(pasted_versions(paste, "CUDA version", false));
  for (const PasteMatch& match : paste.find("Driver Version / Runtime Version #.# / #.#")) {
    ceilings = {formatted("{}.{}", match.numbers[0], match.numbers[1])};
    if (toolkits.empty()) toolkits = {formatted("{}.{}", match.numbers[2], match.numbers[3])};
  }
  set_pasted(facts, "toolkit", toolkits);
  if (ceilings.size() == 1) facts.driver_cuda = Version::parse(*ceilings.begin());
}

}  // namespace

PastedFacts find_pasted_facts(std::string_view decoded, const PasteText& paste) {
  PastedFacts facts;
  // A paste is often cut short, and the rest of it is still of use.
  const auto if_whole = [&](const auto& read) {
    try {
      read();
    } catch (const Error& error) {
      facts.notes.emplace_back(error.what());
    }
  };
  if_whole([&] { facts.gpus = read_device_query(decoded, facts.notes); });
  if_whole([&] {
    if (auto log = read_build_log("the text", decoded)) facts.logs.push_back(std::move(*log));
  });
  if (facts.gpus.empty()) facts.gpus = find_pasted_gpus(paste);
  for (const PastedSetting& setting : kPastedSizes) {
    if (setting.column != "regs" || facts.logs.empty()) set_pasted(facts, setting.column, pasted_sizes(paste, setting));
  }
  find_pasted_versions(paste, facts);
  facts.settings.compiled_for = find_pasted_targets(paste);
  return facts;
}

}  // namespace launchcheck
