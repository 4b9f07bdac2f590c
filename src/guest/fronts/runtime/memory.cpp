// The runtime's own forms of allocating, copying and setting memory.

#include <utility>

#include "guest/fronts/runtime/runtime.hpp"

namespace launchcheck::dry {
namespace {

using std::size_t;

Status allocate_3d(PitchedPointer* memory, Size3 extent) {
  if (memory == nullptr) return kBadValue;
  *memory = {nullptr, 0, extent.x, extent.y};
  return allocate_pitched(&memory->pointer, &memory->pitch, extent.x, capped_product(extent.y, extent.z));
}

Status pointer_attributes(PointerAttributes* attributes, const void* pointer) {
  constexpr int kNoDeviceId = -2;
  const Allocation* allocation = memory().holding(pointer);
  if (allocation == nullptr)
    return hand_back(attributes, {PointerAttributes::kUnregistered, kNoDeviceId, nullptr, pointer});
  if (allocation->is_host())
    return hand_back(attributes, {PointerAttributes::kHost, allocation->gpu, pointer, pointer});
  if (allocation->is_managed())
    return hand_back(attributes, {PointerAttributes::kManaged, allocation->gpu, pointer, pointer});
  return hand_back(attributes, {PointerAttributes::kDevice, allocation->gpu, pointer, nullptr});
}

CopyEnd memory_end(const void* start, size_t pitch) { return {nullptr, {}, {const_cast<void*>(start), pitch, 0, 0}}; }
CopyEnd array_end(const void* array, size_t x, size_t y) { return {array, {x, y, 0}, {}}; }

Status copy_rows(const CopyEnd& to, const CopyEnd& from, size_t width, size_t height, int kind, void* stream) {
  for (const CopyEnd* end : {&to, &from}) {
    if (end->memory.pointer != nullptr && height != 0 && width > end->memory.pitch) return kBadPitch;
  }
  Work work;
  const Status error = arrays().prepare_copy({from, to, {width, height, 1}, kind}, work);
  return error ? error : streams().enqueue(stream, abi::NodeType::kCopy, std::move(work));
}

Status copy_2d(void* to, size_t to_pitch, const void* from, size_t from_pitch, size_t width, size_t height, int kind,
               void* stream) {
  return copy_rows(memory_end(to, to_pitch), memory_end(from, from_pitch), width, height, kind, stream);
}

Status copy_2d_to_array(void* to, size_t x, size_t y, const void* from, size_t pitch, size_t width, size_t height,
                        int kind, void* stream) {
  return to == nullptr ? kBadHandle
                       : copy_rows(array_end(to, x, y), memory_end(from, pitch), width, height, kind, stream);
}

Status copy_2d_from_array(void* to, size_t pitch, const void* from, size_t x, size_t y, size_t width, size_t height,
                          int kind, void* stream) {
  return from == nullptr ? kBadHandle
                         : copy_rows(memory_end(to, pitch), array_end(from, x, y), width, height, kind, stream);
}

Status copy_2d_between_arrays(void* to, size_t to_x, size_t to_y, const void* from, size_t from_x, size_t from_y,
                              size_t width, size_t height, int kind) {
  if (to == nullptr || from == nullptr) return to == nullptr ? kBadValue : kBadHandle;
  return copy_rows(array_end(to, to_x, to_y), array_end(from, from_x, from_y), width, height, kind, nullptr);
}

Status copy_between_arrays(void* to, size_t to_x, size_t to_y, const void* from, size_t from_x, size_t from_y,
                           size_t bytes, int kind) {
  const Array* source = arrays().find(from);
  if (source == nullptr) return kBadHandle;
  if (kind != kDeviceToDevice && kind != kInferredCopy) return kBadCopyKind;
  if (from_x >= source->shape().x || from_y >= source->shape().y) return kBadValue;
  return copy_to_array(to, to_x, to_y, source->bytes + from_y * source->shape().x + from_x, bytes, kind, nullptr);
}

Status copy_peer(void* to, int to_device, const void* from, int from_device, size_t bytes, void* stream) {
  if (!is_gpu(to_device) || !is_gpu(from_device)) return kBadGpuNumber;
  return copy_bytes(to, from, bytes, kDeviceToDevice, stream);
}

Status copy_3d_peer(const PeerCopy3D* peers, void* stream) {
  if (peers == nullptr) return kBadValue;
  if (!is_gpu(peers->to_device) || !is_gpu(peers->from_device)) return kBadGpuNumber;
  const Copy3D copy{peers->from, peers->to, peers->extent, kDeviceToDevice};
  return copy_elements(&copy, stream);
}

Status get_symbol_address(void** address, const void* symbol) {
  const Variable* variable = modules().find_variable(symbol);
  return variable == nullptr ? kBadSymbol : hand_back(address, variable->memory);
}

Status get_symbol_size(size_t* bytes, const void* symbol) {
  const Variable* variable = modules().find_variable(symbol);
  return variable == nullptr ? kBadSymbol : hand_back(bytes, variable->bytes);
}

Status locate_in_symbol(const void* symbol, size_t offset, size_t bytes, char*& place) {
  const Variable* variable = modules().find_variable(symbol);
  if (variable == nullptr) return kBadSymbol;
  if (capped_sum(offset, bytes) > variable->bytes) return kBadValue;
  place = variable->memory + offset;
  return kOk;
}

Status copy_to_symbol(const void* symbol, const void* from, size_t bytes, size_t offset, int kind, void* stream) {
  char* to = nullptr;
  if (const Status error = locate_in_symbol(symbol, offset, bytes, to)) return error;
  return kind == kHostToHost || kind == kDeviceToHost ? kBadCopyKind : copy_bytes(to, from, bytes, kind, stream);
}

Status copy_from_symbol(void* to, const void* symbol, size_t bytes, size_t offset, int kind, void* stream) {
  char* from = nullptr;
  if (const Status error = locate_in_symbol(symbol, offset, bytes, from)) return error;
  return kind == kHostToHost || kind == kHostToDevice ? kBadCopyKind : copy_bytes(to, from, bytes, kind, stream);
}

Status set_3d(PitchedPointer to, int value, Size3 extent, void* stream) {
  if (extent.z > 1 && extent.y > to.height) return kBadValue;
  const Rows rows{static_cast<char*>(to.pointer), to.pitch, capped_product(to.pitch, to.height)};
  Work work;
  if (const Status error = memory().prepare_fill(rows, extent, static_cast<unsigned>(value), 1, work)) return error;
  return streams().enqueue(stream, abi::NodeType::kSet, std::move(work));
}

Status set_2d(void* to, size_t pitch, int value, size_t width, size_t height, void* stream) {
  return set_3d({to, pitch, width, height}, value, {width, height, 1}, stream);
}

Status set_1d(void* to, int value, size_t bytes, void* stream) { return set_2d(to, bytes, value, bytes, 1, stream); }

}  // namespace

void add_runtime_memory_calls(Table& table) {
  table.runtime<"cudaMalloc", allocate_device>();
  table.runtime<"cudaMallocManaged", allocate_managed, kUnsafe>();
  table.runtime<"cudaMallocPitch", allocate_pitched>();
  table.runtime<"cudaMalloc3D", allocate_3d>();
  table.runtime<"cudaPointerGetAttributes", pointer_attributes>();
  table.runtime<"cudaGetSymbolAddress", get_symbol_address>();
  table.runtime<"cudaGetSymbolSize", get_symbol_size>();
  table.runtime<"cudaMemcpy2DArrayToArray", copy_2d_between_arrays>();
  table.runtime<"cudaMemcpyArrayToArray", copy_between_arrays, kUnsafe>();
  table.runtime<"cudaMemcpyAsync", copy_bytes>();
  table.runtime<"cudaMemcpy", kBlocking<copy_bytes>>();
  table.runtime<"cudaMemcpy2DAsync", copy_2d>();
  table.runtime<"cudaMemcpy2D", kBlocking<copy_2d>>();
  table.runtime<"cudaMemcpy2DToArrayAsync", copy_2d_to_array>();
  table.runtime<"cudaMemcpy2DToArray", kBlocking<copy_2d_to_array>>();
  table.runtime<"cudaMemcpy2DFromArrayAsync", copy_2d_from_array>();
  table.runtime<"cudaMemcpy2DFromArray", kBlocking<copy_2d_from_array>>();
  table.runtime<"cudaMemcpyToArrayAsync", copy_to_array>();
  table.runtime<"cudaMemcpyToArray", kBlocking<copy_to_array>>();
  table.runtime<"cudaMemcpyFromArrayAsync", copy_from_array>();
  table.runtime<"cudaMemcpyFromArray", kBlocking<copy_from_array>>();
  table.runtime<"cudaMemcpy3DAsync", copy_elements>();
  table.runtime<"cudaMemcpy3D", kBlocking<copy_elements>>();
  table.runtime<"cudaMemcpyPeerAsync", copy_peer>();
  table.runtime<"cudaMemcpyPeer", kBlocking<copy_peer>>();
  table.runtime<"cudaMemcpy3DPeerAsync", copy_3d_peer>();
  table.runtime<"cudaMemcpy3DPeer", kBlocking<copy_3d_peer>>();
  table.runtime<"cudaMemcpyToSymbolAsync", copy_to_symbol>();
  table.runtime<"cudaMemcpyToSymbol", kBlocking<copy_to_symbol>>();
  table.runtime<"cudaMemcpyFromSymbolAsync", copy_from_symbol>();
  table.runtime<"cudaMemcpyFromSymbol", kBlocking<copy_from_symbol>>();
  table.runtime<"cudaMemsetAsync", set_1d>();
  table.runtime<"cudaMemset", kBlocking<set_1d>>();
  table.runtime<"cudaMemset2DAsync", set_2d>();
  table.runtime<"cudaMemset2D", kBlocking<set_2d>>();
  table.runtime<"cudaMemset3DAsync", set_3d>();
  table.runtime<"cudaMemset3D", kBlocking<set_3d>>();
}

}  // namespace launchcheck::dry
