find_package(GTest QUIET)
if(TARGET GTest::gmock)
  set(gmock_found TRUE)
endif()
launchcheck_require(GTest_FOUND libgtest-dev gmock_found libgmock-dev)
include(GoogleTest)

if(NOT LAUNCHCHECK_CUDA_INCLUDE)
  find_program(LAUNCHCHECK_NVCC nvcc)
  file(REAL_PATH ${LAUNCHCHECK_NVCC} nvcc)
  cmake_path(GET nvcc PARENT_PATH nvcc_folder)
  find_path(LAUNCHCHECK_CUDA_INCLUDE cuda_occupancy.h HINTS ${nvcc_folder}/../include)
endif()
if(NOT LAUNCHCHECK_CUDA_INCLUDE)
  message(FATAL_ERROR "The tests need CUDA's headers. Run `make test`, which fetches them, or set "
                      "LAUNCHCHECK_CUDA_INCLUDE to the folder that holds cuda_occupancy.h.")
endif()

add_library(launchcheck_testing INTERFACE)
target_link_libraries(launchcheck_testing INTERFACE GTest::gmock GTest::gtest_main)
target_include_directories(launchcheck_testing INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_include_directories(launchcheck_testing SYSTEM INTERFACE ${LAUNCHCHECK_CUDA_INCLUDE})
target_compile_definitions(launchcheck_testing INTERFACE LAUNCHCHECK_TEST_DATA="${CMAKE_CURRENT_SOURCE_DIR}/data")
# The code under test is optimised; the tests themselves build three times as fast without.
target_compile_options(launchcheck_testing INTERFACE -O0)
if(LAUNCHCHECK_SANITIZE)
  # Likewise, the tests' own code needs neither these checks nor coverage.
  target_compile_options(launchcheck_testing INTERFACE -fno-sanitize=undefined,fuzzer-no-link)
endif()

# The guests' functions are held against the parameters that CUDA's headers declare, which a small program lists.
set(headers -D__CUDA_API_VERSION_INTERNAL -isystem ${LAUNCHCHECK_CUDA_INCLUDE} --include=cuda.h --include=cuda_runtime_api.h)
execute_process(COMMAND ${CMAKE_CXX_COMPILER} -E -P ${headers} -x c++ /dev/null OUTPUT_VARIABLE declarations COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCHALL "(CUresult|cudaError_t) +cu[A-Za-z0-9_]+ *\\(" declarations "${declarations}")
list(TRANSFORM declarations REPLACE ".* (cu[A-Za-z0-9_]+).*" "DECLARED(\\1)")
list(REMOVE_DUPLICATES declarations)
list(JOIN declarations "\n" declarations)
file(CONFIGURE OUTPUT cuda_functions.inc CONTENT "${declarations}")
add_executable(list_declarations list_declarations.cpp)
target_compile_options(list_declarations PRIVATE ${headers} -w -O0)
target_include_directories(list_declarations PRIVATE ${CMAKE_CURRENT_BINARY_DIR} ${PROJECT_SOURCE_DIR}/src)
add_custom_command(OUTPUT cuda_declarations.inc COMMAND list_declarations > cuda_declarations.inc DEPENDS list_declarations)
add_custom_target(cuda_declarations DEPENDS cuda_declarations.inc)
foreach(guest IN ITEMS launchcheck_dry launchcheck_live)
  add_dependencies(${guest} cuda_declarations)
  target_compile_definitions(${guest} PRIVATE LAUNCHCHECK_CUDA_DECLARATIONS="${CMAKE_CURRENT_BINARY_DIR}/cuda_declarations.inc")
endforeach()

# The emulated device by itself, with no fronts and no channel.
launchcheck_sources(device_sources guest/device)
list(TRANSFORM device_sources PREPEND ${PROJECT_SOURCE_DIR}/)
add_library(launchcheck_device STATIC ${device_sources})
target_include_directories(launchcheck_device PUBLIC ${PROJECT_SOURCE_DIR}/src)
target_compile_options(launchcheck_device PRIVATE -O0)

# unit/<layer>/*.cpp become the program <layer>_tests, which sees that layer and those below it.
file(GLOB layers CONFIGURE_DEPENDS RELATIVE ${CMAKE_CURRENT_SOURCE_DIR}/unit unit/*)
foreach(layer IN LISTS layers)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS unit/${layer}/*.cpp)
  if(sources)
    add_executable(${layer}_tests ${sources})
    target_link_libraries(${layer}_tests PRIVATE launchcheck_${layer} launchcheck_testing)
    gtest_discover_tests(${layer}_tests DISCOVERY_MODE PRE_TEST)
  endif()
endforeach()

# The tests of the fixes read their sentences too.
target_link_libraries(model_tests PRIVATE launchcheck_advice)
target_link_libraries(check_tests PRIVATE launchcheck_advice)

# These tests look up their own stack frames.
target_compile_options(locate_tests PRIVATE -g)
set_source_files_properties(unit/locate/tail_launcher.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)

# Only a sanitizer build can link the fuzzer, but every build describes its code to the linter.
add_library(launchcheck_fuzz_targets OBJECT EXCLUDE_FROM_ALL fuzz/fuzzer.cpp fuzz/targets.cpp)
target_include_directories(launchcheck_fuzz_targets PRIVATE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(launchcheck_fuzz_targets PUBLIC launchcheck_report)
target_compile_options(launchcheck_fuzz_targets PRIVATE -O0)
launchcheck_warnings(launchcheck_fuzz_targets)
if(LAUNCHCHECK_SANITIZE)
  add_executable(fuzzer)
  target_link_libraries(fuzzer PRIVATE launchcheck_fuzz_targets)
  target_link_options(fuzzer PRIVATE -fsanitize=fuzzer)
endif()
