#include "read/binary/cubin.hpp"

#include <elf.h>

#include <map>
#include <set>

#include "base/limits.hpp"
#include "base/text.hpp"
#include "read/text/ptx.hpp"

namespace launchcheck {
namespace {

constexpr std::uint32_t kSectionOfAttributes = 0x70000000;
constexpr std::uint32_t kSectionOfCalls = 0x70000001;
constexpr std::uint8_t kSymbolIsKernel = 0x10;
constexpr std::uint32_t kUnboundedStack = 0xFFFFFFFF;
constexpr std::int64_t kReservedSmemInCubin = 1024;
constexpr std::uint8_t kCompatArchitectureSpecific = 0x09;

enum AttributeId : std::uint8_t {
  kMaxThreads = 0x05,
  kExterns = 0x0F,
  kReqNtid = 0x10,
  kFrameSize = 0x11,
  kMinStackSize = 0x12,
  kParamInfo = 0x17,
  kCbankParamSize = 0x19,
  kMaxRegCount = 0x1B,
  kCrsStackSize = 0x1E,
  kRegCount = 0x2F,
  kCtaPerCluster = 0x3D,
  kExplicitCluster = 0x3E,
  kMaxClusterRank = 0x3F,
  kLargeParamInfo = 0x45,
  kNumBarriers = 0x4C,
  kAnnotations = 0x55,
  kBlocksAreClusters = 0x5B,
};

/// One record of .nv.info or .nv.compat.
struct Attribute {
  std::uint8_t id = 0;
  std::uint16_t value = 0;
  Bytes data;

