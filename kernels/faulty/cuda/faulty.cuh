// The faulty GPU subjects. Each is the kernel in stepwise/gpu.cuh with one step replaced, and the
// comment above it names the typo.
#ifndef KERNELS_FAULTY_CUH
#define KERNELS_FAULTY_CUH

#include "stepwise/gpu.cuh"

void add_arithmetic_faults(nc_registry *r);
void add_address_faults(nc_registry *r);
void add_execution_faults(nc_registry *r);
void add_fused_faults(nc_registry *r); // these vary the kernel in fused/

#endif
