# Writes <launchcheck/cuda.hpp>: src/header/cuda.hpp with the model's own source in it, so that a program that includes
# it links nothing and still gets the answers of every command. launch.hpp and try_launch.hpp are its
# first parts alone. Takes SOURCE, GENERATED, VERSION, LIBRARY and the folder OUTPUT, and prints the files it copied.
#
# Those files pass through nvcc, which loses the operator== that a defaulted friend operator<=> implies. Declare both.
cmake_minimum_required(VERSION 3.22)

# A header brings its .cpp file along. These are the others that the model needs.
file(GLOB loose_sources RELATIVE ${SOURCE}/src ${SOURCE}/src/model/rules/*.cpp ${SOURCE}/src/model/fixes/*.cpp
     ${SOURCE}/src/advice/commands.cpp)

# Sets `result` to the file with its includes filled in, or to nothing if it was copied before.
function(expand name result)
  set(${result} "" PARENT_SCOPE)
  string(REPLACE base/format.hpp header/plain_format.hpp name ${name})
  get_property(copied GLOBAL PROPERTY copied)
  if(DEFINED guarded_${name})
    set(${result} "${guarded_${name}}" PARENT_SCOPE)
    return()
  elseif(name IN_LIST copied)
    return()
  endif()
  set_property(GLOBAL APPEND PROPERTY copied ${name})
  if(name MATCHES "^embedded/")
    file(READ ${GENERATED}/${name} text)
    set(${result} "${text}" PARENT_SCOPE)
    return()
  elseif(name MATCHES "^launchcheck/")
    file(READ ${SOURCE}/include/${name} text)
    set(${result} "${text}" PARENT_SCOPE)
    return()
  endif()

  file(READ ${SOURCE}/src/${name} text)
  if(text MATCHES "(formatted|fail)\\([ \n]*\"[^\"]*{[^}]")
    message(FATAL_ERROR "src/${name} is part of the in-program header, whose formatter knows only {}")
  endif()
  string(REPLACE "#pragma once\n" "" text "${text}")
  # Each source file that includes the header gets a private copy of the model, so that nothing clashes when linking.
  string(REPLACE "\nnamespace launchcheck {\n" "\nnamespace launchcheck_model {\nnamespace {\n" text "${text}")
  string(REPLACE "\n}  // namespace launchcheck\n" "\n}\n}\n" text "${text}")
  string(REPLACE "namespace model = ::launchcheck;" "namespace model = ::launchcheck_model;" text "${text}")
  string(REGEX MATCHALL "#include \"[^\"]+\"" directives "${text}")
  foreach(directive IN LISTS directives)
    string(REGEX REPLACE "#include \"(.*)\"" "\\1" included ${directive})
    expand(${included} content)
    string(REPLACE "${directive}" "${content}" text "${text}")
  endforeach()
  set(${result} "${text}" PARENT_SCOPE)
endfunction()

# Each has a guard of its own, since a file may include several of the headers.
foreach(part try_launch launch)
  expand(header/${part}.hpp text)
  string(REPLACE "@LIBRARY@" ${LIBRARY} text "${text}")
  string(TOUPPER LAUNCHCHECK_${part}_HPP guard)
  set(guarded_header/${part}.hpp "#ifndef ${guard}\n#define ${guard}\n${text}#endif\n")
endforeach()
expand(header/cuda.hpp header)

set(definitions "")
while(TRUE)
  get_property(copied GLOBAL PROPERTY copied)
  list(TRANSFORM copied REPLACE "\\.hpp$" ".cpp" OUTPUT_VARIABLE sources)
  set(more "")
  foreach(name IN LISTS sources loose_sources)
    if(name MATCHES "\\.cpp$" AND EXISTS ${SOURCE}/src/${name})
      expand(${name} content)
      string(APPEND more "${content}")
    endif()
  endforeach()
  if(more STREQUAL "")
    break()
  endif()
  string(APPEND definitions "${more}")
endwhile()

file(READ ${SOURCE}/LICENSE licence)
function(write_header name usage body)
  file(WRITE ${OUTPUT}/${name}.new "\
// launchcheck ${VERSION}: checks launches from inside a CUDA program, with nothing to link. Generated; do not edit.
//
${usage}
/*
${licence}*/

#if __cplusplus < 201703L
#error \"launchcheck/${name} needs C++17: compile with -std=c++17\"
#else
#pragma GCC system_header
${body}#endif
")
  file(COPY_FILE ${OUTPUT}/${name}.new ${OUTPUT}/${name} ONLY_IF_DIFFERENT)
  file(REMOVE ${OUTPUT}/${name}.new)
endfunction()

set(usage "//   launchcheck::try_launch(kernel, {grid, block}, arguments...);   prints a failure's cause and cures\n")
write_header(try_launch.hpp "${usage}" "${guarded_header/try_launch.hpp}")
string(APPEND usage "\
//   launchcheck::launch(kernel, {grid, block}, arguments...);       throws them
//   launchcheck::check(kernel, {grid, block});                      launches nothing, and returns a Verdict
")
write_header(launch.hpp "${usage}" "${guarded_header/launch.hpp}")
string(APPEND usage "//   static_assert(launchcheck::fits(86, {.block = 256}));           in C++20\n")
write_header(cuda.hpp "${usage}" "\
#ifndef LAUNCHCHECK_CUDA_HPP
#define LAUNCHCHECK_CUDA_HPP
${header}
#ifdef LAUNCHCHECK_WITH_RULES
${definitions}
#endif
#endif
")

list(FILTER copied EXCLUDE REGEX "^embedded/")
list(TRANSFORM copied REPLACE "^launchcheck/" "../include/launchcheck/")
list(TRANSFORM copied PREPEND ${SOURCE}/src/)
execute_process(COMMAND ${CMAKE_COMMAND} -E echo "${copied}")
