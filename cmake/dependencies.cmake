find_package(Threads REQUIRED)
find_package(CLI11 REQUIRED)
find_path(LAUNCHCHECK_FMT_INCLUDE fmt/core.h REQUIRED)

# Archives come first, so that the program runs on a machine that has none of these packages.
find_library(LAUNCHCHECK_ZSTD NAMES libzstd.a zstd REQUIRED)
find_library(LAUNCHCHECK_LZ4 NAMES liblz4.a lz4 REQUIRED)
find_library(LAUNCHCHECK_IBERTY NAMES libiberty.a REQUIRED)
