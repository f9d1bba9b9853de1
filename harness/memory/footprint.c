#include "memory/footprint.h"

#include "model/case_tensors.h"

Footprint case_footprint(const Case *c, const Subject *subject) {
    Access access = case_access(c, subject->conventions, BACKWARD);
    if (!subject->has[BACKWARD] || !access.writes)
        access = case_access(c, subject->conventions, FORWARD);
    int count = __builtin_popcountll((access.reads | access.writes) & X_SHAPED_TENSORS);
    count += case_has(c, OPT_HEAD_VIEW) ? 3 : 0; /* for the gaps of x and the gate */
    double per_element = (double)count * (double)DTYPES[c->dtype].size;
    Case block = case_block(c);
    View view = case_view(&block);
    View whole = case_view(c);
    Footprint footprint = {.device =
                               per_element * (double)whole.elements + 16.0 * (double)whole.groups};
    /* Inputs, images both ways and two sets of outputs; then the oracle's arrays of doubles. */
    double group_arrays = access.writes & GRADIENTS ? 46 : 12;
    double parameter_arrays = access.writes & GRADIENTS ? 24 : 12;
    footprint.host = 4 * per_element * (double)view.elements +
                     8 * (group_arrays * (double)view.group_size +
                          parameter_arrays * (double)view.parameters + 8.0 * (double)view.groups);
    enum { ARRAYS_OF_A_STAGE = 24, ARRAYS_OF_A_SUM = 8 };
    footprint.host += 8.0 * ARRAYS_OF_A_STAGE * __builtin_popcountll(c->options & FUSED_STAGES) *
                      (double)view.group_size;
    FOR_EACH_TENSOR (tensor, access.writes & BROADCAST_TENSORS)
        footprint.host += 8.0 * ARRAYS_OF_A_SUM * (double)tensor_elements(&block, tensor);
    if (subject->device == NC_HOST)
        footprint.host += footprint.device;
    if (subject_is_emulated(subject)) { /* which keeps records of the accesses to each output */
        enum { BYTES_OF_RECORDS = 2 * 32 };
        footprint.host += footprint.device + BYTES_OF_RECORDS * (double)whole.elements;
        footprint.device = 0;
    }
    return footprint;
}
