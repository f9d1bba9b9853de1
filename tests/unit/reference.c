/* The float64 reference against MPFR. The forward is written from each op's definition, and the
 * gradients are differences of it at 512 bits, so no formula is shared with the reference. */
#include <mpfr.h>

#include "checks/compare.h"
#include "unit.h"

enum { BITS = 512, MOST = 128, STEP_EXPONENT = -160 };

typedef struct {
    const CaseData *data;
    mpfr_t of[TENSOR_COUNT][MOST];
    mpfr_t variance[MOST];
} Exact;

/* The numbers of an element's statistics and of its gamma. */
static void locate(const Case *c, int64_t i, int64_t *group, int64_t *parameter) {
    int64_t cols = shape_product(&c->shape, c->axis, c->shape.rank);
    int64_t channels = c->shape.dims[1];
    int64_t plane = i / shape_product(&c->shape, 2, c->shape.rank);
    *parameter = OPS[c->op].by_rows ? i % cols : plane % channels;
    *group = OPS[c->op].by_rows    ? i / cols
             : c->op == BATCH_NORM ? plane % channels
             : c->op == GROUP_NORM ? plane / (channels / c->groups)
                                   : plane;
}

/* The mean over a group of (x - about), or of its square. */
static void average(Exact *e, int64_t group, mpfr_t about, unsigned power, mpfr_t out) {
    MPFR_DECL_INIT(term, BITS);
    MPFR_DECL_INIT(sum, BITS);
    unsigned long count = 0;
    mpfr_set_zero(sum, 1);
    for (int64_t i = 0, own = 0, p = 0; i < e->data->view.elements; i++) {
        locate(&e->data->c, i, &own, &p);
        if (own != group)
            continue;
        mpfr_sub(term, e->of[SUM][i], about, MPFR_RNDN);
        mpfr_pow_ui(term, term, power, MPFR_RNDN);
        mpfr_add(sum, sum, term, MPFR_RNDN);
        count++;
    }
    mpfr_div_ui(out, sum, e->data->c.op == L2_NORM ? 1 : count, MPFR_RNDN);
}

static void find_statistics(Exact *e, int64_t g) {
    const Case *c = &e->data->c;
    if (case_frozen(c)) {
        mpfr_set(e->of[MEAN][g], e->of[RUNNING_MEAN][g % c->shape.dims[1]], MPFR_RNDN);
        mpfr_set(e->variance[g], e->of[RUNNING_VAR][g % c->shape.dims[1]], MPFR_RNDN);
    } else {
        mpfr_set_zero(e->of[MEAN][g], 1);
        if (c->op != RMS_NORM && c->op != L2_NORM)
            average(e, g, e->of[MEAN][g], 1, e->of[MEAN][g]);
        average(e, g, e->of[MEAN][g], 2, e->variance[g]);
    }
    mpfr_add_d(e->of[RSTD][g], e->variance[g], c->eps, MPFR_RNDN);
    if (e->data->conventions & NC_EPS_AS_FLOOR) {
        mpfr_set_d(e->of[RSTD][g], c->eps, MPFR_RNDN);
        mpfr_sqr(e->of[RSTD][g], e->of[RSTD][g], MPFR_RNDN);
        mpfr_max(e->of[RSTD][g], e->of[RSTD][g], e->variance[g], MPFR_RNDN);
    }
    mpfr_rec_sqrt(e->of[RSTD][g], e->of[RSTD][g], MPFR_RNDN);
}

/* Sets sum, mean, rstd and y, and `loss` to the sum of dy * y + dsum * sum. */
static void forward(Exact *e, mpfr_t loss) {
    const View *view = &e->data->view;
    for (int64_t i = 0; i < view->elements; i++)
        mpfr_add(e->of[SUM][i], e->of[X][i], e->of[RESIDUAL][i], MPFR_RNDN);
    for (int64_t g = 0; g < view->groups; g++)
        find_statistics(e, g);
    mpfr_set_zero(loss, 1);
    for (int64_t i = 0, g = 0, p = 0; i < view->elements; i++) {
        locate(&e->data->c, i, &g, &p);
        mpfr_sub(e->of[Y][i], e->of[SUM][i], e->of[MEAN][g], MPFR_RNDN);
        mpfr_mul(e->of[Y][i], e->of[Y][i], e->of[RSTD][g], MPFR_RNDN);
        mpfr_fma(e->of[Y][i], e->of[Y][i], e->of[GAMMA][p], e->of[BETA][p], MPFR_RNDN);
        mpfr_fma(loss, e->of[Y][i], e->of[DY][i], loss, MPFR_RNDN);
        mpfr_fma(loss, e->of[SUM][i], e->of[DSUM][i], loss, MPFR_RNDN);
    }
}

/* running += momentum * (fresh - running), where `fresh` is the mean over the channel's groups of
 * their statistic times `up` / `down`. */
static void move_towards(const Exact *e, mpfr_t *running, mpfr_t *statistic, long up, long down) {
    MPFR_DECL_INIT(fresh, BITS);
    int64_t channels = e->data->c.shape.dims[1];
    int64_t groups = e->data->view.groups;
    for (int64_t channel = 0; channel < channels; channel++) {
        mpfr_set_zero(fresh, 1);
        for (int64_t g = channel; g < groups; g += channels)
            mpfr_add(fresh, fresh, statistic[g], MPFR_RNDN);
        mpfr_mul_si(fresh, fresh, up, MPFR_RNDN);
        mpfr_div_si(fresh, fresh, down * (groups / channels), MPFR_RNDN);
        mpfr_sub(fresh, fresh, running[channel], MPFR_RNDN);
        mpfr_mul_d(fresh, fresh, e->data->c.momentum, MPFR_RNDN);
        mpfr_add(running[channel], running[channel], fresh, MPFR_RNDN);
    }
}