  Dim3 extent() const { return {data.u32(0), data.u32(4), data.u32(8)}; }
};

template <typename Visit>
void for_each_attribute(const Bytes& records, const Visit& visit) {
  enum Format : std::uint8_t { kFlag = 1, kByte, kHalfWord, kSized };
  for (std::uint64_t at = 0; at < records.size();) {
    const std::uint8_t format = records.u8(at);
    if (format < kFlag || format > kSized) fail("damaged: an attribute has the unknown format {}", format);
    const std::uint16_t value = format == kByte ? records.u8(at + 2) : records.u16(at + 2);
    const Bytes data = records.slice(at + 4, format == kSized ? value : 0);
    visit(Attribute{records.u8(at + 1), value, data});
    at += 4 + data.size();
  }
}

bool marks_a_spill(const Bytes& annotations) {
  for (std::uint64_t at = 0; at + 8 <= annotations.size(); at += 8) {
    if (annotations.u32(at) == 1) return true;
  }
  return false;
}

void apply_kernel_attribute(const Attribute& attribute, Resources& resources) {
  // clang-format off
  switch (attribute.id) {
    case kMaxThreads: resources.launch_bounds = attribute.extent().volume(); break;
    case kReqNtid: resources.required_block = attribute.extent(); break;
    case kCbankParamSize: resources.params = attribute.value; break;
    case kMaxRegCount: if (attribute.value < 255) resources.reg_cap = attribute.value; break;
    case kCrsStackSize: resources.recursive |= attribute.data.u32(0) == kUnboundedStack; break;
    case kCtaPerCluster: resources.required_cluster = attribute.extent(); break;
    case kExplicitCluster: resources.explicit_cluster = true; break;
    case kMaxClusterRank: resources.max_cluster = attribute.data.u32(0); break;
    case kNumBarriers: resources.barriers = attribute.value; break;
    case kAnnotations: resources.spills |= marks_a_spill(attribute.data); break;
    case kBlocksAreClusters: resources.blocks_are_clusters = true; break;
    default: break;
  }
  // clang-format on
}

void add_parameter(const Attribute& attribute, std::vector<ParameterPlace>& parameters) {
  if (attribute.id != kParamInfo && attribute.id != kLargeParamInfo) return;
  const Bytes& data = attribute.data;
  const std::size_t position = data.u16(4);
  parameters.resize(std::max(parameters.size(), position + 1));
  parameters[position] = {data.u16(6), attribute.id == kParamInfo ? data.u32(8) >> 18 : data.u16(8)};
}

void apply_global_attribute(const Attribute& attribute, Resources& resources) {
  const std::uint32_t value = attribute.data.u32(4);
  if (attribute.id == kRegCount) {
    resources.regs = value;
  } else if (value == kUnboundedStack) {
    resources.recursive = true;
  } else if (attribute.id == kMinStackSize || !resources.stack) {
    resources.stack = value;  // the kernel's own frame stands in until a total with callees is known
  }
}

CodeTarget::Suffix abi8_suffix(const ElfFile& elf, Capability capability, std::string_view tool_note) {
  bool specific = (elf.header().flags & 8) != 0;
  if (const auto* compat = elf.find(".nv.compat")) {
    Buffer buffer;
    for_each_attribute(elf.read(*compat, "the section .nv.compat", buffer), [&](const Attribute& attribute) {
      specific |= attribute.id == kCompatArchitectureSpecific && attribute.value == 1;
    });
  }
  if (specific) return CodeTarget::Suffix::kArchitecture;
  // Only the recorded ptxas options tell a family target.
  return contains(tool_note, "-arch " + capability.name() + "f") ? CodeTarget::Suffix::kFamily
                                                                 : CodeTarget::Suffix::kNone;
}

ImageInfo describe_cubin(const ElfFile& elf) {
  const ElfFile::Header& header = elf.header();
  if (!header.is_cubin) fail("damaged: the ELF file is not a cubin");
  if (header.abi_version > 8) fail("cubin ABI {} is newer than this version of launchcheck", header.abi_version);
  ImageInfo info;
  CodeTarget target;
  if (header.abi_version == 8) {
    Buffer buffer;
    const auto* note = elf.find(".note.nv.tkinfo");
    const std::string_view tool_note = note ? elf.read(*note, "the toolkit note", buffer).text() : "";
    target.capability.sm = static_cast<int>((header.flags >> 8) & 0xff);
    target.suffix = abi8_suffix(elf, target.capability, tool_note);
    info.toolkit = toolkit_in_banner(tool_note);
  } else {
    target.capability.sm = static_cast<int>(header.flags & 0xff);
    if (header.flags & 0x800 && target.capability.sm >= 90) target.suffix = CodeTarget::Suffix::kArchitecture;
    const auto release = static_cast<int>(header.version);
    if (release >= 20 && release < 130) info.toolkit = Version(release / 10, release % 10);
  }
  if (target.capability.sm < 10) fail("damaged: the cubin names no target");
  info.target = target;
  info.unlinked = header.relocatable;
  info.debug = elf.find(".nv_debug_info_reg_sass") != nullptr;
  return info;
}

/// Collects kernels from the symbol table, then their numbers from the sections that refer to them.
class CubinKernels {
 public:
  CubinKernels(const ElfFile& elf, Capability capability, bool with_parameters)
      : elf_(elf),
        capability_(capability),
        with_parameters_(with_parameters),
        allowance_(4 * elf.region().size()),
        by_code_(elf.sections().size()) {}

  std::vector<KernelEntry> read() && {
    const auto* symbols = section_of_type(SHT_SYMTAB);
    if (!symbols) fail("damaged: the cubin has no symbol table");
    read_symbols(*symbols);
    if (kernels_.empty()) return {};
    for (const auto& section : elf_.sections()) read_section(section);
    for (const auto& [symbol, resources, parameters, calls] : kernels_) {
      if (!resources.params) fail("damaged: the kernel `{}` has no attributes", symbol);
    }
    for (auto& kernel : kernels_) kernel.resources.stack = kernel.resources.stack.value_or(0);
    return std::move(kernels_);
  }

 private:
  const ElfFile::Section* section_of_type(std::uint32_t type) const {
    for (const auto& section : elf_.sections()) {
      if (section.type == type) return &section;
    }
    return nullptr;
  }

