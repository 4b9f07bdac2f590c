#include "read/text/paste_error.hpp"

#include <algorithm>

#include "base/text.hpp"

namespace launchcheck {
namespace {

/// Words that name the rule. Their numbers are what is needed, then the limit.
constexpr std::pair<std::string_view, Rule> kPastedRules[] = {
    {"shared memory, Required: #, Hardware limit: #", Rule::kSharedMemory},
    {"out of resource: threads, Required: #, Hardware limit: #", Rule::kRegisters},
    {"out of resource: registers, Required: #, Hardware limit: #", Rule::kRegisters},
    {"threads per block exceeds kernel limit (# > #", Rule::kRegisters},
    {"shared memory exceeds*Allocated: # bytes. Max: #", Rule::kSharedMemory},
    {"shared memory size limit exceeded: requested #, available: #", Rule::kSharedMemory},
    {"failed to set maximum shared memory size (requested #", Rule::kSharedMemory},
    {"failed to set the allowed dynamic shared memory size to #", Rule::kSharedMemory},
    {"out of resource: shared memory", Rule::kSharedMemory},
    {"uses too much shared data", Rule::kSharedMemory},
    {"shared memory exceeds", Rule::kSharedMemory},
    {"shared memory requested exceeds", Rule::kSharedMemory},
    {"uses too much local data", Rule::kLocalMemory},
    {"formal parameter space overflowed (# bytes required, max #", Rule::kParameters},
    {"uses too much parameter space", Rule::kParameters},
    {"unsupported .version #.", Rule::kPtxVersion},
    {"driver on your system is too old", Rule::kDriverVersion},
};

/// Warnings that name the rule, and so give way to an error beside them.
constexpr std::string_view kPastedImageWarnings[] = {"is not compatible with the current PyTorch",
                                                     "PyTorch no longer supports this GPU",
                                                     "has no device code compatible with CUDA arch"};

/// Other wordings of the messages in the error table.
constexpr std::pair<std::string_view, int> kPastedWordings[] = {
    {"too many resources requested", kOutOfResources},
    {"launch out of resources", kOutOfResources},
    {"launch_out_of_resources", kOutOfResources},
    {"invalid configuration arg", kInvalidConfiguration},
    {"invalid configuration", kInvalidConfiguration},
    {"no kernel image", kNoKernelImage},
    {"no binary for gpu", kNoKernelImage},
    {"no_binary_for_gpu", kNoKernelImage},
    {"kernel image is invalid", kInvalidImage},
    {"unsupported toolchain", kUnsupportedPtxVersion},
    {"unsupported_ptx_version", kUnsupportedPtxVersion},
    {"PTX JIT compilation failed", kInvalidPtx},
    {"driver version is insufficient", kInsufficientDriver},
    {"cooperative_launch_too_large", kCooperativeTooLarge},
    {"cluster misconfiguration", kInvalidClusterSize},
    {"illegal memory access", 700},
    {"warp illegal address", 700},
    {"invalid __global__", 700},
    {"invalid __shared__", 700},
    {"launch timed out", 702},
    {"device-side assert triggered", 710},
    {"thread: [#,#,#] Assertion", 710},
    {"invalid value", kInvalidValue},
    {"error_invalid_value", kInvalidValue},
};

constexpr std::string_view kPastedNumbers[] = {
    "cuda error #",   "cuda error (#", "cuda error [#", "cudaError_t #", "runtime error (#", "runtime error #",
    "[#] Call to cu", "(# vs. 0)",     "error code #",  "error code (#", "(code #",          "cuda failure #",
    "error #",        "code #",        "status #",      "returned #",    "CUresult #"};

constexpr std::pair<std::string_view, std::string_view> kPastedStatuses[] = {
    {"cutlass*Error Internal", "CUTLASS"},
    {"kErrorInternal", "CUTLASS"},
    {"CUBLAS_STATUS_EXECUTION_FAILED", "cuBLAS"},
    {"CUDNN_STATUS_EXECUTION_FAILED", "cuDNN"}};

constexpr std::string_view kPasteCudaWords = "cuda|gpu|.cu|culaunch|cumodule|cufunc|kernel|triton|cupy|<<<|nvidia";

/// Words such as "invalid argument" and "error 9" come from many programs.
bool paste_is_about_cuda(const PasteText& paste, const PasteMatch& match) {
  const auto rest = std::string(paste.before(match, 20)) + std::string(paste.after(match, 20));
  if (words(rest, " \n\t.:").empty() || words(rest, " \n\t.:") == std::vector<std::string_view>{"error"}) return true;
  if (mentions_any(paste.before(match, 24), "errno|oserror|winerror|valueerror|exit")) return false;
  const auto next = paste.after(match, 5);
  if (match.numbers.empty() && (next == "error" || next == " for " || next.starts_with("s"))) return false;
  return mentions_any(paste.lines_of(match, 1), kPasteCudaWords) || mentions_any(paste.before(match, 40), "cuda");
}

bool is_everyday_wording(std::string_view words) {
  if (words == "invalid configuration") return true;
  return mentions_any(words,
                      "invalid argument|invalid value|out of memory|unknown error|initialization error|"
                      "operation not|device not ready|invalid resource|misaligned");
}

/// A failed launch comes before the errors that follow from it, and a precise error before a vague one.
int pasted_error_rank(const CudaError& error) {
  return error.stage == "call" ? 2 : error.code == kInvalidValue || error.code == kOutOfMemory ? 1 : 0;
}

std::optional<PastedError> pasted_by_name(const PasteText& paste) {
  std::optional<PastedError> best;
  std::pair<int, std::size_t> best_place;
  const auto consider = [&](std::string_view wording, const CudaError& error) {
    if (wording.empty()) return;
    for (const PasteMatch& match : paste.find(wording)) {
      if (is_everyday_wording(wording) && !paste_is_about_cuda(paste, match)) continue;
      const auto next = paste.after(match, 1);
      const bool is_name = wording == error.runtime_name || wording == error.driver_name;
      if (is_name && !next.empty() && is_letter(next[0])) continue;
      const std::pair place(pasted_error_rank(error), match.begin);
      if (!best || place < best_place) {
        best = PastedError{.cuda = &error, .context = std::string(paste.lines_of(match, 2))};
        best_place = place;
      }
      return;
    }
  };
  for (const CudaError& error : cuda_errors()) {
    for (const auto wording : {error.message, error.runtime_name, error.driver_name}) consider(wording, error);
  }
  for (const auto& wording : kPastedWordings) consider(wording.first, *find_cuda_error(wording.second));
  return best;
}

std::optional<PastedError> pasted_code(std::int64_t number, std::string_view context) {
  for (const CudaError& error : cuda_errors()) {
    if (error.code == number) return PastedError{.cuda = &error, .context = std::string(context)};
  }
  for (const CudaError& error : cuda_errors()) {
    if (error.old_runtime_code == number)
      return PastedError{.cuda = &error, .old_number = error.old_runtime_code, .context = std::string(context)};
  }
  return std::nullopt;
}

std::optional<PastedError> pasted_by_number(const PasteText& paste) {
  if (const auto alone = to_count(trim(paste.text()))) return pasted_code(*alone, "");
  for (const PasteMatch& match : paste.find("returned (0x")) {
    const auto number = std::strtol(std::string(paste.after(match, 4)).c_str(), nullptr, 16);
    if (paste_is_about_cuda(paste, match)) return pasted_code(number, paste.lines_of(match));
  }
  for (const auto pattern : kPastedNumbers) {
    for (const PasteMatch& match : paste.find(pattern)) {
      const auto next = paste.after(match, 2);
      const auto line = paste.lines_of(match);
      if ((next.size() == 2 && next[0] != ' ' && is_digit(next[1])) || !paste_is_about_cuda(paste, match)) continue;
      // Build tools and NVIDIA's libraries have numbers of their own.
      if (mentions_any(line, "make|ninja|exit|cublas|cudnn|cufft|curand|cusparse|cusolver|nccl|nvrtc|nvml")) continue;
      if (auto error = pasted_code(match.numbers[0], line)) return error;
    }
  }
  return std::nullopt;
}

std::optional<PastedError> pasted_by_rule(const PasteText& paste) {
  for (const auto& [pattern, rule] : kPastedRules) {
    const auto found = paste.find(pattern);
    if (found.empty()) continue;
    PastedError error{.rule = rule, .context = std::string(paste.lines_of(found[0]))};
    if (!found[0].numbers.empty() && rule != Rule::kPtxVersion) error.needed = found[0].numbers[0];
    if (found[0].numbers.size() > 1) error.limit = found[0].numbers[1];
    return error;
  }
  // Triton's numbers, quoted without their subject. No limit on threads or tensor memory is this large.
  constexpr std::int64_t kLeastSharedLimit = 16384;
  for (const PasteMatch& match : paste.find("Required: #, Hardware limit: #")) {
    if (match.numbers[1] >= kLeastSharedLimit)
      return PastedError{.rule = Rule::kSharedMemory, .needed = match.numbers[0], .limit = match.numbers[1]};
  }
  return std::nullopt;
}

}  // namespace

std::optional<PastedError> find_pasted_error(const PasteText& paste) {
  auto named = pasted_by_name(paste);
  // An autotuner logs the configurations that it skips, so a fault in a running kernel matters more.
  if (named && named->cuda->stage == "run") return named;
  if (auto stated = pasted_by_rule(paste)) return stated;
  if (named && named->cuda->stage != "call") return named;
  for (const auto warning : kPastedImageWarnings) {
    if (paste.has(warning)) return PastedError{.rule = Rule::kNoImage};
  }
  if (named) return named;
  if (auto numbered = pasted_by_number(paste)) return numbered;
  for (const auto& [pattern, library] : kPastedStatuses) {
    if (paste.has(pattern)) return PastedError{.library = library};
  }
  return std::nullopt;
}

}  // namespace launchcheck
