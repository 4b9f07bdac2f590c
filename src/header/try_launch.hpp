#pragma once

// The source of <launchcheck/try_launch.hpp>, which is also the first part of the other two headers. It is C++17, and
// includes only C's part of the standard library, so that it is quick to compile: bench/header_cost.py measures that.

#include <cuda_runtime_api.h>

#include <cstdio>

#include "header/rules_call.hpp"

// nvcc reads a file once more for each GPU, and needs none of this then.
#ifndef __CUDA_ARCH__
#include "header/find_rules.hpp"
#include "header/runtime_queries.hpp"
#include "header/without_rules.hpp"
#endif

namespace launchcheck::v1 {

/// The place of a call. Clang before 16 has no std::source_location.
struct CallPlace {
  constexpr CallPlace(const char* in_file = __builtin_FILE(), int at_line = __builtin_LINE(),
                      const char* in_function = __builtin_FUNCTION())
      : file(in_file), line(at_line), function(in_function) {}

  const char* file;
  int line;
  const char* function;
};

/// A std::size_t that braces also make from an int, as <<< >>> does.
struct ByteCount {
  constexpr ByteCount(std::size_t count = 0) : bytes(count) {}
  constexpr operator std::size_t&() { return bytes; }
  constexpr operator std::size_t() const { return bytes; }

  std::size_t bytes;
};

/// What stands between <<< and >>>, in that order, and then what only cudaLaunchKernelEx takes.
struct LaunchConfig {
  dim3 grid{};
  dim3 block{};
  ByteCount dynamic_smem{};
  cudaStream_t stream = nullptr;
  dim3 cluster{0, 0, 0};
  bool cooperative = false;
  CallPlace where{};

  bool has_cluster() const { return cluster.x != 0 || cluster.y != 0 || cluster.z != 0; }
};

namespace detail {

/// std::type_identity, which C++17 lacks.
template <typename Type>
struct AsDeclared {
  using Is = Type;
};

/// Hands the verdict to `take`. `outcome` is what the launch returned, or cudaSuccess if it was not made.
#ifdef __CUDA_ARCH__
void judge(const void* kernel, const LaunchConfig& config, cudaError_t outcome, TakeField take, void* verdict);
#else
__attribute__((visibility("hidden"), cold)) inline void judge(const void* kernel, const LaunchConfig& config,
                                                              cudaError_t outcome, TakeField take, void* verdict) {
  PlainFacts facts;
  set_extent(facts.grid, config.grid.x, config.grid.y, config.grid.z);
  set_extent(facts.block, config.block.x, config.block.y, config.block.z);
  set_extent(facts.cluster, config.cluster.x, config.cluster.y, config.cluster.z);
  facts.dynamic_smem =
      static_cast<std::int64_t>(config.dynamic_smem < UINT32_MAX ? config.dynamic_smem.bytes : UINT32_MAX);
  facts.cooperative = config.cooperative;
  facts.file = config.where.file;
  facts.line = config.where.line;
  facts.function = config.where.function;

  const QuietQueries quiet;
  cudaError_t error = ask_about_gpu(facts);
  if (error == cudaSuccess) error = ask_about_kernel(kernel, facts);
  facts.error = outcome != cudaSuccess ? outcome : error;

  const Rules rules = find_rules();
  (rules != nullptr ? rules : judge_without_rules)(&facts, take, verdict);
}
#endif

inline void print_text(void* /*verdict*/, const PlainField* field) {
  if (field->name == VerdictField::kText) std::fputs(field->text, stderr);
}

/// Launches, and takes a failure out of cudaGetLastError() as the usual macro does.
inline cudaError_t submit(const void* kernel, const LaunchConfig& config, void** arguments) {
  cudaLaunchAttribute attributes[2] = {};
  unsigned count = 0;
  if (config.has_cluster()) {
    attributes[count].id = cudaLaunchAttributeClusterDimension;
    attributes[count++].val.clusterDim = {config.cluster.x, config.cluster.y, config.cluster.z};
  }
  if (config.cooperative) {
    attributes[count].id = cudaLaunchAttributeCooperative;
    attributes[count++].val.cooperative = 1;
  }
  const cudaLaunchConfig_t launch{config.grid, config.block, config.dynamic_smem, config.stream, attributes, count};
  const cudaError_t error = cudaLaunchKernelExC(&launch, kernel, arguments);
  if (error != cudaSuccess) static_cast<void>(cudaGetLastError());
  return error;
}

template <typename... Params>
cudaError_t submit_with(void (*kernel)(Params...), const LaunchConfig& config, Params&... arguments) {
  void* addresses[] = {const_cast<void*>(static_cast<const volatile void*>(__builtin_addressof(arguments)))...,
                       nullptr};
  return submit(reinterpret_cast<const void*>(kernel), config, addresses);
}

}  // namespace detail

/// Launches the kernel, and returns CUDA's error. A failure's diagnostic goes to standard error.
template <typename... Params>
cudaError_t try_launch(void (*kernel)(Params...), const LaunchConfig& config,
                       typename detail::AsDeclared<Params>::Is... arguments) {
  const cudaError_t error = detail::submit_with(kernel, config, arguments...);
  if (error != cudaSuccess) {
    detail::judge(reinterpret_cast<const void*>(kernel), config, error, detail::print_text, nullptr);
  }
  return error;
}

}  // namespace launchcheck::v1

// As in verdict.hpp, which this header does without.
#ifndef LAUNCHCHECK_OWN_SOURCE
namespace launchcheck {  // the public one, which the bundle must not rename
using namespace v1;
}
#endif
