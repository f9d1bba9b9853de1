#include "worker/check_second_order.h"

#include "oracle/directional.h"

/* A wrong term is of the order of 1 / n at the least, so small groups show it best. */
enum { MOST_ELEMENTS = 1 << 12, LEAST_GROUP = 3 };

typedef struct {
    CallMode mode;
    const char *name;
    TensorSet outputs;
} Way;

static const Way WAYS[] = {
    {DOUBLE_BACKWARD, "differentiating the backward", DIFFERENTIATED_OUTPUTS},
    {FORWARD_MODE, "forward mode", TENSOR(Y)},
    {FORWARD_TWICE, "forward mode twice", TENSOR(Y)}};

/* The budget holds for data whose terms are all of a size. */
static bool is_suited(const CaseData *data) {
    const Case *c = &data->c;
    return !dtype_is_narrow(c->dtype) && (c->fill == FILL_NORMAL || c->fill == FILL_VARIED) &&
           !case_has_any(c, FUSED_STAGES) && !case_patterned(c) && !c->tile && c->eps != 0 &&
           !case_has(c, OPT_IN_PLACE) && data->view.elements &&
           data->view.elements <= MOST_ELEMENTS && data->view.group_size >= LEAST_GROUP;
}

static void judge_output(Pass *pass, const Way *way, TensorId tensor, const double *got,
                         const Values *want, double budget) {
    Failure worst = {CHECK_SECOND_ORDER, SAW_WRONG_SECOND_ORDER, tensor, true, .budget = budget};
    for (int64_t i = 0; i < want->count; i++) {
        double score = isnan(got[i]) ? INFINITY : fabs(got[i] - values_at(want, i)) / budget;
        if (score > worst.score) {
            worst.score = score;
            worst.index = i;
        }
    }
    pass_note(pass->result, CHECK_SECOND_ORDER, OUTCOME_PASS);
    if (worst.score <= 1)
        return;
    worst.got = got[worst.index];
    worst.want = values_at(want, worst.index);
    SET_TEXT(worst.message, "%s gives a wrong derivative of %s; worst at %s: got %.6g, want %.6g",
             way->name, TENSOR_NAMES[tensor],
             position_text(&pass->data->c, tensor, worst.index).text, worst.got, worst.want);
    pass_fail(pass->result, &worst);
}

static void check_way(Pass *pass, const Way *way, const Directional *along) {
    CaseData *data = pass->data;
    TensorSet outputs = way->outputs & data->tensors;
    Derivatives derivatives = {0};
    FOR_EACH_TENSOR (tensor, TANGENT_TENSORS)
        derivatives.tangents[tensor] = along->tangents.of[tensor].data;
    FOR_EACH_TENSOR (tensor, outputs)
        derivatives.results[tensor] =
            pool_zeros(&data->pool, along->first.of[tensor].count, sizeof(double));
    CallPlan plan = {BACKWARD, &data->inputs, .mode = way->mode, .derivatives = &derivatives};
    Failure ignored;
    if (data->pool.exhausted ||
        call_subject(pass->caller, data, &plan, &pass->again, &ignored) != CALL_CLEAN)
        return;
    bool twice = way->mode == FORWARD_TWICE;
    FOR_EACH_TENSOR (tensor, outputs)
        judge_output(pass, way, tensor, derivatives.results[tensor],
                     twice ? &along->second.of[tensor] : &along->first.of[tensor],
                     twice ? along->second_budget[tensor] : along->first_budget[tensor]);
}

void check_second_order(Pass *pass) {
    Directional along;
    if (!pass->data->settings.second_order || !(pass->caller->subject->traits & HAS_SECOND_ORDER) ||
        !is_suited(pass->data) || any_failed(pass->result->outcomes) ||
        !directional_derivatives(pass->data, &along))
        return;
    for (int i = 0; i < COUNT_OF(WAYS); i++)
        check_way(pass, &WAYS[i], &along);
}
