# The built-in subjects that need the CUDA toolkit, or cuDNN too.

ifeq ($(origin NVCC),undefined)
NVCC := $(firstword $(shell command -v nvcc) $(wildcard $(CUDA_HOME)/bin/nvcc /usr/local/cuda/bin/nvcc))
endif

# This sets CUDA_ROOT, CUDA_HOST, LINE_INFO, GPU_ARCH, OLDEST_ARCH, CUDNN_INCLUDES and CUDNN_LIBRARIES,
# as far as they work here. It says why where they do not.
ifneq ($(and $(NVCC),$(filter-out clean uninstall dist format,$(or $(MAKECMDGOALS),all))),)
include $(shell CC='$(CC)' CXX='$(CXX)' CUDNN_HOME='$(CUDNN_HOME)' bash scripts/find_cuda.sh '$(NVCC)' '$(BUILD)')
endif

ifneq ($(CUDA_ROOT),)
# Either embeds PTX too, which any later GPU can run.
CUDA_ARCH ?= $(GPU_ARCH)
override CUDA_ARCH := $(or $(CUDA_ARCH),$(OLDEST_ARCH))
RUN_NVCC := $(NVCC) $(CUDA_HOST)
NVCCFLAGS ?= -O2 $(LINE_INFO)
CUDA_WARNINGS := -Xcompiler=-Wall,-Wextra $(if $(WERROR),-Werror=all-warnings -Xcompiler=-Werror)

all: $(SUBJECTS)/cuda.so $(SUBJECTS)/faulty-cuda.so $(SUBJECTS)/styles-cuda.so

$(BUILD)/obj/%.cu.o: %.cu | $(BUILD)/build.deps
	$(call say,NVCC)
	@mkdir -p $(@D)
	$(Q)$(RUN_NVCC) -std=c++17 -Xcompiler=-fPIC,-fvisibility=hidden $(KERNEL_FLAGS) $(CUDA_WARNINGS) $(CUDA_ARCH) $(NVCCFLAGS) -MMD -MP -c $< -o $@

$(SUBJECTS)/cuda.so: $(call objects,$(wildcard kernels/cuda/*.cu))
$(SUBJECTS)/faulty-cuda.so: $(call objects,$(wildcard kernels/faulty/cuda/*.cu))
$(SUBJECTS)/styles-cuda.so: $(call objects,$(wildcard kernels/correct/*.cu))
$(SUBJECTS)/cuda.so $(SUBJECTS)/faulty-cuda.so $(SUBJECTS)/styles-cuda.so:
	$(call say,LINK)
	@mkdir -p $(@D)
	$(Q)$(RUN_NVCC) -shared $(CUDA_ARCH) $^ -o $@

# The GPU filter's kernels, which the program carries inside itself.
$(BUILD)/filter.fatbin: harness/filter/gpu/kernels.cu | $(BUILD)/build.deps
	$(call say,NVCC)
	@mkdir -p $(BUILD)/obj
	$(Q)$(RUN_NVCC) -std=c++17 -fatbin -fmad=false -Iharness $(CUDA_WARNINGS) $(CUDA_ARCH) -MMD -MP -MT $@ -MF $(BUILD)/obj/filter.d $< -o $@

$(call objects,harness/filter/suits.c): $(BUILD)/filter.fatbin
$(call objects,harness/filter/suits.c): HARNESS_FLAGS += -DFILTER_IMAGE_PATH='"$(BUILD)/filter.fatbin"'

# The three subjects again for the emulator: as plain PTX, with a stand-in for CUDA's runtime.
EMULATE := $(if $(GPU_ARCH),,--emulate)
EMULATED := $(addprefix $(SUBJECTS)/emulated/,cuda.so faulty-cuda.so styles-cuda.so)
emulated_objects = $(patsubst %,$(BUILD)/obj/emulated/%.o,$(wildcard $(1)))
all: $(EMULATED)

$(BUILD)/obj/emulated/%.cu.o: %.cu | $(BUILD)/build.deps
	$(call say,NVCC)
	@mkdir -p $(@D)
	$(Q)$(RUN_NVCC) -std=c++17 -Xcompiler=-fPIC,-fvisibility=hidden $(KERNEL_FLAGS) $(CUDA_WARNINGS) -arch=compute_80 -no-compress $(NVCCFLAGS) -lineinfo -MMD -MP -c $< -o $@

$(call emulated_objects,harness/emulator/runtime/runtime.cu): KERNEL_FLAGS := -x c++
$(SUBJECTS)/emulated/cuda.so: $(call emulated_objects,kernels/cuda/*.cu)
$(SUBJECTS)/emulated/faulty-cuda.so: $(call emulated_objects,kernels/faulty/cuda/*.cu)
$(SUBJECTS)/emulated/styles-cuda.so: $(call emulated_objects,kernels/correct/*.cu)
$(EMULATED): $(call emulated_objects,harness/emulator/runtime/runtime.cu)
	$(call say,LINK)
	@mkdir -p $(@D)
	$(Q)$(RUN_NVCC) -shared -arch=compute_80 -cudart=none $^ -o $@

ifneq ($(CUDNN_LIBRARIES),)
CUDNN_OBJECTS := $(call objects,$(wildcard kernels/cudnn/*.c))
all: $(SUBJECTS)/cudnn.so
$(SUBJECTS)/cudnn.so: $(CUDNN_OBJECTS)
$(SUBJECTS)/cudnn.so: SUBJECT_LIBRARIES := $(CUDNN_LIBRARIES)
$(CUDNN_OBJECTS): KERNEL_FLAGS += $(CUDNN_INCLUDES)
endif
endif
