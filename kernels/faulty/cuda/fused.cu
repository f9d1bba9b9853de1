#include "faulty/fused_faults.hpp"
#include "fused/on_gpu.cuh"

void add_fused_faults(nc_registry *r) {
    const fused::Variations<fused::OnGpu> faults = {r, "faulty/cuda-"};
    add_fusion_faults(faults);
    add_quantizer_faults(faults);
}
