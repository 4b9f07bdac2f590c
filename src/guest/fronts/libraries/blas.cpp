// The arguments that cuBLAS refuses. data/blas_parameters.csv has a word for each parameter of a function:
//
//   handle           cuBLAS's, which must not be null
//   m, n, k, b       a size, which must not be negative
//   A, B, S, U, D    an operation, side, triangle or diagonal
//   >m               a leading dimension of at least m
//   >Amk             the same, of at least m if A is 0 (not transposed, or on the left), and else k
//   in, out, compute the types of a matrix product
//   layout           one of cuBLASLt's matrices
//   create, destroy  the function allocates or frees
//   waits            it waits for its stream, to give a result to the host
//   -                not checked

#include <algorithm>

#include "guest/fronts/libraries/call.hpp"

namespace launchcheck::dry::libraries {
namespace {

// cublasStatus_t.
constexpr int kBlasNotInitialised = 1;
constexpr int kBlasBadValue = 7;

/// cudaDataType.
enum DataType : int {
  kReal32 = 0,
  kReal64,
  kReal16,
  kInt8,
  kComplex32,
  kComplex64,
  kComplexInt8 = 7,
  kInt32 = 10,
  kBfloat16 = 14
};

bool is_8_bit_float(int type) { return type == 28 || type == 29; }

/// By cublasComputeType_t, as measured on an H100. An older number, or a newer one, is let through.
bool can_multiply(int in, int out, int compute) {
  if (compute == 64 || compute == 65) return in == kReal16 && out == kReal16;
  if (compute == 70 || compute == 71) return in == out && (in == kReal64 || in == kComplex64);
  if (compute == 72 || compute == 73) return in == kInt8 && out == kInt32;
  if (compute < 64 || compute > 77) return true;
  if (in == kReal16 || in == kBfloat16) return out == in || out == kReal32;
  return in == kReal32 || in == kInt8 ? out == kReal32 : (in == kComplex32 || in == kComplexInt8) && out == kComplex32;
}

int type_in_layout(const Call& call, void* layout) {
  int type = kReal32;
  std::size_t written = 0;
  const auto get =
      call.function.library->real<void*, int, int*, std::size_t, std::size_t*>("cublasLtMatrixLayoutGetAttribute");
  if (get != nullptr && layout != nullptr) get(layout, 0, &type, sizeof type, &written);
  return type;
}

}  // namespace

int check_blas_arguments(const Call& call) {
  const bool is_wide = call.function.name.ends_with("_64");
  const int not_supported = call.function.stub->not_supported;
  std::array<std::int64_t, 128> named{};
  std::optional<int> in;
  bool inputs_differ = false;
  int out = 0;
  std::string_view rest = call.function.stub->parameters;
  for (std::size_t index = 0; !rest.empty(); ++index) {
    const std::string_view word = rest.substr(0, rest.find(' '));
    rest.remove_prefix(std::min(word.size() + 1, rest.size()));
    const int number = call.at<int>(index);
    const std::int64_t size = is_wide ? call.at<std::int64_t>(index) : number;
    if (word == "-" || word == "waits") continue;
    if (word == "handle") {
      if (call.words[index] == 0) return refuse(call, kBlasNotInitialised, "the handle is null");
    } else if (word == "create") {
      if (call.words[index] == 0) return kBlasBadValue;
      if (streams().check_unsafe_call()) return kBlasNotInitialised;
    } else if (word == "destroy") {
      streams().check_unsafe_call();
    } else if (word == "layout") {
      if (emulated().sm < 89 && is_8_bit_float(type_in_layout(call, call.at<void*>(index))))
        return refuse(call, not_supported, "products of 8-bit floats need compute capability 8.9");
    } else if (word == "in") {
      inputs_differ = in.value_or(number) != number;
      in = number;
    } else if (word == "out") {
      out = number;
    } else if (word == "compute") {
      if (is_8_bit_float(in.value_or(0)) || is_8_bit_float(out))
        return refuse(call, kBlasBadValue, "only cuBLASLt multiplies 8-bit floats");
      if (inputs_differ || !can_multiply(in.value_or(0), out, number))
        return refuse(call, not_supported, "cuBLAS has no product for these data types with this compute type");
    } else if (word.front() == '>') {
      const char rows = word.size() == 2 ? word[1] : word[named.at(word[1]) == 0 ? 2 : 3];
      if (size < std::max<std::int64_t>(named.at(rows), 1))
        return refuse(call, kBlasBadValue, "a leading dimension is less than its matrix's rows, or less than 1");
    } else if (word.front() >= 'a') {
      if ((named.at(word.front()) = size) < 0) return refuse(call, kBlasBadValue, "a size is negative");
    } else if (named.at(word.front()) = number; number < 0 || number > 3) {
      return refuse(call, kBlasBadValue, "an operation, side or triangle is none that cuBLAS knows");
    }
  }
  return kDone;
}

}  // namespace launchcheck::dry::libraries
