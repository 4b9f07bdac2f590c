#pragma once

#include <deque>
#include <map>

#include "check/binaries.hpp"
#include "judge/program.hpp"

namespace launchcheck {

/// The device code that a program's processes have handed over. Each piece is read once, however many send it.
class LoadedCode final : public ProgramCode {
 public:
  std::uint32_t add(protocol::Code code);

  KernelHandle kernel(std::uint32_t number, const std::string& symbol, Capability gpu, bool estimates,
                      bool forces_jit) override;
  KernelHandle kernel_of(const protocol::Observation& seen, Capability gpu) override;
  LibrarySupport support_of(const protocol::LibraryUse& use, const Scenario& target) override;
  Scenario target_of(const protocol::RealDevice& device) override;

  /// The images of a live call's kernel, as far as they can be found.
  Module module_of(const protocol::Observation& seen, Capability gpu);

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

  Binaries& binaries_for(const protocol::Call& call);

  std::deque<Piece> pieces_;
  std::map<std::tuple<std::string, std::size_t, std::size_t>, std::uint32_t> numbers_;
  std::map<bool, Binaries> binaries_;  ///< by whether the JIT is forced
  std::map<std::pair<std::string, std::string>, LibrarySupport> libraries_;
  std::map<std::tuple<std::string, unsigned, std::int64_t, std::string>, Scenario> targets_;
};

}  // namespace launchcheck
