#pragma once

// How a dry run replaces cuBLAS and NVIDIA's other libraries, as its guest needs to know it.

#include "protocol/wire.hpp"

namespace launchcheck::protocol {

/// An argument that matters to a stub.
struct LibraryArgument {
  enum class Role : std::uint8_t {
    kBuffer,       ///< device memory that is written
    kValue,        ///< a result of `bytes` bytes, which may lie on the host
    kTyped,        ///< the same, of the cudaDataType in the next argument
    kSized,        ///< the same, of the size in the next argument
    kPermutation,  ///< an array on the host, of as many ints as the second argument says
    kVector,       ///< this and the next three: a cuSPARSE descriptor whose buffers are written
    kSparseVector,
    kDense,
    kSparse,
    kStream,
    kUnknown,  ///< any argument may be a buffer that is written
  };
  Role role = Role::kBuffer;
  std::size_t index = 0;  ///< among the integers and pointers
  std::size_t bytes = 0;
  std::int64_t value = 0;
  LAUNCHCHECK_MEMBERS(role, index, bytes, value)
};

/// The size that a function answers with: a row of data/workspaces.csv.
struct Formula {
  /// An argument, and the letter by which the terms name it.
  struct Input {
    char letter = 0;
    std::size_t index = 0;
    LAUNCHCHECK_MEMBERS(letter, index)
  };
  /// A factor, times each of the letters.
  struct Term {
    std::int64_t thousandths = 0;
    std::string letters;
    LAUNCHCHECK_MEMBERS(thousandths, letters)
  };
  std::vector<Input> inputs;
  std::vector<Term> terms;
  std::size_t element_bytes = 0;  ///< where the function's name tells them
  int more_percent = 0;
  int less_percent = 0;
  LAUNCHCHECK_MEMBERS(inputs, terms, element_bytes, more_percent, less_percent)
};

/// What takes the place of some functions of one library.
struct LibraryStub {
  std::string library;
  std::string behaviour;
  std::vector<LibraryArgument> arguments;
  // The library's own statuses.
  int not_supported = 0;
  int not_started = 0;
  int launch_failed = 0;
  std::vector<std::size_t> functions;  ///< places in the question's list
  std::string parameters;              ///< those that cuBLAS checks, as data/blas_parameters.csv writes them
  Formula workspace;
  LAUNCHCHECK_MEMBERS(library, behaviour, arguments, not_supported, not_started, launch_failed, functions, parameters,
                      workspace)
};

/// The functions of a file that may be a library's. Those that the answer leaves out stay real.
struct LibraryExports {
  static constexpr std::string_view kName = "library exports";
  using Answer = std::vector<LibraryStub>;
  std::string file;
  std::vector<std::string> functions;
  LAUNCHCHECK_MEMBERS(file, functions)
};

/// A rank's place in an NCCL communicator.
struct Membership {
  int count = 0;
  int rank = 0;
  LAUNCHCHECK_MEMBERS(count, rank)
};

/// A rank joins a communicator. The answer is whether another rank of it has the same GPU.
struct RankJoin {
  static constexpr std::string_view kName = "rank join";
  using Answer = bool;

  std::string group;
  int rank = 0;
  std::string gpu;  ///< as CUDA_VISIBLE_DEVICES would name it
  LAUNCHCHECK_MEMBERS(group, rank, gpu)
};

/// One rank's part in ncclCommSplit. The answer counts no ranks until all have asked.
struct Split {
  static constexpr std::string_view kName = "split";
  using Answer = Membership;
  std::string group;
  Membership parent;
  int colour = 0;
  int key = 0;
  LAUNCHCHECK_MEMBERS(group, parent, colour, key)
};

}  // namespace launchcheck::protocol
