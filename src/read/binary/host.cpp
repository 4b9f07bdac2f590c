#include "read/binary/host.hpp"

#include <elf.h>

#include <algorithm>

#include "base/error.hpp"
#include "read/binary/fatbin.hpp"

namespace launchcheck {
namespace {

/// Takes "libcudart.so.12", and "libcudart-9335f6a2.so.12" as renamed for a Python wheel.
std::optional<Version> runtime_in_library_name(std::string_view name) {
  constexpr std::string_view kSuffix = ".so.";
  const std::size_t suffix = name.find(kSuffix);
  if (!name.starts_with("libcudart") || suffix == name.npos) return std::nullopt;
  const std::string_view number = name.substr(suffix + kSuffix.size());
  // Every 11.x runtime is called libcudart.so.11.0.
  return Version::parse(number == "11.0" ? "11" : number);
}

bool may_hold_containers(const ElfFile::Section& section) {
  return section.type == SHT_PROGBITS && (section.flags & SHF_ALLOC) && !(section.flags & SHF_EXECINSTR);
}

void read_named_sections(const std::string& file, const ElfFile& elf, Input& input) {
  // The linker keeps the -rdc code that nvlink has already turned into .nv_fatbin.
  const bool device_linked = !elf.header().relocatable && elf.find(".nv_fatbin");
  std::uint64_t covered = 0;
  for (const auto& section : elf.sections()) {
    if (elf.is_named(section, ".llvm.offloading")) {
      input.warnings.push_back(file + ": Clang's unlinked offloading code is not read; check the linked program");
    }
    if (!may_hold_containers(section)) continue;
    const Region content = elf.content(section);
    covered += content.size();
    if (covered > elf.region().size()) fail("damaged: its sections overlap");
    if (elf.is_named(section, ".nv_fatbin")) {
      read_containers(file, content, Placement::kRegistered, input);
    } else if (!elf.is_named(section, "__nv_relfatbin")) {
      search_containers(file, content, Placement::kStray, input);
    } else if (!device_linked) {
      read_containers(file, content, Placement::kRelocatable, input);
    }
  }
}

}  // namespace

void read_host_binary(const std::string& file, const ElfFile& elf, Input& input) {
  if (elf.sections().empty()) {
    search_containers(file, elf.region(), Placement::kUnknown, input);
  } else {
    read_named_sections(file, elf, input);
  }
  for (const std::string& library : elf.needed_libraries()) {
    if (const auto runtime = runtime_in_library_name(library)) input.runtime = runtime;
  }
}

}  // namespace launchcheck