  void read_symbols(const ElfFile::Section& section) {
    Buffer table_buffer;
    Buffer names_buffer;
    const Bytes table = elf_.read(section, "the symbol table", table_buffer);
    const Bytes names = elf_.read(elf_.section(section.link), "the table of symbol names", names_buffer);
    const auto* extended = section_of_type(SHT_SYMTAB_SHNDX);
    const Bytes large_indices = extended ? elf_.read(*extended, "the table of section indices", buffer_) : Bytes();
    by_symbol_.resize(elf_.symbol_count(table));
    for (std::uint64_t i = 0; i < by_symbol_.size(); ++i) {
      const ElfFile::Symbol symbol = elf_.symbol(table, i);
      if (symbol.section == SHN_UNDEF && symbol.name_offset != 0) {
        const std::string_view name = names.text().substr(std::min<std::size_t>(symbol.name_offset, names.size()));
        if (name.starts_with("__assertfail")) assert_symbol_ = i;
        if (name.starts_with("vprintf")) printf_symbol_ = i;
      }
      if (symbol.type != STT_FUNC || !(symbol.other & kSymbolIsKernel) || symbol.section == SHN_UNDEF) continue;
      const std::uint32_t code = symbol.section == SHN_XINDEX ? large_indices.u32(4 * i) : symbol.section;
      add_kernel(names.c_string(symbol.name_offset), elf_.section(code));
      by_symbol_[i] = by_code_[code] = static_cast<std::uint32_t>(kernels_.size());
    }
    if (const auto* calls = section_of_type(kSectionOfCalls))
      read_calls(elf_.read(*calls, "the call graph", buffer_), table, names);
  }

  /// The graph starts with a marker, and then has the symbols of a caller and its callee for each call.
  void read_calls(const Bytes& graph, const Bytes& symbols, const Bytes& names) {
    constexpr std::size_t kMostLinkedFunctions = 8;
    std::multimap<std::uint32_t, std::uint32_t> callers;
    std::set<std::uint32_t> launchers;
    for (std::uint64_t at = 8; at + 8 <= graph.size() && graph.u32(at) != 0; at += 8) {
      const std::uint32_t caller = graph.u32(at);
      const std::uint32_t callee = graph.u32(at + 4);
      if (std::max(caller, callee) >= by_symbol_.size()) return;
      const ElfFile::Symbol symbol = elf_.symbol(symbols, callee);
      const std::string_view name = names.c_string(symbol.name_offset);
      spend(name.size() / 16);
      callers.emplace(callee, caller);
      if (name.starts_with("__cudaCDP2LaunchDevice") || name.starts_with("cudaLaunchDevice")) launchers.insert(callee);
      // The driver supplies printf and the like, and a function in the kernel's own code has a name that starts with $.
      const bool is_linked =
          symbol.section == SHN_UNDEF ? name.starts_with("_Z") : !name.starts_with('$') && !name.starts_with("__cuda");
      if (!is_linked || by_symbol_[caller] == 0) continue;
      auto& linked = kernels_[by_symbol_[caller] - 1].calls.linked_functions;
      if (linked.size() < kMostLinkedFunctions) linked.emplace_back(name);
    }
    for (std::vector<std::uint32_t> waiting(launchers.begin(), launchers.end()); !waiting.empty();) {
      const std::uint32_t function = waiting.back();
      waiting.pop_back();
      if (by_symbol_[function] != 0) kernels_[by_symbol_[function] - 1].calls.launches = true;
      for (auto [call, end] = callers.equal_range(function); call != end; ++call) {
        if (launchers.insert(call->second).second) waiting.push_back(call->second);
      }
    }
  }

  void add_kernel(std::string_view symbol, const ElfFile::Section& code) {
    limit::kKernelName.require(symbol.size());
    limit::kKernelsInImage.require(kernels_.size() + 1);
    spend(symbol.size());
    Resources resources;
    // The old homes of two counts. Attributes replace them where they exist, since nvlink leaves these stale.
    if (code.info >> 24 != 0) resources.regs = code.info >> 24;
    resources.barriers = static_cast<std::int64_t>(elf_.header().abi_version < 8 ? (code.flags >> 20) & 0x1f : 0);
    resources.static_smem = 0;
    kernels_.push_back({std::string(symbol), resources});
  }

