# make            the program and the built-in subjects, in build/
# make run        check the built-in subjects; ARGS="..." goes to `normcheck run`.
#                 With nvcc, no GPU and no ARGS, the CUDA kernels are emulated
# make test       all that needs no GPU
# make test-gpu   all that does
# make lint       formatting and static analysis; `make format` mends the first
#
# Each fetches what it needs. CUDA and cuDNN are used if they are found; NVCC= leaves them out.

# Not from the environment, where conda's compilers give BUILD another meaning.
BUILD := $(or $(NORMCHECK_BUILD),build)
CFLAGS ?= -O3 -g
CXXFLAGS ?= -O3 -g
WERROR ?=

ifeq ($(filter -j%,$(MAKEFLAGS))$(filter clean,$(MAKECMDGOALS)),)
MAKEFLAGS += -j$(shell nproc 2>/dev/null || echo 1)
endif
MAKEFLAGS += --no-builtin-rules --no-print-directory
.DELETE_ON_ERROR:
.PHONY: all run clean

Q := $(if $(V),,@)
say = @$(if $(V),:,echo '  $(1) $@')
WARNINGS := -Wall -Wextra $(if $(WERROR),-Werror)
# Inputs and verdicts must be the same bits everywhere, so no FMA contraction. The other two only
# let loops with sqrt and comparisons be vectorized.
ARITHMETIC := -ffp-contract=off -fno-math-errno -fno-trapping-math -fopenmp-simd
HARNESS_FLAGS := -fPIC -fvisibility=hidden -D_GNU_SOURCE -Iharness -I. -isystem .deps/include $(WARNINGS) $(ARITHMETIC)
KERNEL_FLAGS := -Iharness/include -Ikernels
# The version of Mini-XML that reports/xml.h finds.
MXML = $(shell $(CC) -E -isystem .deps/include $(CPPFLAGS) -include libmxml4/mxml.h -x c /dev/null >/dev/null 2>&1 && echo mxml4 || echo mxml)
LIBRARIES = -L.deps/lib -l$(MXML) -ljansson -lyaml -lm -ldl -pthread

objects = $(patsubst %,$(BUILD)/obj/%.o,$(1))
CLI := $(call objects,$(wildcard harness/cli/*.c harness/cli/*/*.c))
HARNESS := $(filter-out $(CLI),$(call objects,$(wildcard harness/*/*.c harness/*/*/*.c harness/*/*.cpp reports/*.c)))
EMBEDDED := $(call objects,kernels/cpu/cpu.c kernels/cpu/fused.cpp)
SUBJECTS := $(BUILD)/subjects

WORKER := $(filter $(foreach part,base model results oracle checks diagnose emulator device memory filter worker,$(BUILD)/obj/harness/$(part)/%),$(HARNESS))
PACKAGE := $(patsubst %,$(BUILD)/%,$(wildcard python/normcheck/*.py python/normcheck/*/*.py python/normcheck/py.typed))

all: $(BUILD)/normcheck $(BUILD)/libnormcheck.so $(PACKAGE) $(SUBJECTS)/faulty.so $(SUBJECTS)/styles.so

run: all
	$(BUILD)/normcheck run $(or $(ARGS),$(EMULATE))

clean:
	rm -rf $(BUILD)

$(BUILD)/%.deps: scripts/deps.sh
	$(Q)CC='$(CC) $(CPPFLAGS) $(LDFLAGS)' CXX='$(CXX) $(CPPFLAGS) $(LDFLAGS)' bash scripts/deps.sh $*
	@mkdir -p $(@D) && touch $@
.PRECIOUS: $(BUILD)/%.deps

$(BUILD)/normcheck: $(CLI) $(HARNESS) $(EMBEDDED)
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

# The worker's side alone, for Python to load.
$(BUILD)/libnormcheck.so: $(WORKER) $(EMBEDDED)
	$(call say,LINK)
	$(Q)$(CC) -shared -Wl,-Bsymbolic $(CFLAGS) $(LDFLAGS) $^ -lm -ldl -pthread -o $@

$(BUILD)/python/%: python/%
	@mkdir -p $(@D) && cp $< $@

$(BUILD)/obj/%.c.o: %.c | $(BUILD)/build.deps
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) -std=c11 $(HARNESS_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

# Linking libstdc++ would keep subjects that need a newer one from loading.
$(BUILD)/obj/%.cpp.o: %.cpp | $(BUILD)/build.deps
	$(call say,CXX)
	@mkdir -p $(@D)
	$(Q)$(CXX) -std=c++14 -fno-exceptions $(HARNESS_FLAGS) $(CPPFLAGS) $(CXXFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/kernels/%.c.o: kernels/%.c
	$(call say,CC)
	@mkdir -p $(@D)
	$(Q)$(CC) -std=c11 -fPIC -fvisibility=hidden -fopenmp-simd $(KERNEL_FLAGS) $(WARNINGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/kernels/%.cpp.o: kernels/%.cpp
	$(call say,CXX)
	@mkdir -p $(@D)
	$(Q)$(CXX) -std=c++14 -fno-exceptions -fno-math-errno -fno-trapping-math -fopenmp-simd -fPIC -fvisibility=hidden $(KERNEL_FLAGS) $(WARNINGS) $(CXXFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/obj/kernels/cudnn/%: KERNEL_FLAGS += -D_GNU_SOURCE

# Files that are embedded with .incbin.
$(call objects,harness/supervisor/compile.c): harness/include/normcheck.h
$(call objects,harness/supervisor/emulated_runtime.c): $(wildcard harness/emulator/runtime/*)
$(call objects,harness/plan/suite.c): $(wildcard cases/*.yaml)
$(call objects,reports/html.c): reports/page.css
$(call objects,harness/cli/commands/init.c): $(wildcard examples/my_*)

$(SUBJECTS)/faulty.so: $(call objects,$(wildcard kernels/faulty/*.c) kernels/faulty/fused.cpp kernels/stepwise/host.c)
$(SUBJECTS)/styles.so: $(call objects,kernels/correct/styles.c kernels/correct/fused.cpp kernels/stepwise/host.c)
$(SUBJECTS)/faulty.so $(SUBJECTS)/styles.so $(SUBJECTS)/cudnn.so:
	$(call say,LINK)
	@mkdir -p $(@D)
	$(Q)$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ $(SUBJECT_LIBRARIES) -lm -o $@

include kernels/cuda.mk tests/tests.mk packaging/install.mk
-include $(shell find $(BUILD)/obj -name '*.d' 2>/dev/null)
