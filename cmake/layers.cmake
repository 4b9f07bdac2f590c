function(launchcheck_warnings target)
  target_compile_options(${target} PRIVATE -Wall -Wextra -Wshadow -Wno-missing-field-initializers
                         -ffunction-sections -fdata-sections)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
    # GCC 12 raises both for correct uses of std::string and std::optional (GCC bugs 105329 and 80635).
    target_compile_options(${target} PRIVATE -Wno-restrict -Wno-maybe-uninitialized)
  endif()
  if(LAUNCHCHECK_WERROR)
    target_compile_options(${target} PRIVATE -Werror)
  endif()
endfunction()

# GCC spends a fifth of its time on reading the standard headers again, and on collecting garbage in a heap that it keeps
# small. The linter and the sanitizers use Clang, and so still see a missing include.
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_BUILD_TYPE STREQUAL "Release" AND CMAKE_UNITY_BUILD AND
   PROJECT_IS_TOP_LEVEL AND NOT LAUNCHCHECK_LIBRARIES)
  add_compile_options(--param=ggc-min-heapsize=1000000)
  file(CONFIGURE OUTPUT generated/standard_headers.cpp CONTENT "")
  add_library(launchcheck_standard_headers OBJECT EXCLUDE_FROM_ALL ${PROJECT_BINARY_DIR}/generated/standard_headers.cpp)
  target_precompile_headers(launchcheck_standard_headers PRIVATE <algorithm> <array> <atomic> <deque> <filesystem>
                            <functional> <map> <memory> <mutex> <optional> <set> <span> <string> <unordered_map> <vector>)
  launchcheck_warnings(launchcheck_standard_headers)
endif()

function(launchcheck_reuse_headers target)
  if(TARGET launchcheck_standard_headers)
    target_precompile_headers(${target} REUSE_FROM launchcheck_standard_headers)
  endif()
endfunction()

# No layer is compiled while an include breaks the order of src/layers.txt.
file(GLOB_RECURSE layered_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/src/*pp)
set(layer_check ${CMAKE_CURRENT_LIST_DIR}/check_layers.cmake)
add_custom_command(OUTPUT layers.checked DEPENDS ${layered_files} ${layer_check} ${PROJECT_SOURCE_DIR}/src/layers.txt
                   COMMAND ${CMAKE_COMMAND} -DSOURCE=${PROJECT_SOURCE_DIR}/src -P ${layer_check}
                   COMMAND ${CMAKE_COMMAND} -E touch layers.checked COMMENT "Checking the layers" VERBATIM)
add_custom_target(launchcheck_layers DEPENDS layers.checked)

# Builds src/<name>/ as the library launchcheck_<name>, linked to the remaining arguments.
function(launchcheck_layer name)
  launchcheck_sources(sources ${name})
  add_library(launchcheck_${name} STATIC ${sources})
  target_include_directories(launchcheck_${name} PUBLIC ${PROJECT_SOURCE_DIR}/src)
  target_include_directories(launchcheck_${name} SYSTEM PUBLIC ${LAUNCHCHECK_FMT_INCLUDE})
  target_link_libraries(launchcheck_${name} PUBLIC ${ARGN})
  launchcheck_warnings(launchcheck_${name})
  launchcheck_reuse_headers(launchcheck_${name})
  add_dependencies(launchcheck_${name} launchcheck_layers)
  if(name IN_LIST LAUNCHCHECK_COLD_LAYERS)
    target_compile_options(launchcheck_${name} PRIVATE $<$<CONFIG:Release>:-O1>)
  endif()
endfunction()

# Compiles a large layer as several unity files, so that none takes more than about 15 s after an edit. Further
# arguments are sources that share a heavy library; they get a file of their own.
function(launchcheck_split target parts)
  if(NOT CMAKE_BUILD_TYPE STREQUAL "Release")
    return()
  endif()
  set_target_properties(${target} PROPERTIES UNITY_BUILD_MODE GROUP)
  get_target_property(sources ${target} SOURCES)
  list(LENGTH sources count)
  foreach(source IN LISTS sources)
    list(FIND sources ${source} position)
    math(EXPR group "${position} * ${parts} / ${count}")
    if(source IN_LIST ARGN)
      set(group heavy)
    endif()
    set_source_files_properties(${source} PROPERTIES UNITY_GROUP ${group})
  endforeach()
endfunction()

# These layers wait for a compiler, a program, the disk or the user, so their own speed is worth less than that of the build.
set(LAUNCHCHECK_COLD_LAYERS advice cli doctor explain files header loaded locate packages registers rescue source sweep
                            toolkit watch)

# Turns each file of `folder` into a string literal that `target` reaches with #include "embedded/<file>.inc".
function(launchcheck_embed target folder)
  foreach(name IN LISTS ARGN)
    set(source ${PROJECT_SOURCE_DIR}/${folder}/${name})
    file(READ ${source} content)
    set(literal ${PROJECT_BINARY_DIR}/generated/embedded/${name}.inc)
    file(WRITE ${literal}.new "R\"embedded(${content})embedded\"\n")
    file(COPY_FILE ${literal}.new ${literal} ONLY_IF_DIFFERENT)
    set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${source})
  endforeach()
  target_include_directories(${target} PRIVATE ${PROJECT_BINARY_DIR}/generated)
endfunction()

# The same for all files that match `pattern`, as one text called `name`.
function(launchcheck_embed_together target name pattern)
  file(GLOB sources CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/${pattern})
  set(literal ${PROJECT_BINARY_DIR}/generated/embedded/${name}.inc)
  file(WRITE ${literal}.new "")
  foreach(source IN LISTS sources)
    file(READ ${source} content)
    file(APPEND ${literal}.new "R\"embedded(${content}\n\n)embedded\"\n")
  endforeach()
  file(COPY_FILE ${literal}.new ${literal} ONLY_IF_DIFFERENT)
  set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${sources})
endfunction()
