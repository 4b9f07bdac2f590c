
#include "base/error.hpp"
#include "base/file.hpp"
#include "base/format.hpp"
#include "base/platform.hpp"
#include "base/text.hpp"
#include "read/binary/elf.hpp"
#include "read/text/ptx.hpp"
#include "toolkit/locate.hpp"
#include "toolkit/ptxas.hpp"

namespace launchcheck {
namespace {

/// nvlink goes by the name.
std::string_view extension_for(std::string_view code) {
  if (code.starts_with("!<arch>")) return "a";
  if (!code.starts_with(ElfFile::kMagic)) return "fatbin";
  return ElfFile(Region::borrowing(code)).header().is_cubin ? "cubin" : "o";
}

}  // namespace

std::string link_device_code(const std::vector<std::string>& parts, Capability gpu) {
  const auto programs = find_tools("nvlink");
  if (programs.empty()) fail("no nvlink was found; put one on PATH, or `pip install nvidia-cuda-nvcc`");
  const TemporaryFolder folder;
  std::vector<std::string> command{programs.front(), "-o", "linked.cubin"};
  CodeTarget target{gpu};
  for (std::string code : parts) {
    if (is_ptx(code)) {
      const CodeTarget ptx_target = read_ptx(code.c_str()).info.target.value();
      if (ptx_target.suffix != CodeTarget::Suffix::kNone) target.suffix = ptx_target.suffix;
      code = assemble(code, ptx_target, gpu, {"-c"}).cubin;
    }
    write_file(folder.path(command.emplace_back(formatted("{}.{}", command.size(), extension_for(code)))), code);
  }
  command.push_back("-arch=" + target.name());
  const auto [status, log] = platform::run_process(command, folder.path());
  if (status != 0) fail("nvlink refused it: {}", trim(log));
  return read_file(folder.path("linked.cubin"));
}

}  // namespace launchcheck
