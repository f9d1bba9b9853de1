#include "worker/check_gradients.h"

#include "checks/failure_text.h"
#include "checks/gradients_vs_reference.h"
#include "checks/gradients_vs_subject.h"
#include "model/emulation_cost.h"

static bool own_forward(void *context, const Tensors *inputs, const Values *y) {
    Pass *forward = context;
    CallPlan plan = {.direction = FORWARD, .inputs = inputs};
    Failure failure;
    Outputs *outputs = &forward->again;
    Values room = outputs->room.of[Y];
    outputs->values.of[Y] = outputs->room.of[Y] = *y;
    CallEnd end = call_subject(forward->caller, forward->data, &plan, outputs, &failure);
    if (end == CALL_FAILED || end == CALL_DAMAGED)
        pass_fail(forward->result, &failure);
    if (end == CALL_CLEAN && outputs->values.of[Y].data != y->data)
        memcpy(y->data, outputs->values.of[Y].data, values_bytes(y));
    outputs->values.of[Y] = outputs->room.of[Y] = room;
    return end == CALL_CLEAN;
}

/* It takes 16 more calls, so larger cases get it only to explain a failure, or under --fd full. */
enum { MOST_FOR_CONSISTENCY = 1 << 13, MOST_AFTER_FAILURE = 1 << 16, MOST_UNDER_FD_FULL = 1 << 20 };

/* The emulator's calls are dearer by about so much. */
enum { EMULATION_FACTOR = 4 };

static bool wants_consistency(const Pass *pass, const Pass *forward) {
    const CaseData *data = pass->data;
    int64_t most = MOST_FOR_CONSISTENCY;
    if (any_failed(pass->result->outcomes) || any_failed(forward->result->outcomes))
        most = MOST_AFTER_FAILURE;
    if (data->settings.fd_full)
        most = MOST_UNDER_FD_FULL;
    if (pass->caller->device->emulator && !data->settings.fd_full &&
        EMULATION_FACTOR * emulation_cost(&data->c) > (double)most)
        return false;
    /* Differences of a y of 16 bits or fewer are all rounding. */
    bool resolves = !dtype_is_narrow(data->c.dtype) && !dtype_is_narrow(data->inputs.of[Y].dtype);
    return resolves && !case_has_any(&data->c, FUSED_STAGES) && !data->c.tile &&
           data->view.elements <= most && !pass->caller->shared->retire &&
           forward->result->outcomes[CHECK_STATUS] == OUTCOME_PASS &&
           forward->result->outcomes[CHECK_MEMORY] == OUTCOME_PASS;
}

/* The differences of the float64 forward. */
typedef struct {
    Gradients gradients;
    Differences found;
    bool had_memory;
} AgainstReference;

static void take_differences(void *context) {
    AgainstReference *check = context;
    check->had_memory = finite_differences(&check->gradients, &check->found);
}

static void note_against_reference(Pass *pass, const AgainstReference *check) {
    if (check->had_memory)
        note_differences(&pass->data->c, CHECK_FINITE_DIFFERENCE, &check->found, pass->result);
    pass->data->pool.exhausted |= !check->had_memory;
}

void check_gradients(Pass *pass, Pass *forward) {
    const CaseData *data = pass->data;
    if (!data->view.elements || !data->is_finite)
        return;
    const Filter *filter = &pass->caller->filter;
    AgainstReference check = {.gradients = {data, &pass->first.values, &pass->kept.budget,
                                            filter_is_on(filter) ? filter->probes : NULL}};
    /* The subject's calls are serial, so under --fd full the other cores take these meanwhile. */
    enum { LEAST_WORK_FOR_THREAD = 1 << 16 };
    bool overlaps = data->settings.fd_full && data->settings.threads > 1 &&
                    wants_consistency(pass, forward) &&
                    data->view.elements * data->view.group_size >= LEAST_WORK_FOR_THREAD;
    Aside aside = {.work = take_differences, .context = &check};
    aside_start(&aside, overlaps);
    if (!overlaps)
        note_against_reference(pass, &check);
    Differences own;
    pass->caller->shared->direction = FORWARD;
    bool has_own = wants_consistency(pass, forward) &&
                   consistency(&check.gradients, (OwnForward){own_forward, forward}, &own);
    pass->caller->shared->direction = BACKWARD;
    aside_wait(&aside);
    if (overlaps)
        note_against_reference(pass, &check);
    if (has_own)
        note_differences(&data->c, CHECK_CONSISTENCY, &own, pass->result);
}
