/* What the pipeline promises to the stages that are still to come. */
#include "diagnose/faults/stages.h"

#include "base/hash.h"
#include "diagnose/diagnose.h"
#include "diagnose/faults/lookups.h"
#include "diagnose/faults/normalize_forward.h"
#include "diagnose/faults/sums.h"
#include "unit.h"

enum { COLS = 9 };

/* dx, dgamma and dbeta of the first group, after dy is moved by `shift` with alternating signs. */
static void gradients_of(const CaseData *data, double shift, double *e_dy,
                         Estimate found[3 * COLS]) {
    Computation right = computation_of(data);
    Pipeline pipeline;
    Pool pool = {0};
    ck_assert(pipeline_open(&pipeline, &right, &pool));
    Stage *stage = pipeline.stages;
    pipeline_load(&pipeline, 0, &data->inputs.of[X]);
    pipeline_forward(&pipeline, false);
    for (int i = 0; i < COLS; i++)
        pipeline.dy[i] = values_at(&data->inputs.of[DY], i) + (i % 2 ? shift : -shift);
    NORMALIZE.open_sums(stage, BACKWARD, &pool);
    Bounded dx = NORMALIZE.backward(stage, &pipeline.group, (Bounded){pipeline.dy, e_dy});
    NORMALIZE.accumulate(stage, BACKWARD);
    for (int i = 0; i < COLS; i++) {
        found[i] = (Estimate){dx.value[i], dx.error[i]};
        found[COLS + i] = NORMALIZE.output(stage, DGAMMA, i);
        found[2 * COLS + i] = NORMALIZE.output(stage, DBETA, i);
    }
    pool_free(&pool);
}

START_TEST(the_error_that_dy_arrives_with_reaches_every_gradient) {
    const double error = 1e-3;
    double e_dy[COLS];
    Estimate exact[3 * COLS];
    Estimate bounded[3 * COLS];
    Estimate moved[3 * COLS];
    Solved s;
    solve(&s, "layer_norm/f64/1x9", &(Settings){0});
    for (int i = 0; i < COLS; i++)
        e_dy[i] = error;
    gradients_of(&s.data, 0, NULL, exact);
    gradients_of(&s.data, 0, e_dy, bounded);
    gradients_of(&s.data, error, NULL, moved);
    for (int i = 0; i < 3 * COLS; i++) {
        double apart = fabs(moved[i].value - exact[i].value);
        ck_assert(apart > exact[i].error && apart <= bounded[i].error &&
                  bounded[i].error < 20 * error);
    }
    case_data_close(&s.data);
}
END_TEST

/* A stage that no hypothesis knows of, with one sum and one operand. */
START_TEST(a_stage_inherits_the_faults_of_its_sites) {
    const SumSite sum = {"the largest value", FORWARD, 1};
    const StageKind kind = {.sum_sites = &sum, .sum_site_count = 1};
    const StageInfo stage = {"the bias",          &kind,
                             .needs = BETA,       .operands = TENSOR(BETA),
                             .result = NO_TENSOR, .if_skipped = CAUSE_WRONG_AFFINE};
    const struct {
        const FaultKind *kind;
        const char *first;
    } inherited[] = {
        {&DROPPED_TERMS, "the last cols % 2 elements missing from the largest value"},
        {&PADDED_DIVISOR,
         "a group rounded up to a multiple of 2, in the divisor of the largest value"},
        {&OPERAND_INDEX, "beta looked up by sample"},
        {&NARROWED_TENSOR, "a beta that has passed through x's dtype"},
        {&STAGE_SKIPPED, "the formula without the bias"},
        {&STAGES_SWAPPED, "the bias applied after the step that it should come before"}};
    for (int i = 0; i < COUNT_OF(inherited); i++) {
        ck_assert_int_gt(form_count(inherited[i].kind, &stage), 0);
        Text text = inherited[i].kind->describe((Hypothesis){inherited[i].kind, &stage, 0}, 0);
        ck_assert_str_eq(text.text, inherited[i].first);
    }
    ck_assert_int_eq(form_count(&UNBIASED_VARIANCE, &stage), 0);
}
END_TEST

static uint64_t hash_of(const CaseData *data) {
    uint64_t hash = hash_bytes(0, &data->c, sizeof data->c);
    FOR_EACH_TENSOR (tensor, data->tensors)
        if (data->inputs.of[tensor].data)
            hash = hash_bytes(hash, data->inputs.of[tensor].data,
                              values_bytes(&data->inputs.of[tensor]));
    return hash;
}

START_TEST(a_diagnosis_leaves_the_case_as_it_was) {
    Solved s;
    solve_under(&s,
                _i ? "batch_norm/bf16/3x2x5/running/channels-last=x,dx"
                   : "layer_norm/bf16/3x9/residual/dsum",
                NC_ADDS_TO_DX, &(Settings){0});
    uint64_t before = hash_of(&s.data);
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        Comparisons comparisons;
        Evidence evidence = {0};
        values_store(&s.outputs.of[d == FORWARD ? Y : DX], slice_run(1, 1), &(double){1e3});
        ck_assert(judge(&s.data, d, &s.outputs, NULL, &comparisons));
        diagnose(&s.data, d, &s.outputs, &comparisons, &evidence);
        ck_assert(evidence.taken && hash_of(&s.data) == before);
    }
    case_data_close(&s.data);
}
END_TEST

void add_stage_tests(TCase *tests) {
    tcase_add_test(tests, the_error_that_dy_arrives_with_reaches_every_gradient);
    tcase_add_test(tests, a_stage_inherits_the_faults_of_its_sites);
    tcase_add_loop_test(tests, a_diagnosis_leaves_the_case_as_it_was, 0, 2);
}
