# A sanitizer's runtime cannot be preloaded, so a sanitizer build leaves the guests out and borrows a plain build's.
function(launchcheck_ship_guest target)
  if(LAUNCHCHECK_SANITIZE)
    set_target_properties(${target} PROPERTIES EXCLUDE_FROM_ALL ON)
  else()
    add_dependencies(launchcheck ${target})
  endif()
endfunction()

# Builds src/guest/<name>/ and the further folders of src/guest/ as lib/launchcheck/<name>.so, which is loaded into other people's programs. It exports only
# what guest/exports.map allows, and brings its own C++ runtime, so that nothing of ours clashes with theirs.
function(launchcheck_guest name)
  set(sources "")
  foreach(folder IN ITEMS ${name} ${ARGN})
    launchcheck_sources(more guest/${folder})
    list(APPEND sources ${more})
  endforeach()
  set(target launchcheck_${name})
  add_library(${target} MODULE ${sources})
  target_link_libraries(${target} PRIVATE launchcheck_guest_common)
  launchcheck_warnings(${target})
  launchcheck_reuse_headers(${target})
  set(exports ${PROJECT_SOURCE_DIR}/src/guest/exports.map)
  target_link_options(${target} PRIVATE -static-libstdc++ -static-libgcc -Wl,--gc-sections -Wl,-z,nodelete -Wl,-z,now
                      -Wl,--version-script=${exports} -Wl,-Bsymbolic-functions)
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name} LINK_DEPENDS ${exports}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/launchcheck)
  launchcheck_ship_guest(${target})
endfunction()

launchcheck_sources(common_sources guest/common)
add_library(launchcheck_guest_common OBJECT EXCLUDE_FROM_ALL ${common_sources})
target_include_directories(launchcheck_guest_common PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_link_libraries(launchcheck_guest_common PUBLIC Threads::Threads ${CMAKE_DL_LIBS} ${LAUNCHCHECK_CAPSTONE})
launchcheck_warnings(launchcheck_guest_common)
launchcheck_reuse_headers(launchcheck_guest_common)
launchcheck_embed(launchcheck_guest_common src/guest/common triton_observer.py)
# In every build type: the dlsym hook depends on a tail call, and a sanitizer's runtime cannot be preloaded.
target_compile_options(launchcheck_guest_common PUBLIC -O2 -foptimize-sibling-calls -fno-sanitize=all
                       -ftls-model=initial-exec)
target_link_options(launchcheck_guest_common PUBLIC -fno-sanitize=all)
# A guest decodes only its own processor's code. With the others' entries defined as null, the linker leaves out their
# tables, which the loader would relocate in every watched process.
set(other_processor AArch64)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm64")
  set(other_processor X86)
endif()
foreach(processor IN ITEMS ${other_processor} ARM BPF EVM M680X M68K Mips MOS65XX PPC RISCV SH Sparc SystemZ TMS320C64x TRICORE WASM XCore)
  target_link_options(launchcheck_guest_common PUBLIC -Wl,--defsym=${processor}_global_init=0,--defsym=${processor}_option=0)
endforeach()

launchcheck_guest(live)
launchcheck_guest(dry device fronts)
launchcheck_split(launchcheck_dry 4)
# The glue to PyTorch, as a table of names and sources. Each module comes after those that it imports.
set(glue guest tensors substitutes randoms asserts operators budget calls kernels)
list(TRANSFORM glue APPEND .py OUTPUT_VARIABLE glue_files)
launchcheck_embed(launchcheck_dry src/guest/pytorch __init__.py ${glue_files})
list(TRANSFORM glue REPLACE ".+" "{\"\\0\",\n#include \"\\0.py.inc\"\n},\n")
string(JOIN "" glue ${glue})
file(CONFIGURE OUTPUT ${PROJECT_BINARY_DIR}/generated/embedded/pytorch_modules.inc CONTENT "${glue}")

# A library that exports the names in data/<name>_exports.txt. Each function returns `refusal`.
function(launchcheck_exports name soname refusal)
  set(table ${PROJECT_SOURCE_DIR}/data/${name}_exports.txt)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${table})
  file(STRINGS ${table} lines REGEX "^[^#]")
  string(REGEX REPLACE "([A-Za-z0-9_]+)[ ;]*" "LAUNCHCHECK_EXPORT(\\1)\n" names "${lines}")
  set(folder ${PROJECT_BINARY_DIR}/generated/${name})
  file(CONFIGURE OUTPUT ${folder}/names.inc CONTENT "${names}")

  set(target launchcheck_${name}_exports)
  add_library(${target} MODULE src/guest/exports/exports.cpp)
  target_include_directories(${target} PRIVATE ${folder})
  target_compile_definitions(${target} PRIVATE LAUNCHCHECK_REFUSAL=${refusal})
  # Unoptimised, so that equal functions are not merged.
  target_compile_options(${target} PRIVATE -O0 -fno-sanitize=all)
  target_link_options(${target} PRIVATE -fno-sanitize=all -Wl,--as-needed -Wl,-z,nodelete -Wl,-soname,${soname})
  launchcheck_warnings(${target})
  set_target_properties(${target} PROPERTIES PREFIX "" OUTPUT_NAME ${name}
                        LIBRARY_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/lib/launchcheck)
  launchcheck_ship_guest(${target})
endfunction()

launchcheck_exports(driver libcuda.so.1 801) # not supported
launchcheck_exports(nvml libnvidia-ml.so.1 9) # driver not loaded
