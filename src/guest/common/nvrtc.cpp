#include <atomic>

#include "guest/common/channel.hpp"
#include "guest/common/image.hpp"
#include "guest/common/loaded_object.hpp"
#include "guest/common/object_file.hpp"
#include "guest/common/patcher.hpp"

namespace launchcheck::guest {
namespace {

struct NvrtcCalls {
  int (*get_cubin)(void*, char*);
  int (*get_cubin_size)(void*, std::size_t*);
  int (*get_ptx)(void*, char*);
  int (*get_ptx_size)(void*, std::size_t*);
};

/// A process may hold the NVRTC of CUDA 12 and that of 13.
constinit NvrtcCalls nvrtc_copies[2] = {};
constinit std::atomic<std::size_t> nvrtc_count = 0;

template <std::size_t Copy>
int get_cubin(void* program, char* cubin) {
  const NvrtcCalls& real = nvrtc_copies[Copy];
  const int result = real.get_cubin(program, cubin);
  isolated([&] {
    std::size_t size = 0;
    if (result != 0 || real.get_cubin_size(program, &size) != 0 || size == 0) return;
    if (real.get_ptx_size(program, &size) != 0 || size <= 1) return;
    std::string ptx(size, '\0');
    if (real.get_ptx(program, ptx.data()) == 0)
      tell(protocol::Compilation{std::string(image_bytes(cubin)), ptx.substr(0, size - 1)});
  });
  return result;
}

}  // namespace

void observe_if_nvrtc(const LoadedObject& object) {
  if (!is_rescuing() || !object.file_name().starts_with("libnvrtc.")) return;
  const std::size_t copy = nvrtc_count++;
  if (copy >= std::size(nvrtc_copies)) return;
  NvrtcCalls& real = nvrtc_copies[copy];
  std::span<unsigned char> patched;
  constexpr std::string_view kGetters[] = {"nvrtcGet"};
  ObjectFile(object).for_each_function(kGetters, true, [&](std::string_view name, std::span<unsigned char> code) {
    if (name == "nvrtcGetCUBIN") patched = code;
    if (name == "nvrtcGetCUBINSize") real.get_cubin_size = reinterpret_cast<decltype(real.get_cubin_size)>(code.data());
    if (name == "nvrtcGetPTX") real.get_ptx = reinterpret_cast<decltype(real.get_ptx)>(code.data());
    if (name == "nvrtcGetPTXSize") real.get_ptx_size = reinterpret_cast<decltype(real.get_ptx_size)>(code.data());
  });
  if (patched.empty() || real.get_cubin_size == nullptr || real.get_ptx == nullptr || real.get_ptx_size == nullptr)
    return;
  Patcher patcher(object);
  real.get_cubin = reinterpret_cast<decltype(real.get_cubin)>(patcher.keep_original(patched));
  if (real.get_cubin != nullptr)
    patcher.redirect(patched, reinterpret_cast<const void*>(copy == 0 ? get_cubin<0> : get_cubin<1>));
}

}  // namespace launchcheck::guest
