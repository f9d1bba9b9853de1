/* The pass rule and the finite differences, on outputs with a fault planted in them. */
#include <pthread.h>

#include "base/random.h"
#include "checks/compare.h"
#include "checks/gradients_vs_reference.h"
#include "checks/gradients_vs_subject.h"
#include "oracle/stages/normalize.h"
#include "unit.h"

static double score(double got, double want, double budget, Dtype dtype) {
    double share = 0;
    score_elements(&got, &want, &budget, 1, &DTYPES[dtype], false, &share);
    return share;
}

START_TEST(an_element_passes_if_a_number_in_its_budget_rounds_to_it) {
    ck_assert_double_eq(score(1.5, 1.5 + 0x1p-8, 1e-9, BF16), 0);
    ck_assert_double_eq(score(1.5, 1.5 + 0x1p-7, 0x1p-7, BF16), 0.5);
    ck_assert_double_eq(score(1, 1 - 0x1p-8, 0x1p-10, BF16), 2); /* finer below a power of two */
    ck_assert_double_eq(score(INFINITY, 65520, 1e-9, F16), 0);
    ck_assert_double_gt(score(INFINITY, 65519, 0.5, F16), 1);
    ck_assert_double_gt(score(65504, 70000, 1, F16), 1);
    ck_assert_double_gt(score(-INFINITY, 70000, 1, F16), 1);
    ck_assert_double_gt(score(NAN, 0, 1e30, F32), 1);
}
END_TEST

/* Most elements are passed without being scored, which must hide nothing. */
START_TEST(a_comparison_agrees_with_the_scores) {
    const DtypeInfo *format = &DTYPES[_i];
    const double edges[] = {0, format->least, 1, -1, 1.5, 65504, format->highest, INFINITY, NAN};
    const double budgets[] = {0, 0.25, 0.5, 1, 3, INFINITY};
    Random random = random_start(1, (uint64_t)_i);
    for (int time = 0; time < 20000; time++) {
        double got = edges[random_below(&random, COUNT_OF(edges))];
        double stored = 0;
        format->store(&got, &stored, 1);
        format->load(&stored, &got, 1);
        double near = isfinite(got) ? got : copysign(MIN(format->highest, 1e308), got);
        double unit = half_ulp(near, format);
        double want = near + unit * ((double)random_below(&random, 33) - 16) / 4;
        double budget = unit * budgets[random_below(&random, COUNT_OF(budgets))];
        bool exact = time % 2;
        double share = 0;
        score_elements(&got, &want, &budget, 1, format, exact, &share);
        double before = (double)random_below(&random, 5) / 2;
        Comparison found = {.score = before};
        compare(&found, &(Values){&stored, (Dtype)_i, 1},
                &(Expected){Y, slice_run(0, 1), &want, &budget}, (PassRule){.exact = exact});
        ck_assert(found.score == MAX(before, share) && found.wrong == (share > 1) &&
                  found.unbounded == !isfinite(budget));
    }
}
END_TEST

static Outcome judged(Solved *s, TensorId tensor) {
    Comparisons found;
    ck_assert(judge(&s->data, TENSOR(tensor) & GRADIENTS ? BACKWARD : FORWARD, &s->outputs, NULL,
                    &found));
    return comparison_outcome(&found.of[tensor]);
}

static void scale_element(const Values *values, int64_t index, double by) {
    double value = values_at(values, index) * by;
    values_store(values, slice_run(index, 1), &value);
}

static const char *const CALLS[] = {
    "layer_norm/f64/37x1031/residual/dsum/fill=varied", "rms_norm/f64/3x5/fill=tiny",
    "group_norm/f64/3x6x11/groups=2/fill=large", "instance_norm/f64/3x4x9/running",
    "batch_norm/f64/7x3x600/running/fill=varied"};

START_TEST(one_wrong_element_fails_any_output) {
    Solved s;
    solve(&s, CALLS[_i], &(Settings){0});
    const Case *c = &s.data.c;
    FOR_EACH_TENSOR (tensor,
                     case_access(c, 0, FORWARD).writes | case_access(c, 0, BACKWARD).writes) {
        const Values *output = &s.outputs.of[tensor];
        ck_assert_int_eq(judged(&s, tensor), OUTCOME_PASS);
        scale_element(output, output->count - 1, 1 + 1e-6);
        ck_assert_msg(judged(&s, tensor) == OUTCOME_FAIL, "%s passed", TENSOR_NAMES[tensor]);
    }
    case_data_close(&s.data);
}
END_TEST

START_TEST(a_budget_that_admits_zeros_is_inconclusive) {
    Solved s;
    solve(&s, "layer_norm/f32/2x8", &(Settings){.flags.slack = 1e9});
    ck_assert_int_eq(judged(&s, Y), OUTCOME_INCONCLUSIVE);
    case_data_close(&s.data);
}
END_TEST

static Outcome differenced(Solved *s, TensorId tensor) {
    Differences found;

    ck_assert(
        finite_differences(&(Gradients){&s->data, &s->outputs, &s->budgets.budget, NULL}, &found));
    return comparison_outcome(&found.gradients.of[tensor]);
}

