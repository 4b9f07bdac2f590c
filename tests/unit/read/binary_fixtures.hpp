#pragma once

#include <algorithm>
#include <fstream>
#include <sstream>
#include <string>
#include <vector>

#include "base/error.hpp"
#include "read/input.hpp"

namespace launchcheck {

inline std::string binary_path(const std::string& name) { return LAUNCHCHECK_TEST_DATA "/binaries/" + name; }

inline std::string binary_bytes(const std::string& name) {
  std::ostringstream bytes;
  bytes << std::ifstream(binary_path(name), std::ios::binary).rdbuf();
  return bytes.str();
}

/// One line an image, "sm_90 unlinked: 4 kernels", sorted.
inline std::vector<std::string> image_lines(const Input& input) {
  std::vector<std::string> lines;
  for (const Module& module : input.modules) {
    for (const Image& image : module.images) {
      const auto [info, kernels] = image.load();
      lines.push_back(formatted("{}{}: {}", info.target.value_or(CodeTarget{}).name(), info.unlinked ? " unlinked" : "",
                                info.unreadable.empty() ? formatted("{} kernels", kernels.size()) : info.unreadable));
    }
  }
  std::sort(lines.begin(), lines.end());
  return lines;
}

/// The message of the Error that `work` throws; empty if it throws none.
template <typename Work>
std::string refusal_of(const Work& work) {
  try {
    work();
  } catch (const Error& error) {
    return error.what();
  }
  return {};
}

}  // namespace launchcheck
