// The calls that only allocate or copy, and so are really done.

#include "guest/fronts/libraries/call.hpp"

namespace launchcheck::dry::libraries {
namespace {

// cublasStatus_t.
constexpr int kBlasAllocationFailed = 3;
constexpr int kBlasInvalidValue = 7;
constexpr int kBlasMappingError = 11;

/// `columns` runs of `rows` elements. The other arguments start at `first`: the element's size, then a pointer and a
/// stride for the source and for the target, then a stream if the call is asynchronous.
int copy_columns(const Call& call, int rows, int columns, std::size_t first) {
  const int element = call.at<int>(first);
  const int from_stride = call.at<int>(first + 2);
  const int to_stride = call.at<int>(first + 4);
  if (rows < 0 || columns < 0 || element <= 0 || from_stride <= 0 || to_stride <= 0) return kBlasInvalidValue;
  if (rows == 0 || columns == 0) return kDone;
  const auto bytes = [&](std::size_t elements) { return capped_product(elements, element); };
  const auto extent = [&](std::size_t stride) { return bytes(stride * (columns - 1) + rows); };
  const char* from = call.at<const char*>(first + 1);
  char* to = call.at<char*>(first + 3);
  if (!memory().copy_can_reach(from, extent(from_stride)) || !memory().copy_can_reach(to, extent(to_stride)))
    return kBlasMappingError;

  const bool is_dense = from_stride == rows && to_stride == rows;
  const std::size_t runs = is_dense ? 1 : columns;
  const std::size_t run = is_dense ? extent(rows) : bytes(rows);
  const bool has_stream = call.function.name.find("Async") != std::string::npos;
  do_on_stream(has_stream ? call.at<void*>(first + 5) : nullptr,
               [to, from, runs, run, to_step = bytes(to_stride), from_step = bytes(from_stride)] {
                 for (std::size_t i = 0; i < runs; ++i)
                   memory().contents.copy(to + i * to_step, from + i * from_step, run);
               });
  return kDone;
}

int copy_vector(const Call& call) { return copy_columns(call, 1, call.at<int>(0), 1); }
int copy_matrix(const Call& call) { return copy_columns(call, call.at<int>(0), call.at<int>(1), 2); }

int allocate_elements(const Call& call) {
  if (call.at<int>(0) <= 0 || call.at<int>(1) <= 0) return kBlasInvalidValue;
  return memory().allocate(call.at<void**>(2), capped_product(call.at<int>(0), call.at<int>(1))) ? kBlasAllocationFailed
                                                                                                 : kDone;
}

/// These two give 1, which is a CUDA error to NCCL and a failure to cuBLAS.
int allocate_bytes(const Call& call) {
  return memory().allocate(call.at<void**>(0), call.at<std::size_t>(1)) ? 1 : kDone;
}
int free_bytes(const Call& call) { return memory().free(call.at<void*>(0)) ? 1 : kDone; }

}  // namespace

std::vector<Behaviour> transfer_behaviours() {
  return {{"copies_vector", copy_vector},
          {"copies_matrix", copy_matrix},
          {"allocates_elements", allocate_elements},
          {"allocates", allocate_bytes},
          {"frees", free_bytes}};
}

}  // namespace launchcheck::dry::libraries
