# A thin front for CMake. Each target first installs what it needs (scripts/packages.txt).
#
#   make         build build/bin/launchcheck
#   make demo    check an example; needs no GPU and no CUDA toolkit
#   make test    run every test
#   make lint    run the format checks and linters
#   make clean   remove the build folder

BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=

PROGRAM := $(BUILD)/bin/launchcheck
MAKEFLAGS += --no-print-directory

.PHONY: all demo test lint tools clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@scripts/configure $(BUILD) $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS) --target launchcheck

# The launch fails on one of the two GPUs, so `check` is meant to exit with 1.
demo: all
	$(PROGRAM) check examples/blur.fatbin --gpu "RTX 2080" --gpu "Jetson TX2" \
	  --kernel blur --block 32x32 --grid 60x34; test $$? -eq 1
	@echo
	$(PROGRAM) occupancy examples/blur.fatbin --gpu "RTX 2080" --kernel blur --block 32x8

test: tools
	@. .tools/cuda.env && scripts/configure $(BUILD) -DLAUNCHCHECK_TESTS=ON \
	  -DLAUNCHCHECK_CUDA_INCLUDE="$$LAUNCHCHECK_CUDA_INCLUDE" $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS)
	@. .tools/cuda.env && scripts/run-tests $(BUILD) $(JOBS)

lint: tools
	@scripts/install-packages lint
	@. .tools/cuda.env && scripts/lint $(BUILD)/lint $(JOBS)

tools:
	@scripts/install-packages build test
	@scripts/install-python-tools
	@scripts/install-cuda-tools

clean:
	rm -rf $(BUILD)
