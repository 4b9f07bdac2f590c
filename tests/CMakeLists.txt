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

# These tests look up their own stack frames.
target_compile_options(watch_tests PRIVATE -g)
set_source_files_properties(unit/watch/tail_launcher.cpp PROPERTIES COMPILE_OPTIONS -O2 SKIP_UNITY_BUILD_INCLUSION ON)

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
