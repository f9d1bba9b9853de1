/* The faulty host subjects, a file for each kind of fault. Each is the kernel in stepwise/host.c
 * with one step replaced, and the comment above that step names the typo. */
#ifndef KERNELS_FAULTY_H
#define KERNELS_FAULTY_H

#include "stepwise/host.h"

void add_contract_faults(nc_registry *r);
void add_formula_faults(nc_registry *r);
void add_fused_faults(nc_registry *r); /* these vary the kernel in fused/ */
void add_index_faults(nc_registry *r);
void add_launch_faults(nc_registry *r);
void add_numeric_faults(nc_registry *r);
void add_race_faults(nc_registry *r);
void add_rounding_faults(nc_registry *r);
void add_real_size_faults(nc_registry *r);
void add_state_faults(nc_registry *r);
void add_value_faults(nc_registry *r);
void add_size_faults(nc_registry *r);
void add_tail_faults(nc_registry *r);

#endif