START_TEST(differences_catch_each_wrong_gradient) {
    Solved s;
    solve(&s, CALLS[_i], &(Settings){0});
    FOR_EACH_TENSOR (tensor, s.data.tensors & GRADIENTS) {
        ck_assert_int_eq(differenced(&s, tensor), OUTCOME_PASS);
        scale_element(&s.outputs.of[tensor], s.outputs.of[tensor].count - 1, 1.001);
        ck_assert_msg(differenced(&s, tensor) == OUTCOME_FAIL, "%s passed", TENSOR_NAMES[tensor]);
    }
    case_data_close(&s.data);
}
END_TEST

START_TEST(full_differences_reach_every_element) {
    Solved s;
    solve(&s, "layer_norm/f64/40x70", &(Settings){.fd_full = true});
    for (int64_t i = 71; i < 2800; i += 271) {
        ck_assert_int_eq(differenced(&s, DX), OUTCOME_PASS);
        scale_element(&s.outputs.of[DX], i, 1.001);
        ck_assert_int_eq(differenced(&s, DX), OUTCOME_FAIL);
        scale_element(&s.outputs.of[DX], i, 1 / 1.001);
    }
    case_data_close(&s.data);
}
END_TEST

START_TEST(full_differences_in_parts_name_the_wrong_element) {
    enum { ROWS = 7, COLS = 400 };
    Solved s;
    Differences found;
    solve(&s, "layer_norm/f64/7x400", &(Settings){.fd_full = true, .threads = 2});
    ck_assert_int_gt(part_count_for(&s.data, ROWS * COLS * COLS), 2);
    int64_t wrong = (int64_t)_i * 3 * COLS + 123;
    scale_element(&s.outputs.of[DX], wrong, 1.001);
    ck_assert(
        finite_differences(&(Gradients){&s.data, &s.outputs, &s.budgets.budget, NULL}, &found));
    ck_assert_int_eq(found.gradients.of[DX].count, (int64_t)ROWS * COLS);
    ck_assert_int_eq(found.gradients.of[DX].wrong, 1);
    ck_assert_int_eq(found.gradients.of[DX].index, wrong);
    case_data_close(&s.data);
}
END_TEST

/* A right forward that gives out after so many calls. */
typedef struct {
    const CaseData *data;
    pthread_t thread;
    int calls_left;
} Forward;

static bool run_forward(void *context, const Tensors *inputs, const Values *y) {
    Forward *f = context;
    ck_assert(pthread_equal(pthread_self(), f->thread));
    Computation moved = computation_of(f->data);
    Kept kept = {.value.of[Y] = *y};
    moved.inputs = *inputs;
    ck_assert_int_eq(oracle_walk(&moved, FORWARD, keep_expected, &kept), WALK_DONE);
    return --f->calls_left >= 0;
}

static bool consistent(Solved *s, int calls, Differences *found) {
    Forward f = {&s->data, .thread = pthread_self(), .calls_left = calls};

    bool done = consistency(&(Gradients){&s->data, &s->outputs, &s->budgets.budget, NULL},
                            (OwnForward){run_forward, &f}, found);
    ck_assert_int_eq(f.calls_left, done ? 0 : -1);
    return done;
}

START_TEST(full_consistency_names_the_wrong_element_on_any_threads) {
    enum { ROWS = 3, COLS = 201, CALLS = 2 * COLS + 4 };
    Solved s;
    Differences found;
    solve(&s, "layer_norm/f64/3x201", &(Settings){.fd_full = true, .threads = _i});
    for (int64_t wrong = 0; wrong < (int64_t)ROWS * COLS; wrong += 301) {
        scale_element(&s.outputs.of[DX], wrong, 2);
        ck_assert(consistent(&s, CALLS, &found));
        ck_assert_int_eq(found.gradients.of[DX].count, (int64_t)ROWS * COLS);
        ck_assert_int_eq(found.gradients.of[DX].wrong, 1);
        ck_assert_int_eq(found.gradients.of[DX].index, wrong);
        scale_element(&s.outputs.of[DX], wrong, 0.5);
    }
    for (int calls = 0; calls < CALLS; calls += 135)
        ck_assert(!consistent(&s, calls, &found));
    case_data_close(&s.data);
}
END_TEST

void add_judge_tests(TCase *tests) {
    tcase_add_test(tests, an_element_passes_if_a_number_in_its_budget_rounds_to_it);
    tcase_add_loop_test(tests, a_comparison_agrees_with_the_scores, 0, DTYPE_COUNT);
    tcase_add_loop_test(tests, one_wrong_element_fails_any_output, 0, COUNT_OF(CALLS));
    tcase_add_test(tests, a_budget_that_admits_zeros_is_inconclusive);
    tcase_add_loop_test(tests, differences_catch_each_wrong_gradient, 0, COUNT_OF(CALLS));
    tcase_add_test(tests, full_differences_reach_every_element);
    tcase_add_loop_test(tests, full_differences_in_parts_name_the_wrong_element, 0, 3);
    tcase_add_loop_test(tests, full_consistency_names_the_wrong_element_on_any_threads, 1, 3);
}
