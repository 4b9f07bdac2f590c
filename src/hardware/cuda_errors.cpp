#include "hardware/cuda_errors.hpp"

#include <algorithm>

#include "hardware/table.hpp"

namespace launchcheck {

const std::vector<CudaError>& cuda_errors() {
  static constexpr char kTable[] =
#include "embedded/errors.csv.inc"
      ;
  static const auto all = read_table(kTable, [](const TableRow& row) {
    return CudaError{row.number("code"),       row.optional_number("runtime_code_before_10_1"),
                     row.text("runtime_name"), row.text("driver_name"),
                     row.text("message"),      row.text("stage"),
                     row.text("cause")};
  });
  return all;
}

const CudaError* find_cuda_error(int code) {
  const auto found = std::ranges::find(cuda_errors(), code, &CudaError::code);
  return found == cuda_errors().end() ? nullptr : &*found;
}

}  // namespace launchcheck
