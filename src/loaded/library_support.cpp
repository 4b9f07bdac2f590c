// Whether one of NVIDIA's libraries supports the emulated GPU and driver, by the headers of its images.

#include <filesystem>

#include "base/error.hpp"
#include "base/format.hpp"
#include "compat/code_survey.hpp"
#include "files/guard.hpp"
#include "judge/sequels.hpp"
#include "loaded/library_table.hpp"
#include "loaded/loaded_code.hpp"
#include "model/check.hpp"
#include "schema/nvidia_libraries.hpp"

namespace launchcheck {
namespace {

std::vector<SurveyedFile> surveyed(const std::string& file, std::string& trouble) {
  try {
    Warnings unused;
    std::vector<SetAside> none;
    auto groups = survey_code({read_input(as_program_sees(file))}, none, unused);
    if (!groups.empty()) return std::move(groups.front());
  } catch (const Error& error) {
    if (trouble.empty()) trouble = error.what();
  }
  return {};
}

/// libcudnn.so.9 has no code of its own, and opens the libcudnn_*.so.9 beside it.
std::vector<SurveyedFile> files_with_code(const std::filesystem::path& library, std::string& trouble) {
  std::vector<SurveyedFile> files = surveyed(library, trouble);
  const std::string name = library.filename();
  const std::string version = name.substr(std::min(name.find('.'), name.size()));
  if (!files.empty() || !is_nvidia_library(name)) return files;
  std::error_code missing;
  for (const auto& entry : std::filesystem::directory_iterator(library.parent_path(), missing)) {
    const std::string other = entry.path().filename();
    if (other.starts_with(name.substr(0, name.find_first_of("._")) + "_") && other.ends_with(version))
      std::ranges::move(surveyed(entry.path(), trouble), std::back_inserter(files));
  }
  return files;
}

/// Empty if some of the code that the file has for all GPUs runs on this one.
std::optional<Verdict> failure_of(const SurveyedFile& file, Scenario scenario) {
  const bool is_piecemeal = std::ranges::all_of(file.families, &ModuleFamily::specialised);
  std::optional<Verdict> failure;
  // Where some code suits the GPU, it is that code's trouble with the driver that counts.
  const auto weight = [](const Verdict& verdict) {
    return std::pair(verdict.cause() != Rule::kNoImage, verdict.scenario.kernel->builds.size());
  };
  for (const ModuleFamily& family : file.families) {
    if (family.specialised && !is_piecemeal) continue;
    scenario.kernel = family.model;
    Verdict verdict = check(scenario);
    if (!verdict.fails()) return std::nullopt;
    if (!failure || weight(verdict) > weight(*failure)) failure = std::move(verdict);
  }
  return failure;
}

LibrarySupport support_by_file(const VendorLibrary& library, const std::string& path, const Scenario& target) {
  std::string trouble;
  const auto files = files_with_code(path, trouble);
  if (files.empty()) {
    return {.doubt = formatted("whether {} supports this GPU is not known: {}", library.name,
                               trouble.empty() ? path + " has no image that can be read" : trouble)};
  }
  std::vector<Verdict> failures;
  for (const SurveyedFile& file : files) {
    if (auto failure = failure_of(file, target)) failures.push_back(std::move(*failure));
  }
  // One part may be only for the newest GPUs, and another may keep some code for those that were dropped.
  if (failures.size() * 2 <= files.size()) return {};
  const int status = failures.front().cause() == Rule::kNoImage ? library.gpu_error : library.driver_error;
  return {as_library_failure(std::move(failures.front()), library.name, path, status), status};
}

}  // namespace

LibrarySupport LoadedCode::support_of(const protocol::LibraryUse& use, const Scenario& target) {
  const std::pair key(use.call.binary, use.library);
  if (!libraries_.contains(key))
    libraries_[key] = support_by_file(vendor_library(use.library), use.call.binary, target);
  LibrarySupport support = libraries_[key];
  if (support.failure) support.failure = of_function(std::move(*support.failure), use.call.symbol);
  return support;
}

}  // namespace launchcheck
