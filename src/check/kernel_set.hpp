#pragma once

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "check/kernel_pattern.hpp"
#include "model/scenario.hpp"
#include "read/input.hpp"

namespace launchcheck {

using Warnings = std::vector<std::string>;
using KernelHandle = std::shared_ptr<const Kernel>;

/// The image of `module` that `gpu` runs or compiles; null if there is none.
const Image* image_for(const Module& module, Capability gpu, bool ptx_only = false);

/// A module's kernel before it has a name or any numbers; `builds` are its images as far as they were read.
Kernel blank_kernel(const Input& input, const Module& module, std::vector<Build> builds);

std::string unreadable_warning(const Module& module, const ImageInfo& info);

/// The capabilities that the inputs hold code for, oldest first.
std::vector<Capability> own_targets(const std::vector<Input>& inputs);

/// The kernels of some inputs, read as far as some GPUs need. The inputs must outlive it.
class KernelSet {
 public:
  /// Reads every image if one of `patterns` fits no kernel in those that the GPUs would load.
  /// `forces_jit` also reads the PTX that they would compile under CUDA_FORCE_PTX_JIT.
  KernelSet(const std::vector<Input>& inputs, std::vector<Capability> gpus,
            const std::vector<std::string>& patterns = {}, bool forces_jit = false);

  /// The kernels that fit `pattern` best; all for an empty pattern. Throws, with the nearest names, if none does.
  std::vector<KernelHandle> find(const std::string& pattern) const;
  /// The same, but no match is no error.
  std::vector<KernelHandle> find_if_present(const std::string& pattern) const;
  bool has_symbol(std::string_view symbol) const { return by_symbol_.contains(symbol); }
  /// Makes it quick to find these, in place of the patterns that were expected so far.
  void expect(std::vector<std::string> patterns);

  /// Stand-ins for code whose kernels cannot even be named.
  std::vector<KernelHandle> nameless() const;

  /// Where one of the GPUs would compile PTX, asks ptxas what it makes of these kernels.
  void estimate(const std::vector<KernelHandle>& kernels);

  /// The image behind one of a kernel's builds.
  const Image& image_of(const Kernel& kernel, const Build& build) const;

  /// Images that could not be read.
  const Warnings& warnings() const { return warnings_; }

 private:
  struct Entry {
    std::shared_ptr<Kernel> kernel;
    std::vector<const Image*> images;  ///< one for each build
  };

  void read(bool every_image);
  void add(Entry entry);
  const Entry& entry_of(const Kernel& kernel) const;

  const std::vector<Input>& inputs_;
  std::vector<Capability> gpus_;
  bool forces_jit_;
  std::vector<Entry> entries_;
  std::multimap<std::string_view, std::size_t> by_symbol_;
  std::multimap<std::pair<std::string_view, std::string_view>, std::size_t> by_symbol_and_file_;
  std::map<const Kernel*, std::size_t> by_address_;
  PatternIndex index_;
  Warnings warnings_;
};

}  // namespace launchcheck
