// Reads binaries, checks launches and computes occupancy, for any GPU and with none. Link launchcheck::launchcheck.
// Every function may be called from several threads at once.

#pragma once

#include <cstdint>
#include <memory>
#include <optional>
#include <stdexcept>
#include <string>
#include <string_view>
#include <vector>

#include "launchcheck/verdict.hpp"

#define LAUNCHCHECK_EXPORT __attribute__((visibility("default")))

namespace launchcheck::v1 {

/// Unreadable input, or a bad value in a Query. The message names the file or member, and the cause.
class LAUNCHCHECK_EXPORT Error : public std::runtime_error {
 public:
  using std::runtime_error::runtime_error;
};

/// Asks for as much shared memory as the GPU allows.
inline constexpr std::int64_t kOptInMax = -1;

/// The options of `launchcheck check`, by their names in a launch table. What is left out skips the rules that need it.
struct Query {
  std::string gpu{};  ///< "RTX 4090", "sm_89", "T4,A100" or "all"; if empty this machine's, else the binary's targets
  std::string driver{};
  std::string toolkit{};

  std::string kernel{};  ///< a name, a part of one or a glob; if empty, every kernel
  Dim3 grid{};
  Dim3 block{};
  Dim3 cluster{};
  std::optional<std::int64_t> dynamic_smem{};
  std::optional<std::int64_t> opt_in{};  ///< bytes, or kOptInMax
  std::optional<std::int64_t> carveout{};
  std::optional<bool> cooperative{};
  bool non_portable_cluster = false;
  std::optional<std::int64_t> argument_bytes{};

  // The kernel's numbers. With a Binary, they replace its own.
  std::optional<std::int64_t> regs{};
  std::optional<std::int64_t> static_smem{};
  std::optional<std::int64_t> stack{};
  std::optional<std::int64_t> params{};
  std::optional<std::int64_t> barriers{};
  std::optional<std::int64_t> launch_bounds{};
  Dim3 required_block{};
  Dim3 required_cluster{};
  bool blocks_are_clusters = false;
  std::string compiled_for{};  ///< "sm_80 compute_80"
  std::optional<std::int64_t> max_cluster{};
  bool explicit_cluster = false;

  // More of the launch, and the settings of its process.
  std::optional<std::int64_t> smem_mode{};
  std::optional<std::int64_t> cluster_mode{};
  std::optional<std::int64_t> newest_attribute{};
  bool force_ptx_jit = false;
  bool disable_ptx_jit = false;
  std::optional<std::int64_t> context_sms{};
  std::optional<std::int64_t> free_mib{};
  std::optional<std::int64_t> tmem_columns{};
};

struct LAUNCHCHECK_EXPORT Report {
  std::vector<Verdict> verdicts;      ///< one for each kernel and GPU
  std::vector<std::string> warnings;  ///< what could not be read
  bool damaged = false;               ///< no verdict fails, but damage hides code that may

  /// There are verdicts, every one fits, and no damage hides another.
  bool fits() const;
  /// At least one verdict fails.
  bool fails() const;
  /// The warnings, then each verdict's diagnostic.
  std::string text() const;
};

/// The verdict for the given block, or for the best one if the query gives none.
struct Occupancy : Verdict {
  Dim3 block;
  std::vector<std::string> limited_by;  ///< of "warps", "registers", "shared memory", "barriers" and "blocks"
  std::vector<std::int64_t> best_blocks;
};

struct OccupancyReport {
  std::vector<Occupancy> results;  ///< one for each kernel and GPU
  std::vector<std::string> warnings;
};

/// One kernel of one image. PTX has no register count.
struct Kernel {
  std::string name;  ///< demangled
  std::string symbol;
  std::string file;
  std::string target;  ///< "sm_90a" or "compute_75"; empty where a log names none
  std::optional<std::int64_t> regs;
  std::optional<std::int64_t> static_smem;
  std::optional<std::int64_t> stack;
  std::optional<std::int64_t> params;
  std::optional<std::int64_t> barriers;
  std::optional<std::int64_t> launch_bounds;
  std::optional<std::int64_t> max_block;
  bool spills = false;
};

struct Listing {
  std::vector<Kernel> kernels;
  std::vector<std::string> warnings;
};

/// A program, library, object file, fat binary, cubin, PTX file, wheel, directory or build log. Cheap to copy.
/// Only headers are read at first: each call unpacks the images that it needs, so the file must stay as it is.
class LAUNCHCHECK_EXPORT Binary {
 public:
  static Binary read(const std::string& path);
  /// `name` stands for the file in messages.
  static Binary from_bytes(const std::string& name, std::string bytes);

  Listing list() const;

  struct Content;
  /// For launchcheck's own use.
  const Content& content() const { return *content_; }

 private:
  explicit Binary(std::shared_ptr<const Content> held) : content_(std::move(held)) {}

  std::shared_ptr<const Content> content_;
};

LAUNCHCHECK_EXPORT Report check(const Binary& binary, const Query& query);
/// Checks the numbers in the query alone.
LAUNCHCHECK_EXPORT Report check(const Query& query);

LAUNCHCHECK_EXPORT OccupancyReport occupancy(const Binary& binary, const Query& query);
LAUNCHCHECK_EXPORT OccupancyReport occupancy(const Query& query);

LAUNCHCHECK_EXPORT std::string_view version();

}  // namespace launchcheck::v1
