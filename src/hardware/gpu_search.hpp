#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "hardware/catalogue.hpp"

namespace launchcheck {

/// The products of one compute capability that a typed name may mean.
struct GpuMatch {
  std::string name;  ///< the product's name, or for several products a short name that fits them all
  std::vector<const GpuModel*> models;
};

/// Finds a name as people type it. One match for each compute capability, oldest first; none for an unknown name.
std::vector<GpuMatch> find_gpus(std::string_view typed);

/// Catalogue names to suggest for a name that find_gpus() does not know, nearest first.
std::vector<std::string> nearest_gpu_names(std::string_view typed, std::size_t count = 3);

}  // namespace launchcheck
