# Takes pairs of a find command's result variable and the Debian package that provides it, and stops if any is missing.
function(launchcheck_require)
  set(missing "")
  set(pairs ${ARGN})
  while(pairs)
    list(POP_FRONT pairs result package)
    if(NOT ${result})
      string(APPEND missing " ${package}")
    endif()
  endwhile()
  if(missing)
    message(FATAL_ERROR "Some libraries are missing. On Debian or Ubuntu, `make` or `make test` installs them, as does\n"
                        "  sudo apt-get install${missing}\n"
                        "Elsewhere, install their equivalents, or name their folder in CMAKE_PREFIX_PATH.")
  endif()
endfunction()

find_package(Threads REQUIRED)
find_package(CLI11 QUIET)
find_path(LAUNCHCHECK_FMT_INCLUDE fmt/core.h)
find_path(LAUNCHCHECK_JSON_INCLUDE nlohmann/json.hpp)

# Archives come first, so that the program runs on a machine that has none of these packages.
find_library(LAUNCHCHECK_ZSTD NAMES libzstd.a zstd)
find_library(LAUNCHCHECK_LZ4 NAMES liblz4.a lz4)
find_library(LAUNCHCHECK_IBERTY NAMES libiberty.a)
find_library(LAUNCHCHECK_DW NAMES libdw.a dw)
find_library(LAUNCHCHECK_ELF NAMES libelf.a elf)
find_library(LAUNCHCHECK_ZLIB NAMES libz.a z)

# scripts/packages.txt lists the same packages for `make`.
launchcheck_require(
  CLI11_FOUND libcli11-dev
  LAUNCHCHECK_DW libdw-dev
  LAUNCHCHECK_ELF libelf-dev
  LAUNCHCHECK_FMT_INCLUDE libfmt-dev
  LAUNCHCHECK_IBERTY libiberty-dev
  LAUNCHCHECK_JSON_INCLUDE nlohmann-json3-dev
  LAUNCHCHECK_LZ4 liblz4-dev
  LAUNCHCHECK_ZLIB zlib1g-dev
  LAUNCHCHECK_ZSTD libzstd-dev)
