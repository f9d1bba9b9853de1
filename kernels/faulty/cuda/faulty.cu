#include "faulty/cuda/faulty.cuh"

NC_SUBJECTS(r) {
    add_arithmetic_faults(r);
    add_address_faults(r);
    add_execution_faults(r);
    add_fused_faults(r);
}
