# A thin front for CMake. Each target first installs what it needs (scripts/packages.txt).
#
#   make                build build/bin/launchcheck and the C++ library
#   make demo           check an example; needs no GPU and no CUDA toolkit, and adds a dry run if nvcc is here
#   make install        install under PREFIX (/usr/local)
#   make archive        write a relocatable archive to build/archive
#   make release        write the wheels, archives and the page to build/dist; PLATFORMS="web" picks some
#   make release-test   test them, on an old system root, under emulation and in Chromium
#   make test           run the tests; the first run installs PyTorch, Triton and CuPy for them (5 GB)
#   make sanitize       run those of the parsers and judges under ASan and UBSan, and each fuzz target briefly
#   make fuzz           run each fuzz target for ten minutes
#   make package-test   build the last commit from scratch, by pip and by FetchContent
#   make cluster-test   run dry under a Slurm that is started here, and under mpirun; needs root
#   make compare        compare data/ with the oldest and newest CUDA on PyPI; NEWEST=13.5 pins the latter
#   make compare-packages   compare the package tables with PyPI, conda-forge and PyTorch's index
#   make lint           run the format checks and linters
#   make clean          remove the build folders
#
# These need CUDA, and use this machine's nvcc, Python and pytest:
#
#   make bench          time a dry run, `doctor`, growth, and reading libraries; WHEEL=PATH adds a wheel; needs no GPU
#   make gpu-test       test on a GPU; LAUNCHCHECK=PATH uses a program already built
#   make gpu-bench      time `launchcheck run` and `--rescue` on a GPU; likewise
#   make gpu-programs   build the programs that it watches; NVCC12=PATH adds CUDA 12, NEWER_NVCC=PATH PTX that is too new

BUILD ?= build
JOBS ?= $(shell getconf _NPROCESSORS_ONLN)
CMAKE_FLAGS ?=
PREFIX ?= /usr/local
PLATFORMS ?= linux-x86_64 web linux-aarch64 windows-x86_64
PYTHON ?= python3
PYTEST_FLAGS ?= $(shell $(PYTHON) -c 'import xdist' 2>/dev/null && echo --numprocesses 8)

PROGRAM := $(BUILD)/bin/launchcheck
GPU_PROGRAMS := $(BUILD)/gpu-programs
GPU_TESTED := $(or $(LAUNCHCHECK),$(PROGRAM))
FILLS_THE_GPU := tests/gpu/test_settings.py
MAKEFLAGS += --no-print-directory

.PHONY: all demo install archive release release-test test sanitize fuzz package-test cluster-test compare compare-packages bench gpu-test gpu-bench gpu-programs lint tools frameworks clean
.NOTPARALLEL:

all:
	@scripts/install-packages build
	@scripts/configure $(BUILD) $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS) --target launchcheck

# The launch fails on one of the two GPUs, so `check` and `run` are meant to exit with 1.
demo: all
	$(PROGRAM) check examples/blur.fatbin --gpu "RTX 2080" --gpu "Jetson TX2" \
	  --kernel blur --block 32x32 --grid 60x34; test $$? -eq 1
	@echo
	$(PROGRAM) occupancy examples/blur.fatbin --gpu "RTX 2080" --kernel blur --block 32x8
ifneq ($(shell command -v nvcc),)
	@echo
	nvcc -g -arch=sm_75 -DUNROLL examples/unrolled_loop.cu -o $(BUILD)/unrolled_loop
	$(PROGRAM) run --dry --gpu "RTX 2080" -- $(BUILD)/unrolled_loop; test $$? -eq 1
endif

install: all
	@cmake --install $(BUILD) --prefix "$(PREFIX)"

archive: all
	@cpack --config $(BUILD)/CPackConfig.cmake -B $(BUILD)/archive

release:
	@scripts/install-packages build release
	@scripts/install-python-tools
	@release/install-tools
	@for platform in $(PLATFORMS); do JOBS=$(JOBS) release/build $(BUILD) $$platform || exit; done
	@cd $(BUILD)/dist && sha256sum launchcheck* | tee SHA256SUMS

