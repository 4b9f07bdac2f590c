// The driver's copies and sets.

#include <utility>

#include "guest/fronts/driver/driver.hpp"

namespace launchcheck::dry {
namespace {

using std::size_t;

template <int Kind>
Status copy_of_kind(void* to, const void* from, size_t bytes, void* stream) {
  return copy_bytes(to, from, bytes, Kind, stream);
}

Status copy_between_contexts(void* to, void* /*context*/, const void* from, void* /*its_context*/, size_t bytes,
                             void* stream) {
  return copy_bytes(to, from, bytes, kDeviceToDevice, stream);
}

Status copy_into_array(void* array, size_t offset, const void* from, size_t bytes, void* stream) {
  return array == nullptr ? kBadValue : copy_to_array(array, offset, 0, from, bytes, kInferredCopy, stream);
}

Status copy_out_of_array(void* to, const void* array, size_t offset, size_t bytes, void* stream) {
  return array == nullptr ? kBadValue : copy_from_array(to, array, offset, 0, bytes, kInferredCopy, stream);
}

Status copy_solid(const SolidCopy* copy, void* stream) {
  if (copy == nullptr) return kBadValue;
  const Copy3D same = copy_in_elements(*copy);
  return copy_elements(&same, stream);
}

Status copy_flat(const FlatCopy* copy, void* stream) {
  if (copy == nullptr) return kBadValue;
  const auto solid = [](const FlatEnd& end) {
    return SolidEnd{{end.x, end.y, 0}, 0, end.type, end.host, end.device, end.array, nullptr, end.pitch, 0};
  };
  const SolidCopy same{solid(copy->from), solid(copy->to), {copy->width, copy->height, 1}};
  return copy_solid(&same, stream);
}

template <typename Value>
Status set_rows(void* to, size_t pitch, Value value, size_t width, size_t height, void* stream) {
  const Set2D set{to, pitch, value, sizeof value, width, height};
  Work work;
  const Status error = memory().prepare_fill(set, work);
  return error ? error : streams().enqueue(stream, abi::NodeType::kSet, std::move(work));
}

template <typename Value>
Status set_row(void* to, Value value, size_t count, void* stream) {
  return set_rows(to, 0, value, count, 1, stream);
}

template <typename Value>
Status write_value(void* stream, char* to, Value value, unsigned flags) {
  if (flags > 1 || !memory().device_can_reach(to, sizeof value)) return kBadValue;
  return streams().enqueue(stream, abi::NodeType::kSet,
                           [=] { memory().contents.copy(to, reinterpret_cast<const char*>(&value), sizeof value); });
}

/// A stream's work is done at once, so it cannot wait for a value.
template <typename Value>
Status wait_for_value(void* stream, const void* at, Value value, unsigned flags) {
  constexpr unsigned kAllFlags = 3U | 1U << 30;
  return (flags & ~kAllFlags) == 0 && memory().device_can_reach(at, sizeof value) ? streams().check(stream) : kBadValue;
}

}  // namespace

Copy3D copy_in_elements(const SolidCopy& copy) {
  Copy3D same{.extent = copy.extent, .kind = kInferredCopy};
  for (const auto& [end, given] : {std::pair(&same.from, &copy.from), std::pair(&same.to, &copy.to)}) {
    end->position = given->position;
    if (given->type != kArrayMemory) {
      end->memory = {given->type == kHostMemory ? given->host : given->device, given->pitch, given->pitch,
                     given->height};
    } else if (const Array* array = arrays().find(end->array = given->array)) {
      // The runtime counts an array's elements, and the driver its bytes.
      end->position.x /= array->element_bytes();
      same.extent.x = copy.extent.x / array->element_bytes();
    }
  }
  return same;
}

void add_driver_copy_calls(Table& table) {
  table.driver<"cuMemcpyAsync", copy_of_kind<kInferredCopy>>();
  table.driver<"cuMemcpy", kBlocking<copy_of_kind<kInferredCopy>>>();
  table.driver<"cuMemcpyPeerAsync", copy_between_contexts>();
  table.driver<"cuMemcpyPeer", kBlocking<copy_between_contexts>>();
  table.driver<"cuMemcpy3DPeerAsync", copy_solid>();
  table.driver<"cuMemcpy3DPeer", kBlocking<copy_solid>>();
  table.driver<"cuMemcpyHtoDAsync_v2", copy_of_kind<kHostToDevice>>();
  table.driver<"cuMemcpyHtoD_v2", kBlocking<copy_of_kind<kHostToDevice>>>();
  table.driver<"cuMemcpyDtoHAsync_v2", copy_of_kind<kDeviceToHost>>();
  table.driver<"cuMemcpyDtoH_v2", kBlocking<copy_of_kind<kDeviceToHost>>>();
  table.driver<"cuMemcpyDtoDAsync_v2", copy_of_kind<kDeviceToDevice>>();
  table.driver<"cuMemcpyDtoD_v2", kBlocking<copy_of_kind<kDeviceToDevice>>>();
  table.driver<"cuMemcpyHtoAAsync_v2", copy_into_array>();
  table.driver<"cuMemcpyHtoA_v2", kBlocking<copy_into_array>>();
  table.driver<"cuMemcpyAtoHAsync_v2", copy_out_of_array>();
  table.driver<"cuMemcpyAtoH_v2", kBlocking<copy_out_of_array>>();
  table.driver<"cuMemcpy2DAsync_v2", copy_flat>();
  table.driver<"cuMemcpy2D_v2", kBlocking<copy_flat>>();
  table.driver<"cuMemcpy3DAsync_v2", copy_solid>();
  table.driver<"cuMemcpy3D_v2", kBlocking<copy_solid>>();
  table.driver<"cuMemcpyDtoA_v2", kBlocking<copy_into_array>>();
  table.driver<"cuMemcpyAtoD_v2", kBlocking<copy_out_of_array>>();
  table.driver<"cuMemcpy2DUnaligned_v2", kBlocking<copy_flat>>();
  table.driver<"cuMemsetD8Async", set_row<std::uint8_t>>();
  table.driver<"cuMemsetD8_v2", kBlocking<set_row<std::uint8_t>>>();
  table.driver<"cuMemsetD16Async", set_row<std::uint16_t>>();
  table.driver<"cuMemsetD16_v2", kBlocking<set_row<std::uint16_t>>>();
  table.driver<"cuMemsetD32Async", set_row<std::uint32_t>>();
  table.driver<"cuMemsetD32_v2", kBlocking<set_row<std::uint32_t>>>();
  table.driver<"cuMemsetD2D8Async", set_rows<std::uint8_t>>();
  table.driver<"cuMemsetD2D8_v2", kBlocking<set_rows<std::uint8_t>>>();
  table.driver<"cuMemsetD2D16Async", set_rows<std::uint16_t>>();
  table.driver<"cuMemsetD2D16_v2", kBlocking<set_rows<std::uint16_t>>>();
  table.driver<"cuMemsetD2D32Async", set_rows<std::uint32_t>>();
  table.driver<"cuMemsetD2D32_v2", kBlocking<set_rows<std::uint32_t>>>();
  table.driver<"cuStreamWriteValue32_v2", write_value<std::uint32_t>>();
  table.driver<"cuStreamWriteValue64_v2", write_value<std::uint64_t>>();
  table.driver<"cuStreamWaitValue32_v2", wait_for_value<std::uint32_t>>();
  table.driver<"cuStreamWaitValue64_v2", wait_for_value<std::uint64_t>>();
}

}  // namespace launchcheck::dry
