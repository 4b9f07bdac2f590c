#pragma once

// Makes the host compiler say what it knows of each launch. nvcc turns a CUDA file into C++ for that compiler; we wrap
// each launch in that C++ in a mark (probe.txt), compile it with optimisation, and read the marks in the assembly. So
// constants are followed through variables, macros, helpers and templates exactly as the project's compiler does it.

#include <array>
#include <optional>
#include <string>
#include <vector>

#include "model/launch_site.hpp"
#include "source/code.hpp"

namespace launchcheck {

struct CudaCall {
  /// kUnread and kUnreadSetting are the driver's calls, whose kernel is a handle from elsewhere.
  enum class Kind : char { kChevrons, kLaunch, kUnread, kSetting, kUnreadSetting };

  Kind kind;
  std::size_t at;  ///< its token

  bool launches() const { return kind != Kind::kSetting && kind != Kind::kUnreadSetting; }
};

/// The launches, and the calls that set a kernel's attributes. A mark's `call` is an index of this list.
std::vector<CudaCall> cuda_calls_in(const Code& code);

/// Each changes less of the code than the one before, which leaves less that could fail to compile.
enum class Probing : char { kThroughHelpers, kAllCalls, kChevronsOnly };

/// nvcc's host code for one file, which this borrows.
class HostCode {
 public:
  HostCode(std::string_view text, const Code::FileFilter& is_users);

  const Code& code() const { return code_; }
  bool is_for_clang() const;
  std::string with_marks(Probing probing) const;
  /// The marks in the assembly of that text, one a line, with each kernel under its symbol in the device code.
  std::string marks_in(std::string_view assembly) const;

 private:
  std::string_view text_;
  std::size_t stubs_start_;
  Code code_;
  Code stubs_;  ///< nvcc's own addition, which defines and registers the kernels
};

/// Marks in the same form for a PTX module with line information: its kernels' places, and its own launches.
std::string marks_in_ptx(std::string_view ptx);

/// One copy of a launch in the compiled code. An empty value is not constant.
struct LaunchMark {
  using Extent = std::array<std::optional<std::int64_t>, 3>;

  std::size_t call = 0;
  std::string kernel;  ///< empty if it is chosen at run time
  Extent grid, block, cluster;
  std::optional<std::int64_t> dynamic_smem, cooperative;
  InputBounds bounds;
  bool is_private = false;  ///< no other file can name its kernel
  /// For a launch from device code, in place of `call`.
  std::optional<SourceLocation> place;
  Capability ptx_target;
};

/// A call of cudaFuncSetAttribute.
struct SettingMark {
  std::string kernel;
  std::optional<std::int64_t> attribute, value;
};

struct Marks {
  std::vector<LaunchMark> launches;
  std::vector<SettingMark> settings;
  std::map<std::string, SourceLocation> definitions;
  std::set<Capability> ptx_targets;
  bool are_plain = false;  ///< the runtime's calls were not marked
};

inline constexpr std::string_view kPlainMarks = "plain|\n";
Marks read_marks(std::string_view text);

}  // namespace launchcheck
