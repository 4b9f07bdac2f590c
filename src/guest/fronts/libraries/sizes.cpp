// The libraries' questions of how much memory they need, and cuFFT's plans, which may allocate it themselves.

#include <bit>
#include <climits>

#include "guest/fronts/libraries/call.hpp"

namespace launchcheck::dry::libraries {
namespace {

/// Answers with the first of the table's results.
int tell_size(const Call& call, Estimate size, std::size_t unit = 1) {
  answer(call);
  const Argument& result = call.arguments().front();
  const std::size_t count = (size.bytes + unit - 1) / unit;
  give(call.at<void*>(result.index), result.bytes,
       static_cast<std::int64_t>(result.bytes == sizeof(int) ? std::min<std::size_t>(count, INT_MAX) : count));
  budget().expect({size});
  return kDone;
}

/// Works out a row of data/workspaces.csv.
int estimate_by_formula(const Call& call) {
  const protocol::Formula& formula = call.function.stub->workspace;
  const Library& library = *call.function.library;
  std::array<double, 128> named{};
  named['b'] = 1;
  named['e'] = static_cast<double>(formula.element_bytes);
  for (const auto& [letter, index] : formula.inputs) {
    std::array<std::int64_t, 4> sizes{};
    void* descriptor = call.at<void*>(index);
    Word unused = 0;
    if (letter == 'e') {
      named['e'] = static_cast<double>(bytes_of_type(call.at<unsigned>(index)));
    } else if ((letter == 'S' || letter == 'D') && descriptor == nullptr) {
      continue;
    } else if (letter == 'S') {
      if (const auto get = library.real<void*, void*, void*, void*>("cusparseSpMatGetSize"))
        get(descriptor, &sizes[0], &sizes[1], &sizes[2]);
      for (std::size_t i = 0; i < 3; ++i) named.at("mnz"[i]) = static_cast<double>(sizes.at(i));
    } else if (letter == 'D') {
      if (const auto get = library.real<void*, void*, void*, void*, void*, void*, void*>("cusparseDnMatGet"))
        get(descriptor, &sizes[0], &sizes[1], &unused, &unused, &unused, &unused);
      named['w'] = static_cast<double>(sizes[1]);
    } else {
      named.at(letter) = std::max(call.at<int>(index), 0);
    }
  }
  if (named['n'] == 0) return tell_size(call, {});
  if (named['m'] == 0) named['m'] = named['n'];
  named['k'] = std::min(named['m'], named['n']);
  named['r'] = named['m'] != named['n'] ? 1 : 0;
  named['x'] = named['m'] < named['n'] ? 1 : 0;
  double bytes = 0;
  for (const auto& [thousandths, letters] : formula.terms) {
    double term = static_cast<double>(thousandths) / 1000;
    for (const char letter : letters) term *= named.at(letter);
    bytes += term;
  }
  constexpr double kLeastDoubt = 16 << 20;
  const Estimate size =
      estimate_of(bytes, bytes * formula.more_percent / 100 + kLeastDoubt, bytes * formula.less_percent / 100);
  const bool counts_elements = call.arguments().front().bytes == sizeof(int) && library.name == "cuSOLVER";
  return tell_size(call, size, counts_elements ? std::max<std::size_t>(formula.element_bytes, 1) : 1);
}

/// With no formula, the size is taken for nothing, and may be twice the program's largest buffer.
int estimate_blindly(const Call& call) {
  budget().expect({{0, 2 * budget().largest_buffer(), 0}});
  return answer(call);
}

/// The real function needs a GPU, so the real descriptor never learns the rate.
using DropoutRates = std::map<const void*, float>;

int set_dropout(const Call& call) {
  const auto bits = static_cast<std::uint32_t>(std::bit_cast<std::uint64_t>(call.reals[0]));
  lasting_state<DropoutRates>()[call.at<void*>(0)] = std::bit_cast<float>(bits);
  return kDone;
}

int estimate_rnn(const Call& call) {
  using Out = void*;
  const Library& library = *call.function.library;
  const auto get_network = library.real<void*, Out, Out, Out, Out, Out, Out, Out, Out, Out, Out, Out, Out, Out, Out>(
      "cudnnGetRNNDescriptor_v8");
  const auto get_data = library.real<void*, Out, Out, Out, Out, Out, int, Out, Out>("cudnnGetRNNDataDescriptor");
  int cell = 0, is_two_way = 0, type = 0, inputs = 0, hidden = 0, outputs = 0,
      layers = 0;                                   // NOLINT(readability-isolate-declaration)
  int layout = 0, steps = 0, batch = 0, other = 0;  // NOLINT(readability-isolate-declaration)
  void* dropout = nullptr;
  double padding = 0;
  if (get_network == nullptr || get_data == nullptr ||
      get_network(call.at<void*>(1), &other, &cell, &other, &is_two_way, &other, &type, &other, &other, &inputs,
                  &hidden, &outputs, &layers, static_cast<void*>(&dropout), &other) != kDone ||
      get_data(call.at<void*>(3), &other, &layout, &steps, &batch, &other, 0, nullptr, &padding) != kDone)
    return estimate_blindly(call);
  constexpr int kPacked = 1;
  const RecurrentNetwork network{.cell = RecurrentNetwork::Cell{cell},
                                 .element_bytes = type == 0   ? 4.0
                                                  : type == 1 ? 8.0
                                                              : 2.0,
                                 .directions = 1.0 + is_two_way,
                                 .inputs = 1.0 * inputs,
                                 .hidden = 1.0 * hidden,
                                 .outputs = 1.0 * (outputs > 0 ? outputs : hidden),
                                 .layers = 1.0 * layers,
                                 .steps = 1.0 * steps,
                                 .batch = 1.0 * batch,
                                 .trains = call.at<int>(2) != 0,
                                 .drops_out = lasting_state<DropoutRates>()[dropout] > 0,
                                 .is_padded = layout != kPacked};
  const Estimate workspace = rnn_workspace(network);
  const Estimate reserve = rnn_reserve(network);
  hand_back_if_asked(call.at<std::size_t*>(4), workspace.bytes);
  hand_back_if_asked(call.at<std::size_t*>(5), reserve.bytes);
  // A backward pass asks again, and has its reserve already.
  budget().expect({workspace, reserve});
  return kDone;
}

/// Only the persistent mode has a workspace: up to 3.3% of the tensor.
int estimate_batch_norm(const Call& call) {
  constexpr int kSpatialPersistent = 2;
  std::size_t tensor = 0;
  const auto get = call.function.library->real<void*, std::size_t*>("cudnnGetTensorSizeInBytes");
  if (get != nullptr && call.at<int>(1) == kSpatialPersistent) get(call.at<void*>(3), &tensor);
  return tell_size(call, {tensor / 40, tensor / 40, tensor / 40});
}

struct Plan {
  Estimate workspace;
  bool allocates = true;
};

/// By cuFFT's handle.
using Plans = std::map<int, Plan>;

/// Each of the functions that plan or estimate has the sizes first, after a handle if it takes one.
Transform transform_of(const Call& call) {
  const std::string& name = call.function.name;
  const std::size_t first = name.find("Estimate") != name.npos ? 0 : 1;
  Transform transform;
  const auto set_type = [&](int type) {  // cufftType
    transform.complex_bytes = (type & 0x40) != 0 ? 16 : 8;
    transform.is_real = (type & 0xf) != 9;
  };
  if (name.ends_with('d')) {
    const auto rank = static_cast<std::size_t>(name[name.size() - 2] - '0');
    for (std::size_t axis = 0; axis < rank; ++axis) transform.sizes.push_back(call.at<int>(first + axis));
    set_type(call.at<int>(first + rank));
    if (rank == 1) transform.batch = call.at<int>(first + 2);
    return transform;
  }
  const bool is_typed = name.starts_with("cufftXt");
  const bool is_wide = is_typed || name.ends_with("64");
  const int rank = call.at<void*>(first + 1) != nullptr ? std::min(call.at<int>(first), 3) : 0;
  for (int axis = 0; axis < rank; ++axis)
    transform.sizes.push_back(is_wide ? call.at<std::int64_t*>(first + 1)[axis] : call.at<int*>(first + 1)[axis]);
  const std::size_t batch = first + (is_typed ? 10 : 9);
  transform.batch = is_wide ? call.at<std::int64_t>(batch) : call.at<int>(batch);
  if (!is_typed) set_type(call.at<int>(first + 8));
  if (is_typed) {
    const std::size_t source = bytes_of_type(call.at<unsigned>(first + 5));
    const std::size_t result = bytes_of_type(call.at<unsigned>(first + 9));
    transform.complex_bytes = static_cast<std::int64_t>(std::max(source, result));
    transform.is_real = source != result;
  }
  return transform;
}

Estimate fft_estimate(const Call& call) { return fft_workspace(transform_of(call), emulated().sm == 90); }

int estimate_fft(const Call& call) { return tell_size(call, fft_estimate(call)); }

int allocate_for(Plan& plan, const Call& call) {
  constexpr int kAllocationFailed = 2;
  plan.workspace = fft_estimate(call);
  if (budget().keep(&lasting_state<Plans>(), "cuFFT")) return kAllocationFailed;
  if (!plan.allocates) return kDone;
  budget().expect({{0, 0, plan.workspace.less}});
  const Status status = budget().keep(&plan, plan.workspace, MemoryRole::kWorkspace);
  budget().forget_expected();
  return status ? kAllocationFailed : kDone;
}

int create_plan(const Call& call) {
  if (const int error = create_handle(call); error != kDone || call.at<int*>(0) == nullptr) return error;
  return allocate_for(lasting_state<Plans>()[*call.at<int*>(0)], call);
}

int make_plan(const Call& call) {
  Plan& plan = lasting_state<Plans>()[call.at<int>(0)];
  const int status = allocate_for(plan, call);
  give(call.at<void*>(call.arguments().front().index), sizeof(std::size_t),
       static_cast<std::int64_t>(plan.workspace.bytes));
  if (!plan.allocates) budget().expect({plan.workspace});
  return status;
}

int tell_plan_size(const Call& call) {
  const Plan& plan = lasting_state<Plans>()[call.at<int>(0)];
  return tell_size(call, {plan.workspace.bytes, plan.allocates ? 0 : plan.workspace.more, plan.workspace.less});
}

int set_plan_allocation(const Call& call) {
  lasting_state<Plans>()[call.at<int>(0)].allocates = call.at<int>(1) != 0;
  return kDone;
}

/// PyTorch keeps its plans, and allocates a workspace each time that it has set the stream.
int set_plan_stream(const Call& call) {
  if (const Plan& plan = lasting_state<Plans>()[call.at<int>(0)]; !plan.allocates) budget().expect({plan.workspace});
  return set_on_handle(call);
}

int destroy_plan(const Call& call) {
  if (auto plan = lasting_state<Plans>().extract(call.at<int>(0))) budget().let_go(&plan.mapped());
  return destroy_handle(call);
}

}  // namespace

std::vector<Behaviour> size_behaviours() {
  return {{"estimates", estimate_by_formula},
          {"estimates_blindly", estimate_blindly},
          {"estimates_rnn", estimate_rnn},
          {"estimates_batch_norm", estimate_batch_norm},
          {"estimates_fft", estimate_fft},
          {"sets_dropout", set_dropout},
          {"creates_plan", create_plan, Behaviour::Need::kSupport},
          {"makes_plan", make_plan},
          {"tells_plan_size", tell_plan_size},
          {"sets_plan_allocation", set_plan_allocation},
          {"sets_plan_stream", set_plan_stream},
          {"destroys_plan", destroy_plan}};
}

}  // namespace launchcheck::dry::libraries