  void read_section(const ElfFile::Section& section) {
    Resources* owner = resources_at(by_code_, section.info);
    if (section.type == kSectionOfAttributes && elf_.is_named(section, ".nv.info")) {
      for_each_attribute(attributes_in(section), [&](const Attribute& attribute) {
        if (attribute.id != kRegCount && attribute.id != kMinStackSize && attribute.id != kFrameSize) return;
        if (auto* kernel = resources_at(by_symbol_, attribute.data.u32(0))) apply_global_attribute(attribute, *kernel);
      });
    } else if (owner && section.type == kSectionOfAttributes) {
      owner->params = owner->params.value_or(0);
      ExternalCalls calls = ExternalCalls::kOther;
      for_each_attribute(attributes_in(section), [&](const Attribute& each) {
        if (each.id == kExterns) calls = calls_among(each.data);
        apply_kernel_attribute(each, *owner);
        if (with_parameters_) add_parameter(each, kernels_[by_code_[section.info] - 1].parameters);
      });
      constexpr std::uint64_t kLargestEmptyBody = 1280;  // a printf and an assert, with sm_87's prologue and padding
      if (const auto& code = elf_.section(section.info);
          code.size <= kLargestEmptyBody && capability_ >= kOldestWithKnownBodies)
        owner->empty_body = does_no_work(elf_.read(code, "a kernel's code", buffer_), capability_, calls);
    } else if (owner && elf_.name_starts_with(section, ".nv.shared.")) {
      owner->static_smem = static_smem_in(section);
    }
  }

  ExternalCalls calls_among(const Bytes& symbols) const {
    ExternalCalls calls = ExternalCalls::kPrintf;
    for (std::uint64_t at = 0; at + 4 <= symbols.size(); at += 4) {
      if (symbols.u32(at) == assert_symbol_) calls = ExternalCalls::kAssert;
      if (symbols.u32(at) != assert_symbol_ && symbols.u32(at) != printf_symbol_) return ExternalCalls::kOther;
    }
    return calls;
  }

  std::int64_t static_smem_in(const ElfFile::Section& section) const {
    if (section.size > UINT32_MAX) fail("damaged: a kernel claims {} bytes of shared memory", section.size);
    const auto size = static_cast<std::int64_t>(section.size);
    const bool holds_reserve = !elf_.header().relocatable && capability_.sm >= 90 && size >= kReservedSmemInCubin;
    return holds_reserve ? size - kReservedSmemInCubin : size;
  }

  Bytes attributes_in(const ElfFile::Section& section) {
    const Bytes records = elf_.read(section, "a table of attributes", buffer_);
    spend(records.size());
    return records;
  }

  Resources* resources_at(const std::vector<std::uint32_t>& numbers, std::uint32_t index) {
    return index < numbers.size() && numbers[index] != 0 ? &kernels_[numbers[index] - 1].resources : nullptr;
  }

  // Names and tables that overlap could make a small file cost time and memory without bound.
  void spend(std::uint64_t bytes) {
    if (bytes > allowance_) fail("damaged: the cubin's names or attributes overlap");
    allowance_ -= bytes;
  }

  const ElfFile& elf_;
  Capability capability_;
  bool with_parameters_;
  std::uint64_t allowance_;
  Buffer buffer_;
  std::optional<std::uint64_t> assert_symbol_;
  std::optional<std::uint64_t> printf_symbol_;
  std::vector<KernelEntry> kernels_;
  // Positions in kernels_, counted from 1, by index of code section and of symbol. 0 is no kernel.
  std::vector<std::uint32_t> by_code_;
  std::vector<std::uint32_t> by_symbol_;
};

}  // namespace

Capability virtual_target_of(const ElfFile& elf) {
  if (elf.header().abi_version < 8) return {static_cast<int>((elf.header().flags >> 16) & 0xff)};
  constexpr std::uint64_t kAfterNoteHead = 26;
  const auto* note = elf.find(".note.nv.cuinfo");
  if (note == nullptr) note = elf.find(".note.nv.cuver");
  if (note == nullptr) fail("the cubin does not say which PTX it was made from");
  Buffer buffer;
  return {elf.read(*note, "the CUDA note", buffer).u16(kAfterNoteHead)};
}

ImageContent read_cubin(const ElfFile& elf, bool with_parameters) {
  ImageContent content{describe_cubin(elf), {}};
  content.kernels = CubinKernels(elf, content.info.target.value_or(CodeTarget{}).capability, with_parameters).read();
  return content;
}

}  // namespace launchcheck
