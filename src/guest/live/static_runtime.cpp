// A static runtime is called directly, so a preloaded library sees only what it passes on to the driver. To see its
// own refusals and cudaGetLastError, its functions are patched; where it has no symbols, CUPTI reports them.

#include <cstdlib>

#include "guest/common/channel.hpp"
#include "guest/common/loaded_object.hpp"
#include "guest/common/object_file.hpp"
#include "guest/common/patcher.hpp"
#include "guest/live/interpose.hpp"
#include "schema/nvidia_libraries.hpp"

namespace launchcheck::guest {
namespace {

/// True if launches and cudaGetLastError can both be seen. With `names_only`, patches just the functions that name
/// kernels and mark `<<<>>>` launches, which CUPTI does not report.
bool patch_runtime(const LoadedObject& object, const ObjectFile& file, bool names_only) {
  Patcher patcher(object);
  int essentials = 0;
  // From CUDA 13, which dropped the second function, every stub launches through the first.
  const bool stubs_mark_themselves = !names_only && file.has_symbol("__cudaLaunchKernel") &&
                                     !file.has_symbol("cudaLaunchCooperativeKernelMultiDevice");
  file.for_each_cuda_function([&](std::string_view name, std::span<unsigned char> code) {
    if (!has_hook(name) || (names_only && (!name.starts_with("__") || name.starts_with("__cudaLaunch")))) return;
    if (stubs_mark_themselves && name == "__cudaPopCallConfiguration") return;
    if (!Patcher::is_redirected(code)) {
      void* original = patcher.keep_original(code);
      void* hook = original != nullptr ? hooked(name, original) : nullptr;
      if (hook == original || !patcher.redirect(code, hook)) return;
    }
    if (name == "cudaLaunchKernel" || name == "cudaGetLastError") ++essentials;
  });
  return essentials == 2;
}

}  // namespace

void on_object_loaded(const LoadedObject& object) {
  const char* setting = std::getenv(protocol::kMethodVariable);
  const std::string_view method = setting != nullptr ? setting : "auto";
  const bool is_executable = object.name.empty();
  const bool by_cupti = method == "cupti" && request_cupti();
  const ObjectFile file(object);
  // Now, while the process is sure to have a free descriptor, so that a later loss can be counted.
  if (file.has_kernels() || object.file_name().starts_with("libcuda")) joined_ledger();
  if (!file.has_kernels() ||
      (file.links_dynamically("__cudaRegisterFatBinary") && !file.has_symbol("cudaGetExportTable")))
    return;
  if (patch_runtime(object, file, by_cupti) || by_cupti || is_nvidia_library(object.name)) return;
  if (is_executable && method == "auto" && request_cupti()) return;
  add_caveat(object.file_name() +
             " holds a static CUDA runtime that cannot be watched from outside, so grid and block sizes that a runtime "
             "before CUDA 13 refuses itself are missed, as is whether errors are checked; --method cupti sees both");
}

}  // namespace launchcheck::guest
