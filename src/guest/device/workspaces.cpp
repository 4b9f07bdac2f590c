#include "guest/device/workspaces.hpp"

#include <algorithm>

namespace launchcheck::dry {
namespace {

constexpr double kOneMib = 1 << 20;
/// cuFFT has kernels for the primes up to this, and pads other lengths to a power of two (Bluestein's algorithm).
constexpr std::int64_t kLargestRadix = 127;

/// kLargestRadix + 1 stands for any larger one.
std::int64_t largest_prime_in(std::int64_t number) {
  std::int64_t largest = 1;
  for (std::int64_t prime = 2; prime <= kLargestRadix && number > 1; ++prime) {
    for (; number % prime == 0; number /= prime) largest = prime;
  }
  return number > 1 ? kLargestRadix + 1 : largest;
}

/// How cuFFT does one axis, from the least memory to the most. Only one kernel for the whole axis needs no workspace.
enum class Axis : char { kPowerOfTwo, kSmall, kMaybeOneKernel, kMaybeSeveral, kSeveralKernels, kPadded };

Axis axis_of(std::int64_t length, bool is_last, const Transform& transform) {
  const std::int64_t prime = largest_prime_in(length);
  const double kib = static_cast<double>(length) * static_cast<double>(transform.complex_bytes) / 1024;
  if (prime > kLargestRadix) return kib > 32 ? Axis::kPadded : Axis::kMaybeOneKernel;
  if (prime <= 2) {
    const double most_kib = !is_last ? 32 : transform.is_real && transform.complex_bytes == 16 ? 64 : 256;
    return kib <= most_kib ? Axis::kPowerOfTwo : Axis::kSeveralKernels;
  }
  if (prime <= 7 && length <= 448 && length % 49 != 0 && !(transform.is_real && length % 25 == 0 && length % 2 != 0))
    return Axis::kSmall;
  if (kib > (is_last ? 192 : 39)) return Axis::kSeveralKernels;
  return kib > (is_last ? 96 : 15) ? Axis::kMaybeSeveral : Axis::kMaybeOneKernel;
}

}  // namespace

Estimate estimate_of(double bytes, double more, double less) {
  const auto capped = [](double size) { return static_cast<std::size_t>(std::clamp(size, 0.0, 0x1p56)); };
  return {capped(bytes), capped(more), capped(std::min(less, bytes))};
}

Estimate rnn_workspace(const RecurrentNetwork& network) {
  const auto [cell, element, directions, inputs, hidden, outputs, layers, steps, batch, trains, drops_out, is_padded] =
      network;
  const bool is_lstm = cell == RecurrentNetwork::kLstm;
  const bool is_gru = cell == RecurrentNetwork::kGru;
  const bool projects = outputs != hidden;
  const double gates = (is_lstm ? 4 : is_gru ? 3 : 1) * hidden;
  const double weights = gates * directions * (inputs + outputs + (layers - 1) * (directions + 1) * outputs) +
                         (projects ? layers * directions * outputs * hidden : 0);

  // These count the elements for one sequence of the batch.
  const double copies = is_padded ? steps * (inputs + outputs * directions) : 0;
  const double states = layers * directions * hidden *
                        ((is_lstm  ? 6
                          : is_gru ? 5
                                   : 2) +
                         (!is_padded ? 0
                          : is_lstm  ? 4
                                     : 2));
  const double widest = std::max(inputs, outputs);
  const double forward = directions > 1 ? 2 * steps * (gates + 2 * outputs)
                                        : gates * std::min(steps, 256.0) + (drops_out ? steps * outputs : 0);
  const double backward = steps * (directions > 1 ? 4 * (widest + outputs) : widest + (layers == 1 ? outputs : 0));
  const double each = copies + states + std::max(forward, trains ? copies + states + backward : 0) +
                      (projects ? 1.5 * steps * hidden * directions : 0);

  const double bytes = (each * batch + weights) * element + layers * directions * 8 * kOneMib;
  const double state_bytes = batch * hidden * directions * element;
  const double doubt = bytes * (projects ? 0.5 : 0.002) + 8 * kOneMib;
  const bool skips_a_copy = layers == 1 && directions > 1 && trains;
  return estimate_of(bytes, doubt + 48 * state_bytes, doubt + (80 + (skips_a_copy ? 2 * steps : 0)) * state_bytes);
}

Estimate rnn_reserve(const RecurrentNetwork& network) {
  if (!network.trains) return {};
  const double gates = network.cell == RecurrentNetwork::kLstm ? 5 : network.cell == RecurrentNetwork::kGru ? 6 : 1;
  const double layers = network.layers;
  const double between_layers = (layers - 1) * network.outputs;
  const double projected =
      network.outputs != network.hidden ? layers * network.hidden + (2 * layers - 1) * network.outputs : 0;
  const double steps = network.steps * network.batch * network.directions;
  const double masks = network.drops_out ? steps * between_layers / 8 * network.directions : 0;
  const double bytes =
      steps * (layers * gates * network.hidden + between_layers + projected) * network.element_bytes + masks;
  return estimate_of(bytes, bytes * (projected > 0 ? 0.01 : 0.001) + kOneMib, bytes * 0.01);
}

Estimate fft_workspace(const Transform& transform, bool was_measured) {
  const auto& [sizes, batch, complex_bytes, is_real] = transform;
  if (sizes.empty() || batch < 1 || std::ranges::min(sizes) < 1) return {};
  auto elements = static_cast<double>(batch);
  Axis hardest = Axis::kPowerOfTwo;
  double padding = 4.1;
  for (const std::int64_t& length : sizes) {
    elements *= static_cast<double>(length);
    const Axis axis = axis_of(length, &length == &sizes.back(), transform);
    if (axis == Axis::kPadded) padding = std::max(padding, 16384 / static_cast<double>(length));
    hardest = std::max(hardest, axis);
  }
  const double whole = elements * static_cast<double>(complex_bytes);
  const double slack = std::min(whole, 32 * kOneMib);  // a small batch is split further, to fill the GPU
  if (hardest == Axis::kPadded && !is_real) return estimate_of(whole * padding, whole * 0.1 + slack, whole * 0.2);
  if (hardest == Axis::kPadded) {
    const bool is_plain = sizes.size() == 1 && sizes[0] % 2 == 0 && sizes[0] > 4096;
    return estimate_of(whole * 2.5, whole * (is_plain ? 0.3 : 3) + slack, whole * 2);
  }

  // Most kernels that do a whole axis count in 32 bits.
  const bool is_large = elements >= 0x1p31;
  const bool surely_has_none = is_large ? hardest == Axis::kPowerOfTwo && !is_real : hardest <= Axis::kSmall;
  if (surely_has_none) return estimate_of(0, std::ranges::max(sizes) <= 2048 ? 0 : was_measured ? slack : whole, 0);
  const bool surely_has_one = hardest == Axis::kSeveralKernels;
  if (!is_real) {
    const bool has_one = is_large || hardest >= Axis::kMaybeSeveral;
    return has_one ? estimate_of(whole, slack, surely_has_one ? 0 : whole) : estimate_of(0, whole + slack, 0);
  }

  // A real transform keeps half of the spectrum, unless its length or its batch cannot be split.
  const std::int64_t length = sizes.back();
  const double half =
      whole * static_cast<double>(length / 2 + 1) / static_cast<double>(length);  // NOLINT(bugprone-integer-division)
  const bool is_odd = length % 2 != 0;
  const bool has_awkward_batch = largest_prime_in(batch) > kLargestRadix;
  const double bytes = is_odd || (has_awkward_batch && (sizes.size() == 1 || is_large)) ? whole : half;
  const double most = is_odd ? 4.2 * half : has_awkward_batch ? 2.2 * half : half;
  const bool is_sure = (surely_has_one || is_large) && bytes == half;
  return estimate_of(bytes, (sizes.size() == 1 && bytes == whole ? 2 * half : most) - bytes + slack,
                     is_sure ? 0 : bytes);
}

Estimate attention_backward_workspace(const Attention& attention) {
  const auto [batch, heads, key_heads, queries, keys, width] = attention;
  // The queries' gradient is summed in floats. Heads that share keys first get their own gradients for them.
  const double bytes = batch * heads * (queries * (4 * width + 8) + (key_heads != heads ? 4 * keys * width : 0));
  return estimate_of(bytes + 256, bytes * 0.1, bytes * 0.1);
}

}  // namespace launchcheck::dry
