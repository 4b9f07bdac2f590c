#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "protocol/messages.hpp"

namespace launchcheck::guest {

/// The executable or a library of this process.
struct LoadedObject {
  std::string name;  ///< as the loader knows it; empty for the executable
  std::uintptr_t bias = 0;
  std::uintptr_t start = 0;
  std::uintptr_t end = 0;

  bool holds(const void* address) const { return reinterpret_cast<std::uintptr_t>(address) - start < end - start; }
  std::string path() const;
  std::string file_name() const;
};

std::optional<LoadedObject> object_holding(const void* address);
std::vector<LoadedObject> loaded_objects();

/// Empty if no object holds it.
std::optional<protocol::FileAddress> file_address(const void* address);

/// Each guest library defines this. It is called for the executable and each library, before its constructors run,
/// and may be called again for the same one.
void on_object_loaded(const LoadedObject& object);

/// If `object` is Triton's native module, has triton_observer.py run in this process's Python.
void observe_if_triton(const LoadedObject& object);
/// CuPy keeps only the cubin that NVRTC makes, and a rescue needs its PTX. This has NVRTC report both.
void observe_if_nvrtc(const LoadedObject& object);

}  // namespace launchcheck::guest
