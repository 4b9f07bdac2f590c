#include "toolkit/ptxas.hpp"

#include <algorithm>
#include <cstring>
#include <map>

#include "base/error.hpp"
#include "base/file.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"
#include "hardware/releases.hpp"
#include "read/binary/cubin.hpp"
#include "read/text/build_log.hpp"
#include "toolkit/cache.hpp"
#include "toolkit/locate.hpp"

namespace launchcheck {
namespace {

struct PtxasRun {
  int status = 0;
  std::string log;
  std::string cubin;
};

/// On a full disk ptxas leaves part of its cubin and still exits with 0. Both of an ELF file's tables lie at its end.
bool is_whole(std::string_view cubin) {
  constexpr std::size_t kHeaderBytes = 64, kSegmentTable = 32, kSectionTable = 40, kSegmentSize = 54, kSectionSize = 58;
  const auto table_fits = [&](std::size_t place, std::size_t size_and_count) {
    std::uint64_t start = 0;
    std::uint16_t entries[2] = {};
    std::memcpy(&start, cubin.data() + place, sizeof start);
    std::memcpy(entries, cubin.data() + size_and_count, sizeof entries);
    return start + std::uint64_t{entries[0]} * entries[1] <= cubin.size();
  };
  return cubin.size() >= kHeaderBytes && table_fits(kSegmentTable, kSegmentSize) &&
         table_fits(kSectionTable, kSectionSize);
}

PtxasRun run_ptxas(std::vector<std::string> command, const std::string& ptx, CacheKind kind) {
  const auto program = platform::status_of(command.front()).value_or(platform::FileStatus{});
  const std::string key = formatted("{} {} {}\n{}", program.size, program.modified, join(command, " "), ptx);
  if (const auto entry = cached(key, kind); entry && entry->find('\0') != entry->npos) {
    PtxasRun run{0, entry->substr(0, entry->find('\0')), entry->substr(entry->find('\0') + 1)};
    if (is_whole(run.cubin)) return run;
  }
  const TemporaryFolder folder;
  write_file(folder.path("code.ptx"), ptx);
  command.insert(command.end(), {"-o", "code.cubin", "code.ptx"});
  auto [status, log] = platform::run_process(command, folder.path());
  if (status != 0) return {status, std::move(log), {}};
  PtxasRun run{0, std::move(log), read_file(folder.path("code.cubin"))};
  if (!is_whole(run.cubin)) fail("ptxas wrote only a part of its output; is {} full?", scratch_folder(false));
  store_in_cache(key, run.log + '\0' + run.cubin, kind);
  return run;
}

std::vector<KernelEntry> kernels_in(const Input& input) {
  std::vector<KernelEntry> kernels;
  for (const Module& module : input.modules) {
    for (const Image& image : module.images) {
      ImageContent content = image.load();
      if (!content.info.unreadable.empty()) fail("what ptxas made of it cannot be read: {}", content.info.unreadable);
      std::ranges::move(content.kernels, std::back_inserter(kernels));
    }
  }
  return kernels;
}

/// A cubin shows that a kernel spills, but only the log says how much.
Assembly assembly_from(PtxasRun run) {
  std::map<std::string, std::optional<std::int64_t>> spill_bytes;
  // A part that is yet to be linked may have no kernel.
  if (const auto log = contains(run.log, "entry function") ? read_build_log("ptxas", run.log) : std::nullopt) {
    for (const auto& kernel : kernels_in(*log)) spill_bytes[kernel.symbol] = kernel.resources.spill_bytes;
  }
  auto kernels = kernels_in(read_input("ptxas", run.cubin));
  for (auto& kernel : kernels) kernel.resources.spill_bytes = spill_bytes[kernel.symbol];
  return {std::move(run.cubin), std::move(kernels)};
}

bool driver_loads(const Version& driver, const std::string& cubin) {
  const auto toolkit = read_cubin(ElfFile(Region::borrowing(cubin))).info.toolkit;
  return !toolkit || oldest_driver_for_runtime(*toolkit) <= driver;
}

std::string first_complaint(std::string_view log) {
  for (const auto line : split(log, '\n')) {
    if (contains(line, "error") || contains(line, "fatal")) return std::string(trim(line));
  }
  return "it ended without a message";
}

}  // namespace

Assembly assemble(const std::string& ptx, const CodeTarget& ptx_target, Capability gpu,
                  const std::vector<std::string>& options, const AssemblyUse& use) {
  static const auto programs = find_tools("ptxas");
  if (programs.empty()) {
    fail("no ptxas was found to {} it; put one on PATH, or `pip install nvidia-cuda-nvcc`",
         use.kind == CacheKind::kEstimates ? "estimate" : "compile");
  }
  std::string complaint;
  for (const auto& program : programs) {
    std::vector<std::string> command{program, "-v", "-arch", CodeTarget{gpu, ptx_target.suffix, false}.name()};
    command.insert(command.end(), options.begin(), options.end());
    PtxasRun run = run_ptxas(std::move(command), ptx.substr(0, ptx.find('\0')), use.kind);
    if (run.status == 0 && (!use.driver || driver_loads(*use.driver, run.cubin))) return assembly_from(std::move(run));
    if (complaint.empty())
      complaint = run.status == 0 ? "it is of a newer major release than the driver" : first_complaint(run.log);
  }
  if (const Architecture* arch = find_architecture(gpu); arch != nullptr && contains(complaint, "gpu-name")) {
    fail("this ptxas cannot build for {}; those of CUDA {} to {} can", gpu.name(), arch->first_toolkit.text(),
         newest_toolkit_for(*arch).text());
  }
  fail("ptxas could not assemble it for {}: {}", gpu.name(), complaint);
}

std::vector<std::string> code_options(std::string_view stored) {
  static constexpr std::string_view kSwitches[] = {"-g",
                                                   "--device-debug",
                                                   "-lineinfo",
                                                   "--generate-line-info",
                                                   "--dont-merge-basicblocks",
                                                   "--return-at-end",
                                                   "-c",
                                                   "--compile-only",
                                                   "-O0",
                                                   "-O1",
                                                   "-O2",
                                                   "-O3"};
  static constexpr std::string_view kWithValue[] = {
      "-maxrregcount",  "--maxrregcount",         "-O",       "--opt-level",    "-fmad",         "--fmad",
      "-dlcm",          "--def-load-cache",       "-maxntid", "--maxntid",      "-minnctapersm", "--minnctapersm",
      "-regUsageLevel", "--register-usage-level", "-Ofc",     "--Ofast-compile"};
  std::vector<std::string> options;
  const auto parts = words(stored, std::string_view(" \t\n=\0", 5));
  for (std::size_t i = 0; i < parts.size(); ++i) {
    if (std::ranges::count(kSwitches, parts[i]) > 0) {
      options.emplace_back(parts[i]);
    } else if (std::ranges::count(kWithValue, parts[i]) > 0 && i + 1 < parts.size() && !parts[i + 1].starts_with('-')) {
      options.emplace_back(parts[i]);
      options.emplace_back(parts[++i]);
    }
  }
  return options;
}

}  // namespace launchcheck
