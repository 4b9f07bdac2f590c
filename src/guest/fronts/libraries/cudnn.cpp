// cuDNN's backend API and its searches, with one engine that serves every graph. Numbers are cudnn_graph.h's.

#include <cstring>
#include <memory>

#include "guest/fronts/libraries/call.hpp"

namespace launchcheck::dry::libraries {
namespace {

constexpr int kBadParameter = 2000;

enum ElementType {
  kHandle = 0,
  kBoolean = 2,
  kInt64 = 3,
  kDouble = 5,
  kPointer = 6,
  kDescriptor = 15,
  kChar = 24,
  kFraction = 26
};

enum AttributeName {
  kIntermediates = 301,
  kKnobChoices = 302,
  kConfigWorkspaceSize = 303,
  kPlanWorkspaceSize = 402,
  kComputedIntermediates = 403,
  kRunOnlyIntermediates = 404,
  kFirstOfConvolutions = 700,
  kLastOfConvolutions = 717,
  kOperations = 801,
  kEngineCount = 802,
  kDimensions = 902,
  kIsVirtual = 907,
  kDataPointers = 1001,
  kWorkspace = 1003,
  kKnobs = 1302,
  kNumericalNotes = 1303,
  kLayouts = 1304,
  kBehaviourNotes = 1305,
  kLeftMatrix = 1520,
  kRightMatrix = 1521,
  kBackwardQueries = 2851,
  kBackwardKeys = 2852,
};

std::size_t element_bytes(int type) {
  if (type == kBoolean || type == kChar) return 1;
  if (type == kFraction) return 16;
  return type == kHandle || type == kInt64 || type == kDouble || type == kPointer || type == kDescriptor ? 8 : 4;
}

struct Descriptor {
  struct Attribute {
    std::int64_t count = 0;
    std::string bytes;
    std::vector<std::shared_ptr<const Descriptor>> parts;  ///< copies, since the program may destroy its own
  };
  std::map<int, Attribute> attributes;
  /// These two pass from a graph to all that is made from it.
  Estimate workspace;
  bool convolves = false;

