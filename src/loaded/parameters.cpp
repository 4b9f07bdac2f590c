#include "loaded/parameters.hpp"

#include "base/text.hpp"
#include "read/demangle.hpp"

namespace launchcheck {

std::vector<protocol::Parameter> parameters_of(const KernelEntry& kernel) {
  const std::string signature = demangle(kernel.symbol);
  auto types = parameter_types(signature);
  if (types.size() != kernel.parameters.size()) types.assign(kernel.parameters.size(), "");
  std::vector<protocol::Parameter> parameters;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const auto [offset, bytes] = kernel.parameters[i];
    const bool only_reads = types[i].ends_with(" const*") || types[i].ends_with(" const* restrict");
    // PyTorch's elementwise kernels take their one output first, and then their inputs.
    const bool writes_first = types[i].starts_with("std::array<char*, ") && contains(signature, "elementwise_kernel<");
    parameters.push_back({offset, bytes, only_reads ? 0 : writes_first ? std::uint32_t{sizeof(char*)} : bytes});
  }
  return parameters;
}

}  // namespace launchcheck