release-test: release all frameworks
	@scripts/install-packages emulate
	@. .tools/cuda.env && LAUNCHCHECK=$(PROGRAM) DIST=$(BUILD)/dist .tools/venv/bin/python -m pytest tests/release
	@.tools/venv/bin/python bench/page.py $(BUILD)/dist/launchcheck.html

test: tools frameworks
	@. .tools/cuda.env && scripts/configure $(BUILD) -DLAUNCHCHECK_TESTS=ON \
	  -DLAUNCHCHECK_CUDA_INCLUDE="$$LAUNCHCHECK_CUDA_INCLUDE" $(CMAKE_FLAGS)
	@cmake --build $(BUILD) --parallel $(JOBS)
	@. .tools/cuda.env && scripts/run-tests $(BUILD) $(JOBS)

sanitize: all tools
	@scripts/install-packages sanitize
	@scripts/sanitize $(BUILD) $(JOBS)

fuzz: tools
	@scripts/install-packages sanitize
	@BUILD=$(BUILD) JOBS=$(JOBS) scripts/fuzz

package-test: tools
	@. .tools/cuda.env && .tools/venv/bin/python -m pytest tests/package

cluster-test: all tools
	@scripts/install-packages cluster
	@. .tools/cuda.env && LAUNCHCHECK=$(PROGRAM) .tools/venv/bin/python -m pytest tests/cluster

compare: tools
	@scripts/compare-oldest-and-newest $(NEWEST)

compare-packages: all tools
	@.tools/venv/bin/python scripts/compare-packages --launchcheck $(PROGRAM)

bench: all frameworks
	$(PYTHON) bench/dry_overhead.py --launchcheck $(PROGRAM)
	$(PYTHON) bench/dry_import.py --launchcheck $(PROGRAM)
	$(PYTHON) bench/dry_models.py --launchcheck $(PROGRAM) --python $(PYTHON)
	$(PYTHON) bench/dry_files.py --launchcheck $(abspath $(PROGRAM))
	PYTHONPATH=python .tools/frameworks/bin/python bench/sweep.py --launchcheck $(abspath $(PROGRAM))
	$(PYTHON) bench/doctor.py --launchcheck $(PROGRAM)
	$(PYTHON) bench/source_check.py --launchcheck $(PROGRAM)
	$(PYTHON) bench/growth.py --launchcheck $(PROGRAM)
	$(PYTHON) bench/python_api.py --launchcheck $(PROGRAM)
	$(if $(WHEEL),$(PYTHON) bench/wheel.py --launchcheck $(PROGRAM) $(WHEEL))
	$(PYTHON) bench/reading.py --launchcheck $(PROGRAM)

# In these two, the second step runs even if the first fails, so that one run shows everything.
gpu-test: gpu-programs
	@status=0; \
	LAUNCHCHECK="$(GPU_TESTED)" GPU_PROGRAMS="$(GPU_PROGRAMS)" \
	  $(PYTHON) -m pytest --tb=short $(PYTEST_FLAGS) tests/gpu --ignore $(FILLS_THE_GPU) || status=1; \
	LAUNCHCHECK="$(GPU_TESTED)" GPU_PROGRAMS="$(GPU_PROGRAMS)" \
	  $(PYTHON) -m pytest --tb=short $(FILLS_THE_GPU) || status=1; \
	exit $$status

gpu-bench: gpu-programs
	@status=0; \
	$(PYTHON) bench/run_overhead.py --launchcheck "$(GPU_TESTED)" --programs "$(GPU_PROGRAMS)" || status=1; \
	$(PYTHON) bench/rescue_cost.py --launchcheck "$(GPU_TESTED)" --programs "$(GPU_PROGRAMS)" || status=1; \
	exit $$status

gpu-programs: $(if $(LAUNCHCHECK),,all)
	@scripts/build-gpu-programs $(GPU_PROGRAMS) $(dir $(GPU_TESTED))../include

lint: tools
	@scripts/install-packages lint
	@. .tools/cuda.env && scripts/lint $(BUILD)/lint $(JOBS)

tools:
	@scripts/install-packages build test
	@scripts/install-python-tools
	@scripts/install-cuda-tools

frameworks: tools
	@scripts/install-frameworks

clean:
	rm -rf $(BUILD) $(BUILD)-sanitize
