# Builds build/slabmd. docs/building.md explains the targets and the variables.

VERSION := 0.2.0
BUILD   ?= build
PREFIX  ?= /usr/local

.DELETE_ON_ERROR:
.PHONY: all run unit test stress sanitize-gpu lint lint-format lint-c lint-cuda lint-scripts format demo \
        cuda-objects emulator install dist clean FORCE

all: $(BUILD)/slabmd

ifeq ($(filter-out $(CURDIR),$(abspath $(BUILD))),)
$(error BUILD must name a folder of its own)
endif

# The everyday targets build on up to 16 cores, unless -j says otherwise.
ifeq ($(MAKELEVEL)$(filter-out all run demo test stress,$(MAKECMDGOALS))$(filter -j%,$(shell echo "$$MAKEFLAGS")),0)
MAKEFLAGS += -j$(shell cores=$$(nproc 2>/dev/null || echo 1); echo $$((cores < 16 ? cores : 16)))
endif

which = $(shell command -v $(1) 2>/dev/null)
quote = '$(subst ','\'',$(1))'
files = $(sort $(shell find $(1) -type f -name '$(2)' 2>/dev/null))
# The first of several names that pkg-config knows.
package = $(firstword $(foreach name,$(1),$(shell pkg-config --exists $(name) 2>/dev/null && echo $(name))))
# The compiler's options for a package. Its headers count as system headers, so that their warnings are not ours.
package_cflags = $(if $(1),$(patsubst -I%,-isystem %,$(filter-out -I/usr/include,$(shell pkg-config --cflags $(1)))))
package_libs   = $(if $(1),$(shell pkg-config --libs $(1)),$(2))
# Short lines by default, whole commands with V=1.
show = $(if $(V),,@echo '$(1) $@';) mkdir -p $(@D);

# scripts/setup makes .venv, for what the system's Python lacks.
ifneq ($(wildcard .venv/bin/python3),)
PYTHON ?= $(CURDIR)/.venv/bin/python3
export PATH := $(CURDIR)/.venv/bin:$(PATH)
endif
PYTHON ?= python3

# ---- MPI and the libraries -------------------------------------------------------------------------------------

# On Debian, installing Open MPI takes over the plain names, so MPICH is asked for by its own.
MPICC  ?= $(if $(call which,mpicc.mpich),mpicc.mpich,mpicc)
MPIRUN ?= $(if $(findstring mpicc,$(MPICC)),$(subst mpicc,mpirun,$(MPICC)),mpirun)
MPI_KIND := $(if $(findstring Open MPI,$(shell $(MPICC) --showme:version 2>/dev/null)),openmpi,mpich)

HDF5_PACKAGE := $(call package,hdf5-serial hdf5-$(MPI_KIND) hdf5)
FFTW_PACKAGE := $(call package,fftw3f)
HDF5_ROOT    ?= $(HDF5_DIR)
HDF5_CFLAGS  ?= $(if $(HDF5_ROOT),-isystem $(HDF5_ROOT)/include,$(call package_cflags,$(HDF5_PACKAGE)))
HDF5_LIBS    ?= $(if $(HDF5_ROOT),$(call library_path,$(HDF5_ROOT)/lib) -lhdf5,$(call package_libs,$(HDF5_PACKAGE),-lhdf5))
FFTW_CFLAGS  ?= $(call package_cflags,$(FFTW_PACKAGE))
FFTW_LIBS    ?= $(call package_libs,$(FFTW_PACKAGE),-lfftw3f)
# liblzf is optional: without it, a file with h5py's LZF compression is refused.
LZF_PACKAGE  := $(call package,liblzf)
LZF_CFLAGS   ?= $(call package_cflags,$(LZF_PACKAGE))
LZF_LIBS     ?= $(call package_libs,$(LZF_PACKAGE),)
LZF_FLAGS    := $(if $(LZF_LIBS),-DSLABMD_LZF $(LZF_CFLAGS))
library_path  = -L$(1) -Wl,-rpath,$(1)