static void update_running(Exact *e) {
    int64_t n = e->data->view.group_size;
    move_towards(e, e->of[RUNNING_MEAN], e->of[MEAN], 1, 1);
    move_towards(e, e->of[RUNNING_VAR], e->variance, n, n - 1);
}

static void differentiate(Exact *e, TensorId by, TensorId into) {
    MPFR_DECL_INIT(below, BITS);
    double step = ldexp(1, STEP_EXPONENT);
    for (int64_t i = 0; i < e->data->inputs.of[by].count; i++) {
        mpfr_sub_d(e->of[by][i], e->of[by][i], step, MPFR_RNDN);
        forward(e, below);
        mpfr_add_d(e->of[by][i], e->of[by][i], 2 * step, MPFR_RNDN);
        forward(e, e->of[into][i]);
        mpfr_sub_d(e->of[by][i], e->of[by][i], step, MPFR_RNDN);
        mpfr_sub(e->of[into][i], e->of[into][i], below, MPFR_RNDN);
        mpfr_div_d(e->of[into][i], e->of[into][i], 2 * step, MPFR_RNDN);
    }
}

static void compute_exactly(const CaseData *p, const Tensors *outputs) {
    static Exact e;
    MPFR_DECL_INIT(loss, BITS);
    e.data = p;
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        for (int i = 0; i < MOST; i++) {
            const Values *input = &p->inputs.of[tensor];
            mpfr_init2(e.of[tensor][i], BITS);
            mpfr_set_d(e.of[tensor][i], i < input->count ? values_at(input, i) : tensor == GAMMA,
                       MPFR_RNDN);
        }
    for (int i = 0; i < MOST; i++)
        mpfr_init2(e.variance[i], BITS);
    differentiate(&e, X, DX);
    differentiate(&e, RESIDUAL, DRESIDUAL);
    differentiate(&e, GAMMA, DGAMMA);
    differentiate(&e, BETA, DBETA);
    forward(&e, loss);
    if ((p->tensors & TENSOR(RUNNING_MEAN)) && !case_frozen(&p->c))
        update_running(&e);
    for (int i = 0; i < MOST; i++)
        mpfr_clear(e.variance[i]);
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        for (int i = 0; i < MOST; i++) {
            if (i < outputs->of[tensor].count)
                ((double *)outputs->of[tensor].data)[i] = mpfr_get_d(e.of[tensor][i], MPFR_RNDN);
            mpfr_clear(e.of[tensor][i]);
        }
    mpfr_free_cache();
    e.data = NULL;
}

static const char *const CALLS[] = {"layer_norm/f64/2x19",
                                    "layer_norm/f64/4x2x2x4/axis=1",
                                    "layer_norm/f64/2x1x2x1x1x3x1x2/axis=3",
                                    "rms_norm/f64/2x3x5/eps=0.1",
                                    "rms_norm/f64/3x4/axis=0/beta",
                                    "group_norm/f64/2x6x3/groups=2",
                                    "instance_norm/f64/2x3x2x3",
                                    "batch_norm/f64/3x2x5/eps=1e-12",
                                    "layer_norm/f64/3x7/residual/dsum",
                                    "rms_norm/f64/2x9/no-gamma/residual",
                                    "instance_norm/f64/3x2x5/running/momentum=0.75",
                                    "batch_norm/f64/3x2x5/running",
                                    "instance_norm/f64/3x2x5/running/inference",
                                    "batch_norm/f64/3x2x5/inference",
                                    "l2_norm/f64/3x9/residual/dsum/dresidual",
                                    "l2_norm/f64/9x5/eps=0.001"}; /* the last has eps as a floor */

/* f64's budget is half for the subject and half for the reference. */
START_TEST(the_reference_is_within_its_half_of_the_budget) {
    Text id;
    Solved s;
    SET_TEXT(id.text, "%s/fill=%s", CALLS[_i / FILL_COUNT], FILL_NAMES[_i % FILL_COUNT]);
    if (_i % FILL_COUNT == FILL_RANGE && strstr(id.text, "inference"))
        return; /* a constant group's frozen mean then leaves a step of the differences no effect */
    solve_under(&s, id.text, _i / FILL_COUNT == COUNT_OF(CALLS) - 1 ? NC_EPS_AS_FLOOR : 0,
                &(Settings){0});
    compute_exactly(&s.data, &s.outputs);
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        Comparisons found;
        ck_assert(judge(&s.data, d, &s.outputs, NULL, &found));
        FOR_EACH_TENSOR (tensor, case_access(&s.data.c, 0, d).writes) {
            const Comparison *c = &found.of[tensor];
            ck_assert_int_eq(c->count, s.outputs.of[tensor].count);
            ck_assert_msg((!c->unbounded || _i % FILL_COUNT == FILL_RANGE) && c->score <= 0.5,
                          "%s: %s scores %g", id.text, TENSOR_NAMES[tensor], c->score);
        }
    }
    case_data_close(&s.data);
}
END_TEST

void add_reference_tests(TCase *tests) {
    tcase_add_loop_test(tests, the_reference_is_within_its_half_of_the_budget, 0,
                        COUNT_OF(CALLS) * FILL_COUNT);
}
