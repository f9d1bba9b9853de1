/* What the suites promise to cover, judged from the cases alone. */
#include "plan/plan.h"

#include "model/case_id.h"
#include "unit.h"

static Plan planned(const Subject *subject, Request request, uint64_t seed) {
    Plan plan;
    Error why;
    ck_assert(plan_make(subject, &request, seed, NEWEST_EDITION, &plan, &why));
    for (int64_t i = 0; i < plan.count; i++)
        ck_assert_msg(subject_admits(subject, &plan.cases[i], &why), "%s", why.text);
    return plan;
}

static int band_of(int64_t size) {
    return 63 - __builtin_clzll((uint64_t)size);
}

START_TEST(quick_has_both_sides_of_every_power_of_two) {
    Subject subject = {"plain", NC_HOST, NC_LAYER_NORM, NC_F32, .has = {true, true}};
    Plan plan = planned(&subject, (Request){0}, _i);
    unsigned below = 0;
    unsigned at = 0;
    unsigned above = 0;
    unsigned rows = 0;
    for (int64_t i = 0; i < plan.count; i++) {
        View v = case_view(&plan.cases[i]);
        below |= __builtin_popcountll(v.D + 1) == 1 ? (unsigned)v.D + 1 : 0;
        at |= __builtin_popcountll(v.D) == 1 ? (unsigned)v.D : 0;
        above |= __builtin_popcountll(v.D - 1) == 1 ? (unsigned)v.D - 1 : 0;
        rows |= 1U << band_of(v.N);
        ck_assert(i == 0 || v.elements >= case_elements(&plan.cases[i - 1]));
    }
    ck_assert_uint_eq(below & at & above, 2 * 65536 - 2);
    ck_assert_uint_eq(rows % (2 * 65536), 2 * 65536 - 1);
    plan_free(&plan);
}
END_TEST

START_TEST(quick_has_each_option_with_each_dtype_fill_and_width) {
    Subject subject = TAKES_ALL;
    Plan plan = planned(&subject, (Request){0}, _i);
    uint64_t with[X_DTYPE_COUNT + FILL_COUNT + 17] = {0};
    for (const Case *c = plan.cases; c < plan.cases + plan.count; c++) {
        with[c->dtype] |= case_needs(c);
        with[X_DTYPE_COUNT + c->fill] |= case_needs(c);
        with[X_DTYPE_COUNT + FILL_COUNT + MIN(band_of(MAX(case_view(c).group_size, 1)), 16)] |=
            case_needs(c);
    }
    with[X_DTYPE_COUNT + FILL_SEESAW] = subject.accepts; /* these are not among the pairs */
    with[X_DTYPE_COUNT + FILL_RANGE] = subject.accepts;
    with[F64] |= NC_F32_RESIDUAL; /* it has a meaning only beside 16 bits */
    with[F32] |= NC_F32_RESIDUAL;
    for (int i = 0; i < COUNT_OF(with); i++)
        ck_assert_uint_eq(subject.accepts & ~with[i] & ~(NC_STREAMS | NC_EMPTY), 0);
    plan_free(&plan);
}
END_TEST

START_TEST(quick_has_each_fusion_and_dtype_of_y) {
    Subject subject = TAKES_ALL;
    subject.accepts |= FUSION_FLAGS;
    subject.choices.y_dtypes = X_DTYPES | QUANTIZED_DTYPES;
    Plan plan = planned(&subject, (Request){0}, _i);
    uint64_t flags = 0;
    uint32_t y_dtypes = 0;
    for (const Case *c = plan.cases; c < plan.cases + plan.count; c++) {
        flags |= case_needs(c);
        y_dtypes |= 1U << tensor_dtype(c, 0, Y);
        Case again = case_named(case_id(c).text);
        ck_assert_uint_eq(case_hash(&again), case_hash(c));
    }
    ck_assert_uint_eq(FUSION_FLAGS & ~flags, 0);
    ck_assert_uint_eq(y_dtypes, subject.choices.y_dtypes);
    plan_free(&plan);
}
END_TEST

START_TEST(quick_has_a_long_seesaw_sum_in_every_op) {
    Subject subject = TAKES_ALL;
    Plan plan = planned(&subject, (Request){.count = 200}, 1);
    unsigned ops = 0;
    for (const Case *c = plan.cases; c < plan.cases + plan.count; c++)
        if (c->fill == FILL_SEESAW && case_elements(c) / case_view(c).parameters > 65536)
            ops |= 1U << c->op;
    ck_assert_uint_eq(ops, subject.ops);
    ck_assert_int_eq(plan.count, 200);
    plan_free(&plan);
}
END_TEST

