#include "compat/code_survey.hpp"

#include <algorithm>
#include <map>

#include "base/error.hpp"
#include "base/format.hpp"
#include "base/text.hpp"
#include "hardware/releases.hpp"
#include "model/image_choice.hpp"
#include "schema/nvidia_libraries.hpp"

namespace launchcheck {
namespace {

bool is_loadable(const ImageInfo& info) {
  return info.target && (info.unreadable.empty() || info.form == EntryForm::kTileIr);
}

/// PTX headers and small cubins tell it cheaply.
std::optional<Version> toolkit_of_file(const std::vector<const Module*>& modules) {
  constexpr std::ptrdiff_t kCubinsOpened = 3;
  std::optional<Version> toolkit;
  std::optional<Version> ptx;
  std::vector<const Image*> cubins;
  for (const Module* module : modules) {
    for (const Image& image : module->images) {
      ptx = std::max(ptx, image.info.ptx_version);
      if (is_loadable(image.info) && !image.info.target->ptx) cubins.push_back(&image);
    }
  }
  const auto first =
      std::ranges::find_if(toolkits(), [&](const Toolkit& release) { return ptx && release.ptx >= ptx; });
  if (first != toolkits().end()) toolkit = first->version;
  const auto opened = cubins.begin() + std::min(kCubinsOpened, std::ssize(cubins));
  std::ranges::partial_sort(cubins, opened, {}, &Image::size);
  std::for_each(cubins.begin(), opened,
                [&](const Image* image) { toolkit = std::max(toolkit, image->load().info.toolkit); });
  return toolkit;
}

std::vector<CodeTarget> targets_of(const ModuleFamily& family) {
  std::vector<CodeTarget> targets;
  targets.reserve(family.model->builds.size());
  for (const Build& build : family.model->builds) targets.push_back(*build.info.target);
  return targets;
}

bool is_specific(const CodeTarget& target) { return target.suffix != CodeTarget::Suffix::kNone; }

/// `-arch=sm_90a` adds plain PTX, which does not make the module general.
bool is_only_specific(const ModuleFamily& family) {
  const auto targets = targets_of(family);
  return std::ranges::any_of(targets, is_specific) &&
         std::ranges::all_of(targets, [](const CodeTarget& target) { return target.ptx || is_specific(target); });
}

/// The family that stands for the file's build settings: the one for the most GPUs, then the largest.
const ModuleFamily& general_family(const SurveyedFile& file) {
  return *std::ranges::max_element(file.families, {}, [](const ModuleFamily& family) {
    const auto targets = targets_of(family);
    const auto reach = std::ranges::count_if(architectures(), [&](const Architecture& arch) {
      return std::ranges::any_of(targets, [&](const CodeTarget& target) {
        return suitability(target, arch.capability) == Suitability::kNative;
      });
    });
    return std::tuple(!family.loaded_on_demand, !is_only_specific(family), reach, family.modules.size());
  });
}

void mark_specialised(SurveyedFile& file) {
  const ModuleFamily& general = general_family(file);
  // A library that loads its code piece by piece, as cuFFT does, has no general module.
  const bool piecemeal =
      is_only_specific(general) || std::ranges::all_of(file.families, [&](const ModuleFamily& family) {
        return family.loaded_on_demand ||
               (file.chooses_its_kernels && family.modules.size() == 1 && file.families.size() > 1);
      });
  for (ModuleFamily& family : file.families) {
    family.general = &family == &general;
    family.specialised =
        piecemeal ||
        (!family.general && (file.chooses_its_kernels || family.loaded_on_demand || is_only_specific(family)));
  }
  file.optional |= is_only_specific(general);
}

/// nvcc's link step adds an empty module for its default target, which must not pass for support of that GPU.
void drop_idle_families(SurveyedFile& file) {
  if (file.families.size() < 2) return;
  auto& families = file.families;
  const auto has_kernels = [](const ModuleFamily& family) { return !has_no_kernels(family.modules); };
  const auto idle = std::stable_partition(families.begin(), families.end(), has_kernels);
  if (idle != families.begin()) families.erase(idle, families.end());
}

/// NVIDIA's own files have a number in their names, and a wrapper such as libcublas_ops.so has none.
bool is_nvidias_own(const std::string& name) {
  return is_nvidia_library(name) && (!name.ends_with(".so") || !contains(name, "_") || name.starts_with("libcudnn_"));
}

SurveyedFile survey_file(const std::vector<const Module*>& modules, const SpecialFile* special, Warnings& warnings) {
  const Module& first = *modules.front();
  const std::string& name = first.file;
  SurveyedFile file{
      name, {}, is_nvidias_own(base_name(name)), special != nullptr && special->is_optional(), first.host_cpu, special};
  const auto toolkit = toolkit_of_file(modules);
  // A static runtime is as new as the toolkit.
  const auto runtime = first.runtime || !first.is_program ? first.runtime : toolkit;
  using Header = std::tuple<CodeTarget, std::optional<Version>, std::optional<Version>, bool, EntryForm>;
  std::map<std::pair<std::vector<Header>, bool>, std::size_t> positions;
  std::int64_t unread = 0;
  for (const Module* module : modules) {
    std::vector<Header> headers;
    for (const Image& image : module->images) {
      const ImageInfo& info = image.info;
      if (!is_loadable(info)) continue;
      headers.emplace_back(*info.target, info.ptx_version, info.form == EntryForm::kTileIr ? info.toolkit : toolkit,
                           info.zstd, info.form);
    }
    unread += headers.empty() ? 1 : 0;
    if (headers.empty()) continue;
    std::ranges::sort(headers);
    const auto [position, is_new] = positions.try_emplace({headers, module->loaded_on_demand}, file.families.size());
    if (is_new) {
      auto model = std::make_shared<Kernel>(Kernel{.file = name, .compiled = true, .runtime = runtime});
      for (const auto& [target, ptx, built_with, zstd, form] : headers)
        model->builds.push_back(
            {{.target = target, .ptx_version = ptx, .toolkit = built_with, .zstd = zstd, .form = form}, Resources{}});
      file.families.push_back({model, {}, module->loaded_on_demand});
    }
    file.families[position->second].modules.push_back(module);
  }
  if (unread > 0)
    warnings.push_back(formatted("{}: {} with no image that can be read, such as LTO IR, not judged", name,
                                 counted(unread, "module")));
  if (!file.chooses_its_kernels) drop_idle_families(file);
  if (!file.families.empty()) mark_specialised(file);
  return file;
}

using ModulesByFile = std::map<std::string_view, std::vector<const Module*>>;

/// A folder that holds all the files says nothing of any one, as when the user names `tests/build`.
const SpecialFile* special_among(const ModulesByFile& files, std::string_view name) {
  const std::string_view first = files.begin()->first;
  const auto same = std::ranges::mismatch(first, files.rbegin()->first).in1 - first.begin();
  const SpecialFile* special = find_special_file(name.substr(first.substr(0, same).find_last_of("/(") + 1));
  if (special != nullptr) return special;
  special = find_special_file(name);
  return special != nullptr && !special->is_test_data() ? special : nullptr;
}

void move_aside(ModulesByFile& files, std::vector<SetAside>& set_aside) {
  if (files.size() < 2) return;
  std::vector<SetAside> idle;
  for (const auto& [name, modules] : files) {
    const SpecialFile* special = special_among(files, name);
    const bool is_test_data = special != nullptr && special->is_test_data();
    if (is_test_data || has_no_kernels(modules)) {
      idle.push_back({std::string(name), std::ssize(modules),
                      is_test_data ? SetAside::Reason::kTestData : SetAside::Reason::kNoKernels});
    }
  }
  if (idle.size() == files.size()) return;
  for (const SetAside& file : idle) files.erase(file.file);
  std::ranges::move(idle, std::back_inserter(set_aside));
}

bool is_triton_entry(const Module& module) { return module.triton_launch.has_value(); }

}  // namespace

std::string variant_stem(const std::string& file) {
  std::string stem = file;
  for (const std::string_view marker : {"cuda", "cu", "sm", "sm_"}) {
    for (auto at = stem.find(marker); at != stem.npos; at = stem.find(marker, at + 1)) {
      const auto digits = at + marker.size();
      const auto end = std::min(stem.find_first_not_of("0123456789", digits), stem.size());
      if (end >= digits + 2 && (at == 0 || !is_letter(stem[at - 1]))) stem.erase(digits, end - digits);
    }
  }
  return stem;
}

bool has_no_kernels(const std::vector<const Module*>& modules) {
  constexpr std::uint64_t kLargestUnpacked = 64 << 10;
  std::uint64_t bytes = 0;
  for (const Module* module : modules) {
    if (module->images.empty()) return false;
    bytes += std::ranges::min_element(module->images, {}, &Image::size)->size;
  }
  return bytes <= kLargestUnpacked && std::ranges::all_of(modules, [](const Module* module) {
           return std::ranges::all_of(kernel_symbols(*module), is_boilerplate);
         });
}

std::string base_name(std::string_view file) {
  while (file.ends_with(')')) file.remove_suffix(1);
  return std::string(file.substr(file.find_last_of("/(") + 1));
}

std::vector<Alternatives> survey_code(const std::vector<Input>& inputs, std::vector<SetAside>& set_aside,
                                      Warnings& warnings) {
  std::vector<Alternatives> groups;
  for (const Input& input : inputs) {
    ModulesByFile by_file;
    for (const Module& module : input.modules) {
      if (!is_triton_entry(module)) by_file[module.file].push_back(&module);
    }
    if (const auto entry = std::ranges::find_if(input.modules, is_triton_entry); entry != input.modules.end()) {
      const std::string why = formatted(
          "{}: Triton compiles for the GPU that it finds, so its cache does not tell which GPUs are supported; use "
          "`check`",
          entry->file);
      if (by_file.empty() && inputs.size() == 1) fail("{}", why);
      warnings.push_back(why);
    }
    move_aside(by_file, set_aside);
    std::map<std::string, Alternatives> by_stem;
    std::vector<std::string> may_hide_ptx;
    for (const auto& [name, modules] : by_file) {
      if (!modules.front()->lists_all_images) may_hide_ptx.emplace_back(name);
      SurveyedFile file = survey_file(modules, special_among(by_file, name), warnings);
      if (!file.families.empty()) by_stem[variant_stem(file.name)].push_back(std::move(file));
    }
    if (!may_hide_ptx.empty())
      warnings.push_back(list_in_words(may_hide_ptx, 1) +
                         ": this input does not show all of the build's PTX, so more GPUs may work");
    for (auto& [stem, files] : by_stem) groups.push_back(std::move(files));
  }
  return groups;
}

std::vector<std::string> kernel_symbols(const Module& module) {
  const Image& smallest = *std::ranges::min_element(module.images, {}, [](const Image& image) {
    return std::pair(!image.info.target || !image.info.unreadable.empty(), image.size);
  });
  ImageContent content = smallest.load();
  std::vector<std::string> symbols;
  symbols.reserve(content.kernels.size());
  for (KernelEntry& entry : content.kernels) symbols.push_back(std::move(entry.symbol));
  // What cannot be read must not pass as a module with no kernels.
  if (!content.info.unreadable.empty() || smallest.size == 0) symbols.emplace_back("(unread)");
  return symbols;
}

}  // namespace launchcheck
