#include "judge/coverage.hpp"

#include "base/text.hpp"
#include "locate/library_code.hpp"

namespace launchcheck {

void Coverage::add(const protocol::Registration& registration) {
  for (const auto& [offset, symbol] : registration.kernels) {
    // CUB puts this in every program, only to ask for its attributes.
    if (contains(symbol, "3cub") && contains(symbol, "11EmptyKernelIvE")) continue;
    // These serve cudaMemcpyAsync and cudaMemsetAsync in device code, and come with libcudadevrt.
    if (contains(symbol, "16memcpy_3d_deviceI") || contains(symbol, "16memset_3d_deviceI")) continue;
    files_[registration.file].try_emplace(offset, Kernel{symbol});
  }
}

void Coverage::add(const Coverage& other) {
  for (const auto& [file, kernels] : other.files_) {
    for (const auto& [offset, kernel] : kernels)
      files_[file].try_emplace(offset, kernel).first->second.launched |= kernel.launched;
  }
}

void Coverage::mark_launched(const protocol::FileAddress& host_function) {
  auto& kernels = files_[host_function.file];
  if (const auto kernel = kernels.find(host_function.offset); kernel != kernels.end()) kernel->second.launched = true;
}

Coverage Coverage::own() const {
  Coverage own;
  for (const auto& file : files_) {
    if (!is_framework_binary(file.first)) own.files_.insert(file);
  }
  return own;
}

std::int64_t Coverage::kernels() const {
  std::int64_t count = 0;
  for (const auto& [file, kernels] : files_) count += std::ssize(kernels);
  return count;
}

std::int64_t Coverage::launched() const {
  std::int64_t count = 0;
  for (const auto& [file, kernels] : files_)
    count += std::ranges::count_if(kernels, [](const auto& entry) { return entry.second.launched; });
  return count;
}

bool Coverage::reaches(double percent) const {
  return static_cast<double>(launched()) * 100 >= percent * static_cast<double>(std::max<std::int64_t>(kernels(), 1));
}

std::vector<std::string> Coverage::never_launched() const {
  std::vector<std::string> symbols;
  for (const auto& [file, kernels] : files_) {
    if (std::ranges::any_of(kernels, [](const auto& entry) { return entry.second.symbol.empty(); })) continue;
    for (const auto& [offset, kernel] : kernels) {
      if (!kernel.launched) symbols.push_back(kernel.symbol);
    }
  }
  return symbols;
}

}  // namespace launchcheck