START_TEST(a_subject_of_few_widths_gets_a_whole_suite) {
    Subject subject = {"narrow",
                       NC_HOST,
                       NC_RMS_NORM,
                       NC_BF16,
                       .always = NC_RESIDUAL,
                       .eps = 1e-6,
                       .cols_multiple = 768,
                       .max_cols = 1536,
                       .has = {true, false}};
    Plan plan = planned(&subject, (Request){0}, 1);
    ck_assert_int_ge(plan.count, 2000);
    for (const Case *c = plan.cases; c < plan.cases + plan.count; c++) {
        ck_assert(case_view(c).D == 768 || case_view(c).D == 1536);
        ck_assert(c->eps == 1e-6 && case_has(c, OPT_RESIDUAL));
    }
    plan_free(&plan);
}
END_TEST

START_TEST(huge_passes_both_limits_in_every_op) {
    Subject subject = TAKES_ALL;
    Plan plan = planned(&subject, (Request){.draw = DRAW_HUGE}, 1);
    unsigned past[2] = {0};
    for (const Case *c = plan.cases; c < plan.cases + plan.count; c++) {
        ck_assert(case_elements(c) > INT64_C(1) << 31 && c->tile % 2 == 1);
        past[case_elements(c) > INT64_C(1) << 32] |= 1U << c->op;
    }
    ck_assert_uint_eq(past[0] & past[1], subject.ops);
    plan_free(&plan);
}
END_TEST

START_TEST(the_first_edition_draws_a_subject_as_if_it_declared_nothing_later) {
    Subject now = TAKES_ALL;
    Subject then = now;
    then.ops &= ops_of_edition(FIRST_EDITION);
    then.accepts &= flags_of_edition(FIRST_EDITION);
    Plan plans[3];
    Error why;
    ck_assert(plan_make(&then, &(Request){0}, 1, FIRST_EDITION, &plans[0], &why));
    ck_assert(plan_make(&now, &(Request){0}, 1, FIRST_EDITION, &plans[1], &why));
    ck_assert(plan_make(&now, &(Request){0}, 1, NEWEST_EDITION, &plans[2], &why));
    ck_assert_uint_eq(plan_hash(&plans[0]), plan_hash(&plans[1]));
    ck_assert_uint_ne(plan_hash(&plans[0]), plan_hash(&plans[2]));
    for (int i = 0; i < COUNT_OF(plans); i++)
        plan_free(&plans[i]);
}
END_TEST

START_TEST(an_f32_residual_is_always_there_where_it_has_a_meaning) {
    Subject subject = {"stream",
                       NC_HOST,
                       NC_RMS_NORM,
                       NC_F32 | NC_BF16,
                       _i ? NC_RESIDUAL : 0,
                       NC_F32_RESIDUAL,
                       .has = {true, true}};
    Plan plan = planned(&subject, (Request){.count = 300}, 1);
    int64_t with_residual[X_DTYPE_COUNT] = {0};
    for (const Case *c = plan.cases; c < plan.cases + plan.count; c++) {
        with_residual[c->dtype] += case_has(c, OPT_RESIDUAL);
        ck_assert(!case_has(c, OPT_RESIDUAL) || tensor_dtype(c, 0, SUM) == F32);
    }
    ck_assert(with_residual[F32] && with_residual[BF16]);
    ck_assert((with_residual[F32] + with_residual[BF16] < plan.count) == _i);
    plan_free(&plan);
}
END_TEST

void add_plan_tests(TCase *tests) {
    tcase_add_test(tests, the_first_edition_draws_a_subject_as_if_it_declared_nothing_later);
    tcase_add_loop_test(tests, an_f32_residual_is_always_there_where_it_has_a_meaning, 0, 2);
    tcase_add_loop_test(tests, quick_has_both_sides_of_every_power_of_two, 1, 4);
    tcase_add_loop_test(tests, quick_has_each_option_with_each_dtype_fill_and_width, 1, 3);
    tcase_add_loop_test(tests, quick_has_each_fusion_and_dtype_of_y, 1, 3);
    tcase_add_test(tests, quick_has_a_long_seesaw_sum_in_every_op);
    tcase_add_test(tests, a_subject_of_few_widths_gets_a_whole_suite);
    tcase_add_test(tests, huge_passes_both_limits_in_every_op);
}
