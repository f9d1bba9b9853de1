#include "correct/fused.hpp"
#include "correct/styles.h"
#include "fused/on_gpu.cuh"

void add_fused_styles(nc_registry *r) {
    add_styles(fused::Variations<fused::OnGpu>{r, "style/cuda-"});
}
