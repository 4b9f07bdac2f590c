#include "loaded/loaded_code.hpp"

#include "base/error.hpp"
#include "base/text.hpp"
#include "files/guard.hpp"
#include "model/observed.hpp"
#include "read/binary/cubin.hpp"
#include "read/binary/variables.hpp"
#include "read/demangle.hpp"
#include "read/text/ptx.hpp"
#include "toolkit/local_gpus.hpp"

namespace launchcheck {
namespace {

/// A kernel's parameters, each with the part of it through which its signature allows writing.
std::vector<protocol::Parameter> parameters_of(const KernelEntry& kernel) {
  const std::string signature = demangle(kernel.symbol);
  auto types = parameter_types(signature);
  if (types.size() != kernel.parameters.size()) types.assign(kernel.parameters.size(), "");
  std::vector<protocol::Parameter> parameters;
  for (std::size_t i = 0; i < types.size(); ++i) {
    const auto [offset, bytes] = kernel.parameters[i];
    const bool only_reads = types[i].ends_with(" const*") || types[i].ends_with(" const* restrict");
    // PyTorch's elementwise kernels take their one output first, and then their inputs.
    const bool writes_first = types[i].starts_with("std::array<char*, ") && contains(signature, "elementwise_kernel<");
    parameters.push_back({offset, bytes, only_reads ? 0 : writes_first ? std::uint32_t{sizeof(char*)} : bytes});
  }
  return parameters;
}

}  // namespace

std::uint32_t LoadedCode::add(protocol::Code code) {
  const auto [entry, is_new] =
      numbers_.try_emplace({code.binary, code.bytes.size(), std::hash<std::string>()(code.bytes)},
                           static_cast<std::uint32_t>(pieces_.size()));
  if (!is_new) return entry->second;
  Piece& piece = pieces_.emplace_back();
  piece.binary = code.binary;
  piece.has_unlinked_parts = code.has_unlinked_parts;
  piece.parts = std::move(code.parts);
  piece.hash = std::get<2>(entry->first);
  try {
    piece.inputs.push_back(
        read_input(code.binary.empty() ? "the code that the program loaded" : code.binary, std::move(code.bytes)));
  } catch (const Error& error) {
    piece.failure = error.what();
  }
  return entry->second;
}

LoadedCode::Whole LoadedCode::whole(std::uint32_t number) const {
  static const Module kUnread;
  const Piece& piece = pieces_.at(number);
  const bool was_read = !piece.inputs.empty() && !piece.inputs[0].modules.empty();
  return {piece.binary, was_read ? piece.inputs[0].modules[0] : kUnread, piece.parts, piece.hash};
}

KernelSet& LoadedCode::Piece::kernels(Capability gpu, bool forces_jit) {
  return sets.try_emplace({gpu, forces_jit}, inputs, std::vector{gpu}, std::vector<std::string>{}, forces_jit)
      .first->second;
}

protocol::ModuleContents LoadedCode::contents(std::uint32_t number, Capability gpu) {
  Piece& piece = pieces_.at(number);
  if (piece.inputs.empty()) return {};
  protocol::ModuleContents contents{.readable = true};
  for (const KernelHandle& kernel : piece.kernels(gpu, false).find_if_present(""))
    contents.kernels.push_back(kernel->symbol);
  return contents;
}

std::vector<protocol::Parameter> LoadedCode::parameters(const protocol::ParameterQuery& query, Capability gpu) {
  Piece& piece = pieces_.at(query.code);
  if (piece.parameters) return (*piece.parameters)[query.symbol];
  auto& all = piece.parameters.emplace();
  const Image* image =
      piece.inputs.empty() || piece.inputs[0].modules.empty() ? nullptr : image_for(piece.inputs[0].modules[0], gpu);
  if (image == nullptr) return {};
  try {
    const std::string code = image->source->code();
    const ImageContent content = code.starts_with(ElfFile::kMagic) ? read_cubin(ElfFile(Region::borrowing(code)), true)
                                                                   : read_ptx(code.c_str(), true);
    for (const KernelEntry& kernel : content.kernels) all[kernel.symbol] = parameters_of(kernel);
  } catch (const Error&) {
    return {};  // the launch's verdict says that its code cannot be read
  }
  return all[query.symbol];
}

KernelHandle LoadedCode::kernel(std::uint32_t number, const std::string& symbol, Capability gpu, bool estimates,
                                bool forces_jit) {
  Piece& piece = pieces_.at(number);
  // nvlink makes the names of linked kernels unique, so the file can be asked by name.
  KernelSet* set =
      piece.has_unlinked_parts
          ? piece.file.try_emplace(forces_jit, forces_jit).first->second.open(as_program_sees(piece.binary), {gpu})
          : nullptr;
  if (set == nullptr && piece.inputs.empty()) return unknown_kernel(symbol, piece.binary, piece.failure, true);
  if (set == nullptr) set = &piece.kernels(gpu, forces_jit);
  KernelHandle kernel = same_kernel_in(*set, symbol);
  if (!kernel) {
    return unknown_kernel(
        symbol, piece.binary,
        set->warnings().empty() ? "it is not in the code that the program loaded" : set->warnings()[0],
        damage_hides_kernels(*set));
  }
  if (estimates) set->estimate({kernel});
  return kernel;
}

protocol::InitialValue LoadedCode::initial_value(const protocol::VariableQuery& query) {
  Piece& piece = pieces_.at(query.code);
  try {
    if (!piece.unpacked && !piece.inputs.empty()) piece.unpacked = code_with_variables(piece.inputs.front());
    if (!piece.unpacked) return {};
    const auto variable = variable_in(*piece.unpacked, query.name);
    if (!variable) return {.bytes = ""};
    return {variable->initial, variable->size, variable->is_constant, variable->is_managed};
  } catch (const Error&) {
    return {};
  }
}

Scenario LoadedCode::target_of(const protocol::RealDevice& device) {
  const auto [entry, is_new] = targets_.try_emplace({device.name, device.sm_count, device.memory, device.driver_file});
  if (is_new) {
    entry->second = {.gpu = reported_gpu(device.name, {device.sm}, {device.sm_count, device.memory}),
                     .driver = driver_version(device.driver_file, device.cuda)};
  }
  return entry->second;
}

Binaries& LoadedCode::binaries_for(const protocol::Call& call) {
  return binaries_.try_emplace(call.launch.force_ptx_jit, call.launch.force_ptx_jit).first->second;
}

Module LoadedCode::module_of(const protocol::Observation& seen, Capability gpu) {
  const protocol::Call& call = seen.call;
  if (!seen.image.empty()) return whole(add({call.binary, seen.image})).module;
  Module module;
  const KernelSet* set = binaries_for(call).open(call.binary, {gpu});
  if (const KernelHandle found = set != nullptr ? same_kernel_in(*set, call.symbol) : nullptr) {
    for (const Build& build : found->builds) module.images.push_back(set->image_of(*found, build));
  }
  return module;
}

KernelHandle LoadedCode::kernel_of(const protocol::Observation& seen, Capability gpu) {
  const protocol::Call& call = seen.call;
  if (call.symbol.empty() && call.kind != protocol::Call::Kind::kLoad) return nullptr;
  const bool estimates = !seen.resources.regs && !code_did_not_load(seen.error());
  const bool forces_jit = call.launch.force_ptx_jit;
  if (!seen.image.empty()) return kernel(add({call.binary, seen.image}), call.symbol, gpu, estimates, forces_jit);
  Binaries& binaries = binaries_for(call);
  KernelHandle built = binaries.kernel(call.binary, call.symbol, {gpu});
  if (built->compiled && estimates) binaries.open(call.binary, {gpu})->estimate({built});
  return built;
}

}  // namespace launchcheck
