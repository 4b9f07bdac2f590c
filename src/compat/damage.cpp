#include "compat/damage.hpp"

#include "compat/code_survey.hpp"

namespace launchcheck {

Damage::Damage(const std::vector<Input>& inputs, Warnings& warnings) {
  constexpr std::uint64_t kMostUnpacked = 4 << 20;
  std::vector<DamagedImage> images;
  std::uint64_t bytes = 0;
  for (const Input& input : inputs) {
    for (const Module& module : input.modules) {
      for (const Image& image : module.images) {
        bytes += image.size;
        if (bytes <= kMostUnpacked || image.info.damaged) images.push_back({&module, &image});
      }
    }
  }
  unpacked_all_ = bytes <= kMostUnpacked;
  for (const auto& [module, image, unused] : images) {
    const ImageInfo info = unpacked_all_ ? image->load().info : image->info;
    if (!info.damaged) continue;
    warnings.push_back(unreadable_warning(*module, info));
    found_.push_back({module, image, warnings.back()});
  }
  if (!unpacked_all_ || bytes == 0) return;
  std::vector<Capability> gpus;
  for (const Architecture& arch : architectures()) gpus.push_back(arch.capability);
  const KernelSet kernels(inputs, gpus);
  for (const KernelHandle& kernel : kernels.find_if_present("")) {
    for (const Build& build : kernel->builds) {
      if ((build.lacks_kernel || (build.resources && build.resources->compiled_out)) && !is_boilerplate(kernel->symbol))
        compiled_out_[&kernels.image_of(*kernel, build)].insert(kernel->symbol);
    }
  }
}

std::vector<std::string> Damage::compiled_out(const Module& module, Capability gpu) const {
  const auto found = compiled_out_.empty() ? compiled_out_.end() : compiled_out_.find(image_for(module, gpu));
  return found != compiled_out_.end() ? std::vector(found->second.begin(), found->second.end())
                                      : std::vector<std::string>();
}

std::string Damage::on(Capability gpu) const {
  for (const auto& [module, image, warning] : found_) {
    if (!image->info.target || image_for(*module, gpu) == image) return warning;
  }
  return {};
}

std::string Damage::unknown_on(Capability gpu) const {
  for (const auto& [module, image, warning] : found_) {
    if (!image->info.may_serve_in_unknown_form(gpu)) continue;
    if (const Image* chosen = image_for(*module, gpu); chosen == nullptr || chosen == image) return warning;
  }
  return {};
}

}  // namespace launchcheck