# ---- Host code -------------------------------------------------------------------------------------------------

# No -march: the binary must run on nodes older than the one that built it. No contraction: a formula must round
# the same way wherever it is inlined. Fast math would also hide NaNs from the verdict, so it is undone after
# CFLAGS and CPPFLAGS. -g1 gives line numbers; tracking variables too would slow the build.
CFLAGS     ?= -O3 -g1
SANITIZERS := $(if $(filter 1,$(SANITIZE)),-fsanitize=address -fsanitize=undefined -fno-sanitize-recover=all)
CODE_FLAGS := $(strip -std=c11 $(CFLAGS) -fno-fast-math -ffp-contract=off -fno-math-errno $(SANITIZERS))
WARNINGS   := -Wall -Wextra -Wshadow $(if $(filter 1,$(WERROR)),-Werror)
DEFINES    := -D_GNU_SOURCE -DSLABMD_VERSION='"$(VERSION)"' -DSLABMD_CFLAGS=$(call quote,"$(subst ",\",$(CODE_FLAGS))")
INCLUDES   := -Isrc $(CPPFLAGS) $(HDF5_CFLAGS) $(FFTW_CFLAGS)
LIBS       := $(HDF5_LIBS) $(FFTW_LIBS) $(LZF_LIBS) -lm -ldl -pthread

# Each file in src/cpu/simd is compiled once per instruction set; the program picks one when it starts. The objects
# that take longest come first, so that no core is idle at the end of a build.
WITH_AVX     := $(if $(filter no,$(AVX)),,$(filter x86_64%,$(shell $(MPICC) -dumpmachine 2>/dev/null)))
ISAS         := portable $(if $(WITH_AVX),avx2 avx512)
DEFINES      += $(if $(WITH_AVX),-DSLABMD_AVX)
FLAGS_avx2   := -mavx2 -mfma
FLAGS_avx512 := -mavx512f -mavx512dq -mavx512vl -mavx512bw -mfma

