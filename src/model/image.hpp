#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "base/version.hpp"
#include "hardware/capability.hpp"
#include "model/dim3.hpp"

namespace launchcheck {

/// What one kernel needs and demands in one image. An empty count is unknown; an empty demand is not made.
struct Resources {
  std::optional<std::int64_t> regs;
  std::optional<std::int64_t> static_smem;  ///< without the reserved kilobyte; on 1.x with parameters and 16 bytes
  std::optional<std::int64_t> stack;        ///< local memory of one thread, callees included
  std::optional<std::int64_t> params;
  std::optional<std::int64_t> barriers;
  std::optional<std::int64_t> spill_bytes;  ///< stores plus loads; only compiler output states them
  bool spills = false;
  bool recursive = false;  ///< `stack` has no static bound

  std::optional<std::int64_t> launch_bounds;  ///< .maxntid, as a product
  std::optional<std::int64_t> reg_cap;        ///< .maxnreg, or the cap that the compiler worked under if below 255
  std::optional<Dim3> required_block;         ///< .reqntid
  std::optional<Dim3> required_cluster;       ///< .reqnctapercluster
  std::optional<std::int64_t> max_cluster;    ///< .maxclusterrank
  bool explicit_cluster = false;
  bool blocks_are_clusters = false;

  friend bool operator==(const Resources&, const Resources&) = default;
};

/// What is known of an image (a cubin, a piece of PTX, or a compiler's report of one) beside its kernels.
struct ImageInfo {
  std::optional<CodeTarget> target;    ///< empty where an old log names none
  std::optional<Version> ptx_version;  ///< PTX only
  std::optional<Version> toolkit;
  bool debug = false;     ///< built with -G
  bool unlinked = false;  ///< -rdc code before nvlink, whose numbers are lower bounds
  bool zstd = false;      ///< stored as a zstd frame
  /// Why the code cannot be read (LTO IR, an unknown kind, damage); empty if it can.
  std::string unreadable;

  friend bool operator==(const ImageInfo&, const ImageInfo&) = default;
};

}  // namespace launchcheck
