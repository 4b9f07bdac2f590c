#include "read/binary/host.hpp"

#include <elf.h>

#include <algorithm>
#include <iterator>

#include "base/error.hpp"
#include "read/binary/device_link.hpp"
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

std::vector<Container> containers_in_sections(const ElfFile& elf, std::vector<std::string>& damage) {
  std::vector<Container> containers;
  std::uint64_t covered = 0;
  for (const auto& section : elf.sections()) {
    if (!may_hold_containers(section)) continue;
    const Region content = elf.content(section);
    covered += content.size();
    if (covered > elf.region().size()) fail("damaged: its sections overlap");
    auto found = elf.is_named(section, ".nv_fatbin")       ? read_containers(content, Placement::kRegistered)
                 : elf.is_named(section, "__nv_relfatbin") ? read_containers(content, Placement::kRelocatable)
                                                           : search_containers(content, Placement::kStray, damage);
    std::move(found.begin(), found.end(), std::back_inserter(containers));
  }
  return containers;
}

}  // namespace

void read_host_binary(const std::string& file, const ElfFile& elf, Input& input) {
  std::vector<std::string> damage;
  auto containers = elf.sections().empty() ? search_containers(elf.region(), Placement::kUnknown, damage)
                                           : containers_in_sections(elf, damage);
  if (!elf.header().relocatable) apply_device_links(elf, containers);
  add_modules(file, std::move(containers), input);

  for (const std::string& cause : damage) {
    input.warnings.push_back(formatted("{}: a fat binary amid other data was not read: {}", file, cause));
  }
  if (elf.find(".llvm.offloading")) {
    input.warnings.push_back(file + ": Clang's unlinked offloading code is not read; check the linked program");
  }
  for (const std::string& library : elf.needed_libraries()) {
    if (const auto runtime = runtime_in_library_name(library)) input.runtime = runtime;
  }
}

}  // namespace launchcheck
