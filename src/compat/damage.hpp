#pragma once

#include <map>
#include <set>
#include <string>
#include <vector>

#include "check/kernel_set.hpp"

namespace launchcheck {

/// What only unpacking shows of some inputs, as far as that is quick: damaged images, and kernels that are compiled
/// out.
class Damage {
 public:
  /// Unpacks the images if they are small in all, and warns of each that is damaged.
  Damage(const std::vector<Input>& inputs, Warnings& warnings);

  bool is_found() const { return !found_.empty(); }
  bool is_complete() const { return unpacked_all_; }
  /// What is wrong with an image that this GPU would load; empty if nothing is.
  std::string on(Capability gpu) const;
  /// Names an entry of an unknown kind on which it may depend whether this GPU has code; empty if there is none.
  std::string unknown_on(Capability gpu) const;
  /// The kernels, sorted, that this GPU's image of the module lacks or has no body for, though another image has one.
  std::vector<std::string> compiled_out(const Module& module, Capability gpu) const;

 private:
  struct DamagedImage {
    const Module* module;
    const Image* image;
    std::string warning;
  };

  std::vector<DamagedImage> found_;
  std::map<const Image*, std::set<std::string>> compiled_out_;
  bool unpacked_all_ = false;
};

}  // namespace launchcheck
