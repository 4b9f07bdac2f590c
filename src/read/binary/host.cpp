
#include <elf.h>

#include <algorithm>
#include <iterator>

#include "base/error.hpp"
#include "hardware/host_cpu.hpp"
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

std::vector<Container> containers_in_sections(const ElfFile& elf, std::vector<std::string>& damage,
                                              const Reading& reading) {
  std::vector<Container> containers;
  std::uint64_t covered = 0;
  for (const auto& section : elf.sections()) {
    if (!may_hold_containers(section)) continue;
    const bool registered = elf.is_named(section, ".nv_fatbin");
    const bool relocatable = elf.is_named(section, "__nv_relfatbin");
    if (reading.scope == CodeScope::kRegistered && !registered && !relocatable) continue;
    const Region content = elf.content(section);
    covered += content.size();
    if (covered > elf.region().size()) fail("damaged: its sections overlap");
    auto found = registered    ? read_containers(content, Placement::kRegistered, reading)
                 : relocatable ? read_containers(content, Placement::kRelocatable, reading)
                               : search_containers(content, Placement::kStray, reading, damage);
    std::move(found.begin(), found.end(), std::back_inserter(containers));
  }
  return containers;
}

}  // namespace

void read_host_binary(const std::string& file, const ElfFile& elf, Input& input, const Reading& reading) {
  std::vector<std::string> damage;
  auto containers = elf.sections().empty() ? search_containers(elf.region(), Placement::kUnknown, reading, damage)
                                           : containers_in_sections(elf, damage, reading);
  if (!elf.header().relocatable) apply_device_links(elf, containers);
  const std::size_t first = input.modules.size();
  add_modules(file, std::move(containers), input);

  for (const std::string& cause : damage) {
    input.lose(formatted("{}: a fat binary amid other data was not read: {}", file, cause));
  }
  if (elf.find(".llvm.offloading")) {
    input.warnings.push_back(file + ": Clang's unlinked offloading code is not read; check the linked program");
  }
  std::optional<Version> runtime;
  bool links_torch = false;
  for (const std::string& library : elf.dynamic_texts(DT_NEEDED)) {
    if (!runtime) runtime = runtime_in_library_name(library);
    links_torch |= library.starts_with("libtorch") || library.starts_with("libc10");
  }
  for (std::size_t i = first; i < input.modules.size(); ++i) {
    input.modules[i].is_program = true;
    input.modules[i].runtime = runtime;
    input.modules[i].links_torch = links_torch;
    input.modules[i].host_cpu = host_cpu_in_elf(elf.header().machine);
  }
}

}  // namespace launchcheck
