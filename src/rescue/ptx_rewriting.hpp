#pragma once

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

namespace launchcheck {

/// A module that holds one kernel of another, and works on that other's variables.
struct KernelCopyPtx {
  std::string text;
  /// The copy reads their addresses from a table in constant memory, which holds address_marker() of each index.
  std::vector<std::string> variables;
};

/// The eight bytes that stand for an address until the program knows it.
std::string address_marker(std::size_t index);

/// Throws Error, with the reason, if the kernel would mean something else in another module.
KernelCopyPtx kernel_copy_ptx(std::string_view ptx, std::string_view symbol);

using RegisterCaps = std::map<std::string, std::int64_t, std::less<>>;

/// The whole module, without debug information, in which those of these kernels that it defines have a cap.
/// Throws Error for one that depends on its count.
std::string capped_ptx(std::string_view ptx, const RegisterCaps& caps);

}  // namespace launchcheck
