#pragma once

#include <deque>
#include <map>

#include "check/binaries.hpp"
#include "protocol/messages.hpp"

namespace launchcheck {

/// The device code that a program's processes have handed over. Each piece is read once, however many send it.
class LoadedCode {
 public:
  std::uint32_t add(protocol::Code code);

  /// With ptxas's numbers where `gpu` would compile it, if `estimates`; or an unknown_kernel() that says why not.
  KernelHandle kernel(std::uint32_t number, const std::string& symbol, Capability gpu, bool estimates, bool forces_jit);

  struct Whole {
    const std::string& binary;
    const Module& module;  ///< with no image if it cannot be read
    const std::vector<std::string>& parts;
    std::size_t hash;
  };
  Whole whole(std::uint32_t number) const;

  protocol::ModuleContents contents(std::uint32_t number, Capability gpu);
  std::vector<protocol::Parameter> parameters(const protocol::ParameterQuery& query, Capability gpu);
  protocol::InitialValue initial_value(const protocol::VariableQuery& query);

 private:
  struct Piece {
    std::string binary;
    bool has_unlinked_parts = false;
    std::vector<std::string> parts;
    std::size_t hash = 0;
    std::vector<Input> inputs;
    std::string failure;
    std::map<std::pair<Capability, bool>, KernelSet> sets;
    std::map<bool, Binaries> file;        ///< both by whether the JIT is forced
    std::optional<std::string> unpacked;  ///< for its variables
    std::optional<std::map<std::string, std::vector<protocol::Parameter>>> parameters;

    KernelSet& kernels(Capability gpu, bool forces_jit);
  };

  std::deque<Piece> pieces_;
  std::map<std::tuple<std::string, std::size_t, std::size_t>, std::uint32_t> numbers_;
};

}  // namespace launchcheck
