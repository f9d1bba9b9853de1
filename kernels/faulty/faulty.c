#include "faulty/faulty.h"

NC_SUBJECTS(r) {
    add_formula_faults(r);
    add_index_faults(r);
    add_size_faults(r);
    add_tail_faults(r);
    add_numeric_faults(r);
    add_contract_faults(r);
    add_launch_faults(r);
    add_race_faults(r);
    add_value_faults(r);
    add_real_size_faults(r);
    add_state_faults(r);
    add_rounding_faults(r);
    add_fused_faults(r);
}