  void inherit(const Descriptor& other) {
    if (other.workspace.bytes > 0) workspace = other.workspace;
    convolves |= other.convolves;
  }
};

/// The four sizes of the tensor in that attribute; empty if there is none, or it is `only_real` and virtual.
std::optional<std::array<std::int64_t, 4>> tensor_sizes(const Descriptor& operation, int name, bool only_real) {
  const auto found = operation.attributes.find(name);
  if (found == operation.attributes.end() || found->second.parts.empty()) return std::nullopt;
  auto tensor = found->second.parts.front()->attributes;
  std::array<std::int64_t, 4> sizes{};
  if (tensor[kDimensions].bytes.size() != sizeof sizes || (only_real && tensor[kIsVirtual].bytes[0] != 0))
    return std::nullopt;
  std::memcpy(sizes.data(), tensor[kDimensions].bytes.data(), sizeof sizes);
  return sizes;
}

/// Attention's backward pass is one operation, or five matrix products. The two that start from a tensor in memory
/// multiply rows like the queries by columns like the keys.
Estimate workspace_of_graph(const Descriptor::Attribute& operations) {
  const auto is_product = [](const auto& operation) { return operation->attributes.contains(kLeftMatrix); };
  const bool has_five_products = std::ranges::count_if(operations.parts, is_product) == 5;
  for (const auto& operation : operations.parts) {
    const auto rows = tensor_sizes(*operation, has_five_products ? kLeftMatrix : kBackwardQueries, true);
    const auto keys = tensor_sizes(*operation, has_five_products ? kRightMatrix : kBackwardKeys, false);
    if (!rows || !keys) continue;
    const auto real = [](std::int64_t size) { return static_cast<double>(size); };
    const auto [batch, heads, queries, width] = *rows;
    return attention_backward_workspace({real(batch), real(heads), real((*keys)[1]), real(queries),
                                         real((*keys)[has_five_products ? 3 : 2]), real(width)});
  }
  return {};
}

using Descriptors = std::map<const void*, std::unique_ptr<Descriptor>>;

Descriptor* find_descriptor(const void* handle) {
  const auto found = lasting_state<Descriptors>().find(handle);
  return found != lasting_state<Descriptors>().end() ? found->second.get() : nullptr;
}

int create_descriptor(const Call& call) {
  auto descriptor = std::make_unique<Descriptor>();
  void* handle = descriptor.get();
  if (call.at<void**>(1) == nullptr) return kBadParameter;
  lasting_state<Descriptors>()[handle] = std::move(descriptor);
  *call.at<void**>(1) = handle;
  return kDone;
}

int destroy_descriptor(const Call& call) {
  lasting_state<Descriptors>().erase(call.at<void*>(0));
  return kDone;
}

int set_attribute(const Call& call) {
  Descriptor* descriptor = find_descriptor(call.at<void*>(0));
  const int type = call.at<int>(2);
  Descriptor::Attribute attribute{call.at<std::int64_t>(3)};
  const char* elements = call.at<const char*>(4);
  if (descriptor == nullptr || attribute.count < 0 || (elements == nullptr && attribute.count > 0))
    return kBadParameter;
  if (type != kDescriptor) attribute.bytes.assign(elements, elements + attribute.count * element_bytes(type));
  for (std::int64_t i = 0; type == kDescriptor && i < attribute.count; ++i) {
    const Descriptor* part = find_descriptor(call.at<void* const*>(4)[i]);
    attribute.parts.push_back(std::make_shared<Descriptor>(part != nullptr ? *part : Descriptor{}));
    descriptor->inherit(*attribute.parts.back());
  }
  const int name = call.at<int>(1);
  descriptor->convolves |= name >= kFirstOfConvolutions && name <= kLastOfConvolutions;
  if (name == kOperations) descriptor->workspace = workspace_of_graph(attribute);
  descriptor->attributes[name] = std::move(attribute);
  return kDone;
}

/// What cuDNN would work out: no knobs or notes, and one of everything else.
Descriptor::Attribute derived_attribute(const Descriptor& descriptor, int name, int type) {
  if (name == kPlanWorkspaceSize || name == kConfigWorkspaceSize) {
    budget().expect({descriptor.workspace});
    return {1, {reinterpret_cast<const char*>(&descriptor.workspace.bytes), sizeof(std::int64_t)}};
  }
  constexpr int kEmptyLists[] = {kIntermediates,  kKnobChoices, kComputedIntermediates, kRunOnlyIntermediates, kKnobs,
                                 kNumericalNotes, kLayouts,     kBehaviourNotes};
  if (std::ranges::count(kEmptyLists, name) > 0) return {};
  if (type == kChar) return {3, std::string("{}") + '\0'};  // a plan as JSON
  if (type == kDescriptor) {
    Descriptor derived;
    derived.inherit(descriptor);
    return {1, {}, {std::make_shared<Descriptor>(derived)}};
  }
  std::string bytes(element_bytes(type), '\0');
  bytes[0] = name == kEngineCount ? 1 : 0;
  return {1, bytes};
}

int get_attribute(const Call& call) {
  const Descriptor* descriptor = find_descriptor(call.at<void*>(0));
  if (descriptor == nullptr) return kBadParameter;
  const int type = call.at<int>(2);
  const auto stored = descriptor->attributes.find(call.at<int>(1));
  const auto attribute =
      stored != descriptor->attributes.end() ? stored->second : derived_attribute(*descriptor, call.at<int>(1), type);
  void* elements = call.at<void*>(5);
  const auto room = elements != nullptr ? std::max<std::int64_t>(call.at<std::int64_t>(3), 0) : 0;
  const auto given = static_cast<std::size_t>(std::min(room, attribute.count));
  hand_back_if_asked(call.at<std::int64_t*>(4), room > 0 ? static_cast<std::int64_t>(given) : attribute.count);
  if (given > 0) attribute.bytes.copy(static_cast<char*>(elements), given * element_bytes(type));
  for (std::size_t i = 0; i < std::min(given, attribute.parts.size()); ++i) {
    if (Descriptor* part = find_descriptor(call.at<void**>(5)[i])) *part = *attribute.parts[i];
  }
  return kDone;
}

int execute(const Call& call) {
  Descriptor* pack = find_descriptor(call.at<void*>(2));
  if (pack == nullptr) return kBadParameter;
  if (const Descriptor* plan = find_descriptor(call.at<void*>(1)); plan != nullptr && plan->convolves)
    budget().note_convolution();
  const std::string pointers = pack->attributes[kDataPointers].bytes + pack->attributes[kWorkspace].bytes;
  std::vector<const void*> buffers(pointers.size() / sizeof(void*));
  pointers.copy(reinterpret_cast<char*>(buffers.data()), buffers.size() * sizeof(void*));
  return skip_kernels(call, stream_of_handle(call), std::move(buffers));
}

/// The table names the count, which the results follow.
int find_algorithm(const Call& call) {
  struct Performance {
    int algorithm = 1;  ///< deterministic in all three directions
    int status = kDone;
    float milliseconds = 1;
    std::size_t memory = 0;
    int is_deterministic = 1;
    int math = 0;
    int reserved[3] = {};
  };
  const std::size_t count = call.arguments().front().index;
  const bool has_room = call.at<int>(count - 1) > 0;
  hand_back_if_asked(call.at<int*>(count), has_room ? 1 : 0);
  if (has_room) hand_back_if_asked(call.at<Performance*>(count + 1), {});
  return kDone;
}

}  // namespace

std::vector<Behaviour> cudnn_behaviours() {
  return {{"creates_descriptor", create_descriptor},
          {"destroys_descriptor", destroy_descriptor},
          {"sets_attribute", set_attribute},
          {"gets_attribute", get_attribute},
          {"executes", execute, Behaviour::Need::kKernels},
          {"finds_algorithm", find_algorithm}};
}

}  // namespace launchcheck::dry::libraries
