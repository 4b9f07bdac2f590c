cmake_minimum_required(VERSION 3.22)
project(launchcheck VERSION 0.3.0 LANGUAGES CXX)

option(LAUNCHCHECK_TESTS "Build the tests" OFF)
option(LAUNCHCHECK_WERROR "Treat warnings in the source as errors" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
  set(CMAKE_CXX_FLAGS_RELEASE "-O2 -DNDEBUG" CACHE STRING "Release flags" FORCE)
endif()
set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_VISIBILITY_INLINES_HIDDEN ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
# A unity build makes one translation unit of most layers, and no layer waits for the one below it.
set(CMAKE_UNITY_BUILD_BATCH_SIZE 0)
set(CMAKE_OPTIMIZE_DEPENDENCIES ON)

include(cmake/subproject.cmake)
include(cmake/platform.cmake)
include(cmake/dependencies.cmake)
include(cmake/layers.cmake)
include(cmake/sanitizers.cmake)

# A layer is a folder of src/, linked to the layers and libraries named after it. src/layers.txt rules its includes.
launchcheck_layer(base ${LAUNCHCHECK_THREADS} ${CMAKE_DL_LIBS})
launchcheck_layer(hardware launchcheck_base)
launchcheck_layer(model launchcheck_hardware)
launchcheck_layer(read launchcheck_model ${LAUNCHCHECK_ARCHIVE} ${LAUNCHCHECK_UCHARDET} ${LAUNCHCHECK_ZSTD}
                  ${LAUNCHCHECK_LZ4} ${LAUNCHCHECK_ZLIB} ${LAUNCHCHECK_IBERTY})
launchcheck_layer(toolkit launchcheck_read)
launchcheck_layer(check launchcheck_toolkit)
launchcheck_layer(packages launchcheck_toolkit)
launchcheck_layer(advice launchcheck_packages)
launchcheck_layer(source launchcheck_check)
launchcheck_layer(compat launchcheck_check launchcheck_advice)
launchcheck_layer(doctor launchcheck_compat)
launchcheck_layer(registers launchcheck_check)
launchcheck_layer(explain launchcheck_doctor)
launchcheck_layer(report launchcheck_explain launchcheck_registers launchcheck_source)
launchcheck_layer(cli launchcheck_report CLI11::CLI11)

# Each of these holds a heavy library that the rest of its layer should not see.
set_source_files_properties(src/base/format.cpp src/cli/command_line.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
launchcheck_split(launchcheck_read 2 src/read/archive/container_image.cpp src/read/text/baseline.cpp
                  src/read/text/compile_commands.cpp src/read/triton_cache.cpp) # JSON
launchcheck_split(launchcheck_report 2)

launchcheck_embed(launchcheck_hardware data architectures.csv clusters.csv drivers.csv errors.csv examples.csv gpus.csv
                  gpu_memory.csv footprints.csv
                  host_cpus.csv toolkits.csv cloud_instances.csv vgpu_boards.csv)
launchcheck_embed(launchcheck_toolkit src/toolkit triton_recompile.py)
launchcheck_embed(launchcheck_source src/source probe.txt)
launchcheck_embed(launchcheck_source data device_queries.csv)
launchcheck_embed(launchcheck_compat data special_files.csv)
launchcheck_embed(launchcheck_packages data cuda_libraries.csv package_builds.csv package_conflicts.csv package_pythons.csv
                  packages.csv runtime_compilers.csv build_recipes.csv)
launchcheck_embed(launchcheck_advice data advice.csv askers.csv)
launchcheck_embed(launchcheck_explain docs rules.md)
launchcheck_embed_together(launchcheck_explain messages.txt data/messages/*.txt)
launchcheck_embed(launchcheck_report src/report/page page.html page.css widgets.js calculator.js verdicts.js compat.js
                  sweep.js reports.js)
target_include_directories(launchcheck_hardware PUBLIC ${PROJECT_BINARY_DIR}/generated)
target_include_directories(launchcheck_report PUBLIC include)
target_compile_definitions(launchcheck_report PUBLIC LAUNCHCHECK_OWN_SOURCE)
target_compile_definitions(launchcheck_source PRIVATE LAUNCHCHECK_VERSION="${PROJECT_VERSION}")
target_compile_definitions(launchcheck_cli PRIVATE LAUNCHCHECK_VERSION="${PROJECT_VERSION}")

add_executable(launchcheck src/main.cpp)
launchcheck_warnings(launchcheck)
target_link_libraries(launchcheck PRIVATE launchcheck_cli)
launchcheck_link_program(launchcheck)
set_target_properties(launchcheck PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR}/bin)

# `run` and the C++ API.
if(LAUNCHCHECK_LINUX)
  launchcheck_layer(files launchcheck_hardware)
  launchcheck_embed(launchcheck_files data dry_run_files.csv)
  launchcheck_layer(locate launchcheck_files launchcheck_read ${LAUNCHCHECK_DW} ${LAUNCHCHECK_ELF} ${LAUNCHCHECK_ZLIB}
                    ${LAUNCHCHECK_ZSTD})
  launchcheck_embed(launchcheck_locate data library_code.csv python_frames.csv)
  launchcheck_layer(judge launchcheck_locate launchcheck_check launchcheck_advice)
  launchcheck_layer(loaded launchcheck_judge launchcheck_compat)
  launchcheck_embed(launchcheck_loaded data blas_parameters.csv libraries.csv library_calls.csv workspaces.csv)
  launchcheck_layer(rescue launchcheck_loaded)
  launchcheck_layer(watch launchcheck_rescue)
  launchcheck_layer(sweep launchcheck_watch)
  target_link_libraries(launchcheck_report PUBLIC launchcheck_sweep)
  launchcheck_layer(header launchcheck_report)
  include(cmake/guests.cmake)
  include(cmake/api.cmake)
endif()
include(cmake/install.cmake)

if(LAUNCHCHECK_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
