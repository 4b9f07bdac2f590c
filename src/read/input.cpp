#include "read/input.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "read/binary/archive.hpp"
#include "read/binary/cubin.hpp"
#include "read/binary/fatbin.hpp"
#include "read/binary/file.hpp"
#include "read/binary/host.hpp"
#include "read/binary/payload.hpp"
#include "read/text/build_log.hpp"
#include "read/text/decode.hpp"
#include "read/text/ptx.hpp"

namespace launchcheck {
namespace {

/// A cubin or PTX file has no header apart from itself, so it is read once here to describe it.
Module bare_module(const std::string& name, ImageInfo info, const Region& code) {
  return {.file = name, .images = {image_of(std::move(info), {code, Payload::Codec::kStored, code.size()})}};
}

/// False if `region` is neither an ELF file nor a fat binary.
bool read_object(const std::string& name, const Region& region, Input& input) {
  if (region.starts_with(kFatbinMagic)) {
    add_modules(name, read_containers(region, Placement::kUnknown), input);
    return true;
  }
  if (!region.starts_with(ElfFile::kMagic)) return false;
  const ElfFile elf(region);
  if (elf.header().is_cubin) {
    input.modules.push_back(bare_module(name, read_cubin(elf).info, region));
  } else {
    input.is_program = true;
    read_host_binary(name, elf, input);
  }
  return true;
}

void read_archive(const std::string& name, const Region& region, Input& input) {
  std::vector<std::string> foreign;
  for_each_member(name, region, [&](const std::string& member, const Region& content) {
    if (!read_object(formatted("{}({})", name, member), content, input)) foreign.push_back(member);
  });
  if (foreign.empty()) return;
  input.warnings.push_back(formatted("{}: members that are neither ELF files nor fat binaries were not read: {}", name,
                                     list_in_words(foreign, 3)));
}

/// Empty if `region` is in none of the binary formats.
std::optional<Input> read_binary(const std::string& name, const Region& region) {
  Input input;
  if (region.starts_with(kArchiveMagic) || region.starts_with(kThinArchiveMagic)) {
    read_archive(name, region, input);
  } else if (!read_object(name, region, input)) {
    return std::nullopt;
  }
  if (!input.modules.empty()) return input;
  if (input.warnings.empty()) fail("holds no CUDA device code");
  fail("holds no CUDA device code that can be read ({})", input.warnings.front());
}

[[noreturn]] void fail_as_foreign(const Region& region) {
  static constexpr std::pair<std::string_view, std::string_view> kKnownFormats[] = {
      {"MZ", "a Windows program or library, which launchcheck does not read"},
      {"\xCF\xFA\xED\xFE", "a macOS program or library, which launchcheck does not read"},
      {"BC\xC0\xDE", "LLVM bitcode, which has no machine code until it is linked"},
      {"PK\x03\x04", "a zip archive or Python wheel; unpack it first"},
      {"\x1F\x8B", "compressed with gzip; unpack it first"},
      {"\x28\xB5\x2F\xFD", "compressed with zstd; unpack it first"},
      {"\3757zXZ", "compressed with xz; unpack it first"},
  };
  for (const auto& [magic, description] : kKnownFormats) {
    if (region.starts_with(magic)) fail("is {}", description);
  }
  fail("is not an executable, library, object file, fat binary, cubin, PTX or build log");
}

std::string text_of(const Region& region) {
  if (region.size() > kLargestImage) fail_as_foreign(region);
  Buffer buffer;
  const std::string_view bytes = region.read_all("the text", buffer).text();
  // PTX that was cut out of a binary ends in NULs.
  auto text = decode_text(is_ptx(bytes) ? bytes.substr(0, bytes.find_last_not_of('\0') + 1) : bytes);
  if (!text) fail_as_foreign(region);
  if (trim(*text).empty()) fail("is empty but for white space");
  return std::move(*text);
}

Input read_region(const std::string& name, const Region& region) {
  if (region.size() == 0) fail("{}: is empty", name);
  if (auto binary = in_context(name, [&] { return read_binary(name, region); })) return std::move(*binary);
  std::string text = in_context(name, [&] { return text_of(region); });
  if (is_ptx(text)) {
    ImageInfo info = in_context(name, [&] { return read_ptx(text).info; });
    return {.modules = {bare_module(name, std::move(info), Region::owning(std::move(text)))}};
  }
  if (auto log = read_build_log(name, text)) {
    log->is_log = true;
    return std::move(*log);
  }
  fail("{}: is text, but holds neither PTX nor the output of ptxas -v, nvlink -v or cuobjdump -res-usage", name);
}

}  // namespace

Input read_input(const std::string& path) {
  const std::string name = path == "-" ? "standard input" : path;
  return read_region(name, in_context(name, [&] { return open_region(path); }));
}

Input read_input(const std::string& name, std::string bytes) {
  return read_region(name, Region::owning(std::move(bytes)));
}

}  // namespace launchcheck
