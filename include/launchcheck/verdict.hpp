// The values that the headers share, in C++17. cuda.hpp and launch.hpp hold copies, hence no `#pragma once`.

#ifndef LAUNCHCHECK_VERDICT_HPP
#define LAUNCHCHECK_VERDICT_HPP

#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <vector>

#ifdef __CUDACC__
#define LAUNCHCHECK_ANYWHERE __host__ __device__
#else
#define LAUNCHCHECK_ANYWHERE
#endif

namespace launchcheck {
namespace v1 {

/// The extent of a grid, block or cluster: `256`, `{32, 16}` or a CUDA dim3.
struct Dim3 {
  static constexpr std::int64_t kUnstated = INT64_MIN;

  constexpr Dim3() = default;
  LAUNCHCHECK_ANYWHERE constexpr Dim3(std::int64_t width, std::int64_t height = 1, std::int64_t depth = 1)
      : x(width), y(height), z(depth) {}
  template <typename Extent, typename = decltype(Extent::z)>
  LAUNCHCHECK_ANYWHERE constexpr Dim3(const Extent& extent) : Dim3(extent.x, extent.y, extent.z) {}

  constexpr bool stated() const { return x != kUnstated; }
  LAUNCHCHECK_ANYWHERE friend constexpr bool operator==(const Dim3& a, const Dim3& b) {
    return a.x == b.x && a.y == b.y && a.z == b.z;
  }
  LAUNCHCHECK_ANYWHERE friend constexpr bool operator!=(const Dim3& a, const Dim3& b) { return !(a == b); }

  std::int64_t x = kUnstated;
  std::int64_t y = 1;
  std::int64_t z = 1;
};

struct Fix {
  std::string message;
  /// The launch table's columns that it alters, with their new values: {"block", "32x28"}.
  std::map<std::string, std::string> change;
  bool safe = false;  ///< it cannot change the program's results
};

struct Finding {
  std::string rule;      ///< "registers"; `launchcheck explain RULE` tells more
  std::string severity;  ///< "error" or "warning"
  std::string message;
  std::vector<std::string> notes;
  std::vector<Fix> fixes;
};

/// The answer for one launch of one kernel on one GPU. An empty number is not known.
struct Verdict {
  std::string kernel;  ///< demangled
  std::string symbol;
  std::string gpu;
  std::string arch;  ///< "sm_89"
  /// Empty when it cannot be told; `text` then says why.
  std::optional<bool> launches;
  bool estimated = false;  ///< the driver compiles PTX, and the numbers are those of ptxas
  std::optional<int> runtime_error;
  std::optional<int> driver_error;
  std::optional<std::int64_t> regs;
  std::optional<std::int64_t> static_smem;
  std::optional<std::int64_t> max_block;
  std::optional<std::int64_t> blocks_per_sm;
  std::optional<double> occupancy;  ///< from 0 to 1
  /// Errors in the driver's order, then warnings.
  std::vector<Finding> findings;
  /// The whole diagnostic, as the command line prints it.
  std::string text;

  /// An unknown verdict neither fits nor fails.
  bool fits() const { return launches == true; }
  bool fails() const { return launches == false; }
};

namespace detail {

/// The plain members of a verdict. JSON, CSV and the call between a program and the rules are all made from this list.
/// The numbers name the members in that call, so they never change; the next free one is 23.
template <typename Visit>
void declare_result(Visit visit) {
  visit(0, "kernel", &Verdict::kernel);
  visit(1, "symbol", &Verdict::symbol);
  visit(2, "gpu", &Verdict::gpu);
  visit(3, "arch", &Verdict::arch);
  visit(5, "launches", &Verdict::launches);
  visit(6, "estimated", &Verdict::estimated);
  visit(7, "runtime_error", &Verdict::runtime_error);
  visit(8, "driver_error", &Verdict::driver_error);
  visit(12, "blocks_per_sm", &Verdict::blocks_per_sm);
  visit(13, "occupancy", &Verdict::occupancy);
  visit(11, "max_block", &Verdict::max_block);
  visit(9, "regs", &Verdict::regs);
  visit(10, "static_smem", &Verdict::static_smem);
}

}  // namespace detail
}  // namespace v1

// launchcheck's own source has other types of these names.
#ifndef LAUNCHCHECK_OWN_SOURCE
using namespace v1;
#endif

}  // namespace launchcheck

#endif
