#include "oracle/stages/normalize.h"

#include "oracle/stages/running_statistics.h"

typedef struct {
    Norm norm;
    ParameterSums sums[MOST_NORM_SUMS];
} State;

static void open_norm(Stage *stage, Pool *pool) {
    const CaseData *data = stage->computation->data;
    Norm *norm = stage->state;
    *norm = (Norm){.stage = stage,
                   .precision = stage->computation->precision,
                   .gamma_offset = data->conventions & NC_ZERO_CENTERED_GAMMA ? 1 : 0,
                   .loaded_param = -1};
    double **arrays[] = {&norm->gamma, &norm->beta, &norm->xhat, &norm->e_xhat,
                         &norm->w,     &norm->dx,   &norm->e_dx, &norm->terms};
    pool_arrays(pool, data->view.group_size, arrays, COUNT_OF(arrays));
}

VECTORIZED static void load_parameters(const Stage *stage, Norm *norm) {
    const Group *group = &norm->group;
    double offset = stage->computation->inputs.of[GAMMA].data ? norm->gamma_offset : 1;
    stage_load(stage, group, GAMMA, norm->gamma);
    stage_load(stage, group, BETA, norm->beta);
    if (offset != 0)
        for (int64_t i = 0; i < group->size; i++)
            norm->gamma[i] += offset;
    norm->loaded_param = group->param;
}

void norm_enter(Norm *norm, const Group *group) {
    const Case *c = &group->data->c;
    norm->group = *group;
    norm->centered = OPS[c->op].centered;
    norm->frozen = case_frozen(c);
    norm->eps = c->eps;
    norm->eps_is_floor = eps_is_floor(group->data);
    norm->counts_zeros = group->data->settings.edition >= SECOND_EDITION;
}

static void reduce(Stage *stage, const Group *group, Bounded in) {
    Norm *norm = stage->state;
    norm_enter(norm, group);
    norm->x = in.value;
    norm->e_x = in.error;
    /* Rows share their gamma and beta, unless a fault has changed them. */
    if (norm->loaded_param != group->param || stage->computation->fault)
        load_parameters(stage, norm);
    NORM_SITE(norm, operands);
    norm_statistics(norm);
}

static void normalize(Norm *norm, Bounded out) {
    norm->y = out.value;
    norm->e_y = out.error;
    norm_xhat(norm);
    if (norm->stage->result_is_used)
        norm_y(norm);
    NORM_SITE(norm, y);
}

static void forward(Stage *stage, const Group *piece, Bounded in, Bounded out) {
    Norm *norm = stage->state;
    (void)in; /* `reduce` has kept it */
    if (piece->size == norm->group.size) {
        normalize(norm, out);
        return;
    }
    Norm part = norm_piece(norm, piece, FORWARD);
    normalize(&part, out);
}

static Bounded backward(Stage *stage, const Group *group, Bounded d_out) {
    Norm *norm = stage->state;
    if (group->data->conventions & NC_BACKWARD_FROM_Y)
        norm_xhat_from_y(norm);
    norm->dy = d_out.value;
    norm->e_dy = d_out.error;
    norm_means(norm);
    NORM_SITE(norm, means);
    norm_dx(norm);
    NORM_SITE(norm, dx);
    return (Bounded){norm->dx, norm->e_dx};
}

static void open_sums(Stage *stage, Direction direction, Pool *pool) {
    const CaseData *data = stage->computation->data;
    stage->sums = ((State *)stage->state)->sums;
    if (direction == FORWARD)
        stage->sum_count = running_statistics_open(stage->sums, data, pool);
    else if (data->tensors & PARAMETER_GRADIENTS)
        stage->sum_count = parameter_gradients_open(stage->sums, data, pool);
}

static void accumulate(Stage *stage, Direction direction) {
    if (direction == FORWARD)
        running_statistics_add(stage->sums, stage->state);
    else
        parameter_gradients_add(stage->sums, stage->state);
}

static Estimate output(const Stage *stage, TensorId tensor, int64_t entry) {
    const Norm *norm = stage->state;
    if (TENSOR(tensor) & SAVED_STATISTICS) {
        Statistics statistics = statistics_of(norm);
        return tensor == MEAN ? saved_mean(&statistics) : saved_rstd(&statistics);
    }
    if (TENSOR(tensor) & RUNNING_STATISTICS)
        return running_statistic(stage, tensor, entry);
    return parameter_gradient(stage, tensor, entry);
}

static const SumSite SUM_SITES[] = {
    {"the variance", FORWARD, 1 << SUM_OF_SQUARES},
    {"the mean", FORWARD, 1 << SUM_OF_X},
    {"the mean and the variance", FORWARD, 1 << SUM_OF_X | 1 << SUM_OF_SQUARES},
    {"the sum of w * xhat", BACKWARD, 1 << SUM_OF_W_XHAT},
    {"the sum of w", BACKWARD, 1 << SUM_OF_W},
    {"both of its sums", BACKWARD, 1 << SUM_OF_W | 1 << SUM_OF_W_XHAT},
};

const StageKind NORMALIZE = {
    .state_size = sizeof(State),
    .open = open_norm,
    .reduce = reduce,
    .forward = forward,
    .backward = backward,
    .outputs = SAVED_STATISTICS | RUNNING_STATISTICS | TENSOR(DGAMMA) | TENSOR(DBETA),
    .open_sums = open_sums,
    .accumulate = accumulate,
    .output = output,
    .sum_sites = SUM_SITES,
    .sum_site_count = COUNT_OF(SUM_SITES),
};