SIMD_SOURCES := $(wildcard src/cpu/simd/*.c)
SOURCES      := $(filter-out $(SIMD_SOURCES),$(call files,src,*.c))
UNIT_SOURCES := $(wildcard tests/unit/test_*.c)
CARD_SOURCES := $(wildcard tests/queued/*.c)
EMULATOR_SOURCES := $(wildcard tests/emulator/*.cpp)
OBJECTS      := $(foreach isa,$(ISAS),$(SIMD_SOURCES:%.c=$(BUILD)/%.$(isa).o)) \
                $(patsubst %.c,$(BUILD)/%.o,$(filter-out src/main.c,$(SOURCES)))
UNIT_TESTS   := $(UNIT_SOURCES:%.c=$(BUILD)/%)

# ---- Device code -----------------------------------------------------------------------------------------------

CUDA         ?= auto
NVCC         ?= $(or $(if $(CUDA_HOME),$(wildcard $(CUDA_HOME)/bin/nvcc)),$(call which,nvcc),$(wildcard /usr/local/cuda/bin/nvcc))
CUDA_SOURCES := $(wildcard cuda/*.cu)

ifeq ($(filter $(CUDA),auto yes no),)
$(error CUDA must be auto, yes or no, not "$(CUDA)")
endif
WITH_CUDA := $(if $(filter no,$(CUDA)),,$(or $(CUDA_OBJECTS),$(call which,$(NVCC))))
ifeq ($(CUDA)$(WITH_CUDA),yes)
$(error CUDA=yes, but there is no nvcc: put it on PATH, or set CUDA_HOME or NVCC)
endif

ifneq ($(WITH_CUDA),)
# nvcc has no option that undoes these.
FAST_MATH := $(shell echo $(call quote,$(NVCC) $(NVCCFLAGS) $(NVCC_PREPEND_FLAGS) $(NVCC_APPEND_FLAGS)) | grep -oE -- \
    '-(use_fast_math|(fmad|ftz)[= ]+true|prec-(div|sqrt)[= ]+false|Ofast([ ,]|$$)|f(fast|unsafe|associative|finite|reciprocal)-math)')
ifneq ($(FAST_MATH),)
$(error nvcc must not be given fast math ($(FAST_MATH)): results would depend on the number of ranks)
endif
CUDA_ROOT   := $(or $(CUDA_HOME),$(abspath $(dir $(realpath $(call which,$(NVCC))))..))
LOCAL_CARDS := $(sort $(shell nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null | \
                              sed -n 's/^\([0-9]*\)\.\([0-9]\)$$/\1\2/p'))
# "90" is machine code for that generation; "90-ptx" is compiled by the driver, for that one and all later ones.
BLACKWELL     = $(patsubst sm_%,%,$(filter sm_100 sm_120,$(shell $(NVCC) --list-gpu-code)))
CUDA_ARCH    ?= $(or $(LOCAL_CARDS),75-ptx 80 90 90-ptx $(BLACKWELL))
gencode       = -gencode arch=compute_$(1:-ptx=),code=$(if $(filter %-ptx,$(1)),compute,sm)_$(1:-ptx=)
CUDA_FLAGS   := -std=c++17 -O3 --fmad=false -lineinfo -Isrc -Icuda -DSLABMD_CUDA -Xcompiler -Wall,-Wextra,-ffp-contract=off \
                $(if $(filter 1,$(WERROR)),-Werror all-warnings -Xcompiler -Werror) \
                $(foreach arch,$(CUDA_ARCH),$(call gencode,$(arch))) $(NVCCFLAGS)
CUDA_OBJECTS ?= $(CUDA_SOURCES:%.cu=$(BUILD)/%.o)
CUDA_LIBS    ?= $(foreach folder,$(wildcard $(CUDA_ROOT)/lib64),$(call library_path,$(folder))) \
                -lcudart_static -lstdc++ -ldl -lrt
DEFINES      += -DSLABMD_CUDA
OBJECTS      := $(CUDA_OBJECTS) $(OBJECTS)
LIBS         := $(CUDA_LIBS) $(LIBS)
endif

# ---- Rules -----------------------------------------------------------------------------------------------------

HOST_FLAGS := $(INCLUDES) $(CODE_FLAGS) $(WARNINGS) $(DEFINES)
COMPILE    := $(MPICC) $(HOST_FLAGS)
LINK       := $(MPICC) $(SANITIZERS) $(LDFLAGS)

# One file alone uses liblzf. It is compiled again when the libraries to link change.
$(BUILD)/src/io/hdf5/h5_lzf.o: private COMPILE += $(LZF_FLAGS)
$(BUILD)/src/io/hdf5/h5_lzf.o: $(BUILD)/link.command
tidy/src/io/hdf5/h5_lzf.c: HOST_FLAGS += $(LZF_FLAGS)

# One file alone knows the commit. A tarball has no history, so `make dist` writes the commit into it.
COMMIT := $(shell test ! -e .git && cat .commit 2>/dev/null || { git --git-dir=.git rev-parse --short=12 HEAD && \
                  git --no-optional-locks status --porcelain -uno | sed -n '1s/.*/-modified/p'; } 2>/dev/null | tr -d '\n')
$(BUILD)/src/app/report/provenance.o: private COMPILE += -DSLABMD_COMMIT='"$(COMMIT)"'
$(BUILD)/src/app/report/provenance.o: $(BUILD)/commit.command

# Each of these files is rewritten only when its command changes, and what depends on it is then rebuilt.
COMMAND_compile := $(COMPILE)
COMMAND_commit  := $(COMMIT)
COMMAND_nvcc    := $(NVCC) $(CUDA_FLAGS)
COMMAND_link    := $(LINK) $(OBJECTS) $(LIBS)
$(BUILD)/compile.command $(BUILD)/nvcc.command $(BUILD)/link.command $(BUILD)/commit.command: $(BUILD)/%.command: FORCE
	@mkdir -p $(@D); text=$(call quote,$(COMMAND_$*)); \
	printf '%s\n' "$$text" | cmp -s - $@ || printf '%s\n' "$$text" > $@

$(BUILD)/%.o: %.c $(BUILD)/compile.command
	$(call show,CC  ) $(COMPILE) -MMD -MP -c $< -o $@

# Without traps, which change no value, GCC may vectorise a loop that has conditions.
define simd_rule
$(BUILD)/%.$(1).o: %.c $(BUILD)/compile.command
	$$(call show,CC  ) $$(COMPILE) -DISA=$(1) $(FLAGS_$(1)) -fno-trapping-math -MMD -MP -c $$< -o $$@
endef
$(foreach isa,$(ISAS),$(eval $(call simd_rule,$(isa))))

$(BUILD)/%.o: %.cu $(BUILD)/nvcc.command
	$(call show,NVCC) $(NVCC) $(CUDA_FLAGS) -MMD -MP -c $< -o $@

cuda-objects: $(CUDA_OBJECTS)

# Everything but main(), for the program and the unit tests alike.
$(BUILD)/libslabmd.a: $(OBJECTS) $(BUILD)/link.command
	$(call show,AR  ) rm -f $@; $(AR) qcs $@ $(OBJECTS)

$(BUILD)/slabmd: $(BUILD)/src/main.o $(BUILD)/libslabmd.a
	$(call show,LINK) $(LINK) $^ $(LIBS) -o $@

# The program with a stand-in for a GPU, whose functions the linker takes in place of the library's.
$(BUILD)/tests/slabmd-queued: $(BUILD)/src/main.o $(CARD_SOURCES:%.c=$(BUILD)/%.o) $(BUILD)/libslabmd.a
	$(call show,LINK) $(LINK) $^ $(LIBS) -o $@

# The program with an emulator in place of CUDA, on which the kernels of cuda/ run (tests/emulator). The sanitizer
# cannot follow the stacks of its fibres.
EMULATOR_FLAGS := -std=c++17 -O1 -g1 -fno-exceptions -fno-strict-aliasing -ffp-contract=off -fno-math-errno \
                  $(WARNINGS) -Wno-unknown-pragmas -Wno-shadow -Wno-maybe-uninitialized -Wno-missing-field-initializers \
                  -Isrc -Icuda -Itests/emulator/include
EMULATED       := $(patsubst %,$(BUILD)/emulated/%.o,$(CUDA_SOURCES) $(EMULATOR_SOURCES))
$(BUILD)/emulated/%.o: % $(BUILD)/compile.command
	$(call show,CXX ) $(CXX) $(EMULATOR_FLAGS) $(if $(SANITIZERS),-fsanitize=address --param asan-stack=0) $(CXXFLAGS) \
	    -MMD -MP -x c++ -c $< -o $@

$(BUILD)/tests/slabmd-emulated: $(BUILD)/src/main.o $(EMULATED) $(BUILD)/libslabmd.a
	$(call show,LINK) $(LINK) $^ $(LIBS) -lstdc++ -o $@

emulator: $(BUILD)/tests/slabmd-emulated

# The GPU's transform, compiled for the host so that it is tested where there is no card. Unoptimised, it builds
# several times faster.
$(BUILD)/tests/unit/test_fft: $(BUILD)/tests/unit/fft_on_host.o
$(BUILD)/%.o: %.cpp $(BUILD)/compile.command
	$(call show,CXX ) $(CXX) -std=c++17 -O0 -fno-exceptions -ffp-contract=off $(SANITIZERS) $(WARNINGS) -Isrc -Icuda \
	    -MMD -MP -c $< -o $@

$(UNIT_TESTS): %: %.o $(BUILD)/libslabmd.a
	$(call show,LINK) $(LINK) $(filter %.o,$^) $(filter %.a,$^) $(LIBS) -lcmocka -o $@

-include $(call files,$(BUILD),*.d)

# ---- Running and testing ---------------------------------------------------------------------------------------

RANKS ?= 4
JOBS  ?= auto
# Open MPI starts neither as root nor with more ranks than cores unless told to.
LAUNCHER    := $(strip $(MPIRUN) $(if $(filter openmpi,$(MPI_KIND)),--allow-run-as-root --oversubscribe))
ENVIRONMENT := SLABMD=$(abspath $(BUILD))/slabmd MPIRUN=$(call quote,$(LAUNCHER))
WORKERS      = $(shell $(PYTHON) -c 'import xdist' 2>/dev/null && echo --numprocesses=$(JOBS))
PYTEST       = $(ENVIRONMENT) SLABMD_SANITIZED=$(SANITIZE) $(PYTHON) -m pytest $(WORKERS)

run: all
	$(LAUNCHER) -n $(RANKS) $(BUILD)/slabmd input/lj.h5 --checkpoint none

demo: all
	$(ENVIRONMENT) scripts/demo

# pytest runs the cmocka programs too, and skips them where they could not be built.
# With the sanitizers the emulator takes minutes to build, so it is left to `make emulator`.
unit: $(BUILD)/tests/slabmd-queued $(if $(SANITIZERS),,emulator) $(if $(call package,cmocka),$(UNIT_TESTS))

# The sanitizers see only C, so they are spared the tests of the scripts.
SANITIZED_TESTS = -m 'not stress and not slow' --ignore=tests/tools

test: all unit
	$(PYTEST) $(if $(SANITIZERS),$(SANITIZED_TESTS)) $(PYTEST_FLAGS) $(or $(TESTS),tests)

stress: all
	$(PYTEST) -m stress $(PYTEST_FLAGS) $(or $(TESTS),tests)

# NVIDIA's compute-sanitizer watches the kernels while the tests of the GPU's lists run. It needs a card.
sanitize-gpu: all
	for tool in memcheck racecheck; do \
	    SLABMD_WRAPPER="compute-sanitizer --tool $$tool --error-exitcode 9 --quiet" \
	    $(PYTEST) -k 'cuda and not slow' $(PYTEST_FLAGS) $(or $(TESTS),tests/engine/test_gpu_lists.py) || exit; done

# ---- Linting ---------------------------------------------------------------------------------------------------

FORMATTED      = $(foreach pattern,*.c *.h *.cpp *.cu *.cuh,$(call files,src cuda tests,$(pattern)))
with_first_line = $(shell grep -rlI --exclude='*.py' -E '^\#!.*($(1))' scripts .ci 2>/dev/null)
PYTHON_SCRIPTS = $(call with_first_line,python)
SHELL_SCRIPTS  = $(call with_first_line,[/ ](ba)?sh)
MPI_INCLUDES   = $(patsubst -I%,-isystem %,$(filter -I%,$(shell $(MPICC) -show)))
# The analyser's budget for each function. Clang's own, 225000, takes several times as long.
TIDY_NODES    ?= 40000
TIDY           = clang-tidy --quiet $* -- $(HOST_FLAGS) $(MPI_INCLUDES) -fno-caret-diagnostics \
                 -Xclang -analyzer-config -Xclang max-nodes=$(TIDY_NODES)

lint: lint-format lint-scripts lint-cuda lint-c

lint-format:
	@clang-format --dry-run --Werror $(FORMATTED)

lint-scripts:
	$(PYTHON) -m ruff check scripts tests $(PYTHON_SCRIPTS)
	$(PYTHON) -m ruff format --check scripts tests $(PYTHON_SCRIPTS)
	$(PYTHON) -m mypy scripts/slabmd_tools scripts/reframe_check.py $(PYTHON_SCRIPTS)
	shellcheck $(SHELL_SCRIPTS)

# One file alone: make tidy/src/main.c
lint-c: $(addprefix tidy/,$(SOURCES) $(SIMD_SOURCES) $(UNIT_SOURCES) $(CARD_SOURCES))

tidy/%: FORCE
	$(if $(V),,@echo 'LINT $*';) $(TIDY) $(if $(filter $*,$(SIMD_SOURCES)),-DISA=$(TIDY_ISA) $(FLAGS_$(TIDY_ISA)))
TIDY_ISA ?= $(or $(filter avx2,$(ISAS)),portable)

# Clang's CUDA wrapper wants the texture references that CUDA 12 removed: it gets an empty header, and is told that
# it has already read its own. CUB needs the variadic functions. The analyser follows one thread, which tells little of a kernel.
lint-cuda: $(if $(CUDA_ROOT),$(addprefix tidy/,$(CUDA_SOURCES)))

tidy/%.cu: $(BUILD)/lint/texture_fetch_functions.h FORCE
	$(if $(V),,@echo 'LINT $*.cu';) clang-tidy --quiet --checks='-clang-analyzer-*' $*.cu -- \
	    -x cuda -std=c++17 -Isrc -Icuda -DSLABMD_CUDA -fno-caret-diagnostics \
	    --cuda-host-only -nocudalib --cuda-path=$(CUDA_ROOT) -Wno-unknown-cuda-version \
	    -isystem $(CUDA_ROOT)/include/cccl -isystem $(BUILD)/lint -D__CLANG_CUDA_TEXTURE_INTRINSICS_H__ \
	    -Xclang -fcuda-allow-variadic-functions

$(BUILD)/lint/texture_fetch_functions.h:
	@mkdir -p $(@D); touch $@

format:
	clang-format -i $(FORMATTED)
	$(PYTHON) -m ruff format scripts tests $(PYTHON_SCRIPTS)

# ---- Installing ------------------------------------------------------------------------------------------------

BIN   := $(DESTDIR)$(PREFIX)/bin
SHARE := $(DESTDIR)$(PREFIX)/share/slabmd
VENV  ?= $(wildcard .venv)
COPY  := tar -cf - --exclude=__pycache__ --exclude='.*_cache'
TOOLS := $(wildcard scripts/slabmd-*)

# The scripts lie as in a checkout, with a .venv above them, and bin/ links to them. They find slabmd beside themselves.
install: all
	install -d '$(BIN)' '$(SHARE)'
	install -m 755 $(BUILD)/slabmd '$(BIN)'
	rm -rf '$(SHARE)/scripts'
	$(COPY) $(wildcard README.md docs input) $(TOOLS) scripts/slabmd_tools -C scripts job.slurm reframe_check.py | \
	    tar -xf - --no-same-owner -C '$(SHARE)'
	ln -sf $(addprefix ../share/slabmd/,$(TOOLS)) '$(BIN)'
	ln -s ../../../bin/slabmd '$(SHARE)/scripts'
	$(if $(VENV),scripts/setup --venv '$(SHARE)/.venv')

dist: $(BUILD)/commit.command
	$(COPY) --transform 's,^,slabmd-$(VERSION)/,' $(wildcard Makefile README.md LICENSE src cuda input scripts tests \
	    docs .ci .clang-format .clang-tidy .ruff.toml .mypy.ini .gitignore) > $(BUILD)/slabmd-$(VERSION).tar
	tar -rf $(BUILD)/slabmd-$(VERSION).tar -C $(BUILD) --transform 's,.*,slabmd-$(VERSION)/.commit,' commit.command
	gzip -f $(BUILD)/slabmd-$(VERSION).tar

# Only what this file made: BUILD may be a folder that holds other things.
clean:
	test ! -f $(BUILD)/compile.command || \
	    rm -rf $(addprefix $(BUILD)/,slabmd libslabmd.a src cuda emulated tests lint demo *.command slabmd-$(VERSION).tar.gz)
