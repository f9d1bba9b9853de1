# Tests and linters.

.PHONY: fuzz test-outside test test-unit test-sanitized test-cli test-slow test-gpu lint format python-tables

UNIT := $(call objects,$(wildcard tests/unit/*.c) tests/fuzz/targets.c)
SANITIZE := -O1 -g -fsanitize=address,undefined -fno-sanitize-recover=all
PYTHON ?= .venv/bin/python
PYTEST = NORMCHECK=$(abspath $(BUILD))/normcheck $(PYTHON) -m pytest $(TESTS)
# A python that is named is taken to have its packages already.
PYTHON_DEPS := $(if $(filter file,$(origin PYTHON)),$(BUILD)/python.deps)

# apt and pip each take one caller at a time.
$(BUILD)/test.deps: | $(BUILD)/build.deps
$(BUILD)/python.deps: tests/requirements.txt | $(BUILD)/test.deps
$(BUILD)/tools.deps: | $(BUILD)/python.deps
$(BUILD)/outside.deps: | $(BUILD)/tools.deps
$(BUILD)/lint.deps: scripts/requirements-lint.txt | $(BUILD)/python.deps

$(UNIT): | $(BUILD)/test.deps
$(UNIT): HARNESS_FLAGS += $(KERNEL_FLAGS)
$(BUILD)/unit: $(UNIT) $(HARNESS) $(EMBEDDED) $(call objects,kernels/cudnn/plan_files.c)
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ -L.deps/lib -lcheck_pic -lsubunit -lmpfr -lgmp $(LIBRARIES) -o $@

$(BUILD)/emulator-probe.so: $(call objects,tests/instructions/probe.c) \
		$(filter $(BUILD)/obj/harness/base/% $(BUILD)/obj/harness/emulator/%,$(HARNESS))
	$(call say,LINK)
	$(Q)$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ -lm -pthread -o $@

STAND_IN_DRIVER := $(BUILD)/driver/libcuda.so.1
$(call objects,tests/driver/kernels.cpp): HARNESS_FLAGS += -std=c++17
$(STAND_IN_DRIVER): $(call objects,$(wildcard tests/driver/*.c tests/driver/*.cpp))
	$(call say,LINK)
	@mkdir -p $(@D)
	$(Q)$(CC) -shared $(CFLAGS) $(LDFLAGS) $^ -lm -o $@

$(BUILD)/python-tables: $(call objects,scripts/python_tables.c) $(WORKER) $(EMBEDDED)
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) $(LDFLAGS) $^ $(LIBRARIES) -o $@

python-tables: $(BUILD)/python-tables
	$< >python/normcheck/_tables.py

test: all $(BUILD)/unit $(PYTHON_DEPS) $(BUILD)/tools.deps
	$(Q)$(MAKE) test-unit
	$(Q)$(MAKE) test-sanitized
	$(Q)$(MAKE) test-cli

test-unit: $(BUILD)/unit
	CK_TAP_LOG_FILE_NAME=$(BUILD)/unit.tap $(BUILD)/unit

# The unit tests again, and whole runs with every report, under ASan and UBSan.
test-sanitized:
	$(Q)$(MAKE) BUILD=$(BUILD)/sanitized CFLAGS='$(SANITIZE)' NVCC= all test-unit
	bash tests/sanitized.sh $(BUILD)/sanitized/normcheck '$(if $(CUDA_ROOT),$(NVCC))'

test-cli: all $(BUILD)/python-tables $(BUILD)/emulator-probe.so $(STAND_IN_DRIVER) $(PYTHON_DEPS)
	$(PYTEST) -m "not outside and not slow and not emulated"
	$(PYTEST) -m "emulated and not outside and not slow" -n 2 --dist worksteal

test-slow: all $(PYTHON_DEPS) $(BUILD)/outside.deps
	$(PYTEST) -m slow

# These spend much of their time importing and compiling, on one core.
test-outside: all $(PYTHON_DEPS) $(BUILD)/outside.deps
	$(PYTEST) -m "outside and not slow" -n 2 --dist worksteal

test-gpu: all $(BUILD)/unit $(BUILD)/emulator-probe.so $(PYTHON_DEPS)
	$(BUILD)/unit
	$(PYTEST) -m gpu

lint: $(BUILD)/lint.deps
	CUDA_ROOT='$(CUDA_ROOT)' CUDNN_INCLUDES='$(if $(CUDNN_LIBRARIES),$(CUDNN_INCLUDES) )' bash scripts/lint.sh

format: $(BUILD)/lint.deps
	bash scripts/lint.sh format

# Each parser under libFuzzer, ASan and UBSan. The corpus and any finding stay in $(BUILD)/fuzz.
FUZZ_SECONDS ?= 600
FUZZ_TARGETS ?= id shape case-file npy report baseline ptx

$(BUILD)/fuzzer: $(call objects,$(wildcard tests/fuzz/*.c)) $(HARNESS) $(EMBEDDED)
	$(call say,LINK)
	$(Q)$(CC) $(CFLAGS) -fsanitize=fuzzer $^ $(LIBRARIES) -o $@

$(BUILD)/fuzz.deps: | $(BUILD)/build.deps
fuzz: $(BUILD)/fuzz.deps
	$(Q)$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='$(SANITIZE) -fsanitize=fuzzer-no-link' NVCC= \
		$(BUILD)/fuzz/fuzzer
	$(Q)$(MAKE) $(FUZZ_TARGETS:%=fuzz-%)

fuzz-%:
	@mkdir -p $(BUILD)/fuzz/$*
	FUZZ_TARGET=$* $(BUILD)/fuzz/fuzzer -max_total_time=$(FUZZ_SECONDS) -timeout=10 -verbosity=0 \
		-print_final_stats=1 -artifact_prefix=$(BUILD)/fuzz/$*- $(BUILD)/fuzz/$* tests/samples/$*
