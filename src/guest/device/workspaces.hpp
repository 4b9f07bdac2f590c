#pragma once

// The sizes that cuDNN and cuFFT ask for. The real queries need a GPU, so these are formulas, fitted to the answers of
// an H100 (bench/memory). Those that are sums of products are in data/workspaces.csv.

#include <cstdint>
#include <span>
#include <vector>

namespace launchcheck::dry {

/// The real size is between `bytes - less` and `bytes + more`.
struct Estimate {
  std::size_t bytes = 0;
  std::size_t more = 0;
  std::size_t less = 0;
};

/// Sizes that no GPU holds are capped.
Estimate estimate_of(double bytes, double more, double less);

struct RecurrentNetwork {
  enum Cell : int { kRelu, kTanh, kLstm, kGru };
  Cell cell = kLstm;
  double element_bytes = 4;
  double directions = 1;
  double inputs = 0;
  double hidden = 0;
  double outputs = 0;  ///< of each direction; less than `hidden` after a projection
  double layers = 1;
  double steps = 0;
  double batch = 0;
  bool trains = false;
  bool drops_out = false;
  bool is_padded = true;
};
Estimate rnn_workspace(const RecurrentNetwork& network);
Estimate rnn_reserve(const RecurrentNetwork& network);

struct Transform {
  std::vector<std::int64_t> sizes;
  std::int64_t batch = 1;
  std::int64_t complex_bytes = 8;
  bool is_real = false;  ///< its input or its output
};
/// `was_measured` is false for a GPU that may have other kernels than an H100.
Estimate fft_workspace(const Transform& transform, bool was_measured);

struct Attention {
  double batch = 0;
  double heads = 0;
  double key_heads = 0;
  double queries = 0;
  double keys = 0;
  double width = 0;
};
/// The forward pass needs none.
Estimate attention_backward_workspace(const Attention& attention);

}  // namespace launchcheck::dry
