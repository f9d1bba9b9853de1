/* Case ids, and the tensors that they stand for. */
#include "model/case_id.h"
#include "model/strided_copy.h"
#include "plan/plan.h"
#include "unit.h"

START_TEST(an_id_has_one_spelling) {
    static const char *const PAIRS[][2] = {
        {"layer_norm/bf16/4x2x2x4/axis=1/fill=offset/seed=7", NULL},
        {"group_norm/f16/2x6x5/groups=3/eps=1e-6/no-dx/channels-last=x,dy/fill=tiny/seed=1", NULL},
        {"rms_norm/f64/3x8/beta/residual/dsum/pad=x:2,dy:4/unaligned=gamma/fill=tail/seed=0", NULL},
        {"batch_norm/f32/9x2/momentum=0.75/running/guard-start/tile=3/fill=vast/seed=1", NULL},
        {"l2_norm/bf16/3x8/residual/f32-residual/dresidual/quant-rows/dtypes=y:e4m3/fill=tail/"
         "seed=0",
         NULL},
        {"layer_norm/f32/4x8/fill=normal/seed=1",
         "LayerNorm/torch.float32/4,8/axis=-1/eps=0.00001"},
        {"rms_norm/f16/2x3x4/axis=1/fill=large/seed=3",
         "rms-norm/half/2x3x4/seed=3/fill=large/axis=-2"}};
    for (int i = 0; i < COUNT_OF(PAIRS); i++) {
        Case c = case_named(PAIRS[i][PAIRS[i][1] != NULL]);
        CaseId id = case_id(&c);
        ck_assert_str_eq(id.text, PAIRS[i][0]);
    }
}
END_TEST

START_TEST(every_planned_case_survives_its_id) {
    Plan plan;
    Error why;
    Subject subject = TAKES_ALL;
    ck_assert(plan_make(&subject, &(Request){0}, 11, NEWEST_EDITION, &plan, &why));
    ck_assert_int_ge(plan.count, 1000);
    for (const Case *c = plan.cases; c < plan.cases + plan.count; c++) {
        CaseId id = case_id(c);
        Case back = case_named(id.text);
        ck_assert_msg(case_call_hash(&back) == case_call_hash(c) && back.eps == c->eps &&
                          back.fill == c->fill && back.seed == c->seed,
                      "%s", id.text);
        ck_assert_uint_eq(strspn(id.text, "abcdefghijklmnopqrstuvwxyz0123456789_-=/.,:"),
                          strlen(id.text));
    }
    plan_free(&plan);
}
END_TEST

START_TEST(a_bad_id_is_refused_with_its_reason) {
    static const char *const PAIRS[][2] = {{"layer_norm/f32", "starts with op, dtype and shape"},
                                           {"layer_norm/f32/4x8/seed=1/seed=2", "given twice"},
                                           {"layer_norm/f32/4x8/groups=2", "no meaning"},
                                           {"layer_norm/f32/4x8/eps=nan", "give a number"},
                                           {"rms_norm/f32/4x8/residual/f32-residual", "no meaning"},
                                           {"rms_norm/f32/4x8/dtypes=x:int8", "no meaning"},
                                           {"rms_norm/int8/4x8", "unknown dtype"},
                                           {"rms_norm/f32/4x8..9", "is a sweep"},
                                           {"layer_norm/f32/4x0", "nothing to normalize"},
                                           {"layer_norm/f32/4x8/pad=x:1048577", "1 to 1048576"},
                                           {"layer_norm/f32/400x8/pad=x:1048576", "use fewer rows"},
                                           {"layer_norm/f32/99999999999x99999999999", "2^40"},
                                           {"group_norm/f32/2x12x3/groups=5", "try 4 or 6"}};
    for (int i = 0; i < COUNT_OF(PAIRS); i++) {
        Case c;
        Error error;
        ck_assert(!case_parse(PAIRS[i][0], &c, &error));
        ck_assert_msg(strstr(error.text, PAIRS[i][1]), "%s", error.text);
    }
}
END_TEST

START_TEST(tensors_have_the_shapes_and_strides_of_the_header) {
    Case c = case_named("group_norm/bf16/2x6x4x5/groups=3/channels-last=x");
    nc_tensor x = tensor_layout(&c, 0, X);
    nc_tensor mean = tensor_layout(&c, 0, MEAN);
    nc_tensor gamma = tensor_layout(&c, NC_F32_PARAMS, GAMMA);
    ck_assert_mem_eq(x.strides, ((int64_t[]){120, 1, 30, 6}), 32);
    ck_assert_mem_eq(mean.shape, ((int64_t[]){2, 3, 1, 1}), 32);
    ck_assert_mem_eq(gamma.shape, ((int64_t[]){1, 6, 1, 1}), 32);
    ck_assert(x.dtype == NC_BF16 && mean.dtype == NC_F32 && gamma.dtype == NC_F32);

    c = case_named("layer_norm/f32/2x3x2x4/axis=2/pad=y:4");
    nc_tensor y = tensor_layout(&c, 0, Y);
    ck_assert_mem_eq(y.strides, ((int64_t[]){36, 12, 4, 1}), 32);
    ck_assert_int_eq(layout_span(&y), 68);
    ck_assert_int_eq(strided_index(&y, 13), 9);
    ck_assert_int_eq(strided_index(&y, 9), -1);
}
END_TEST

void add_case_tests(TCase *tests) {
    tcase_add_test(tests, an_id_has_one_spelling);
    tcase_add_test(tests, every_planned_case_survives_its_id);
    tcase_add_test(tests, a_bad_id_is_refused_with_its_reason);
    tcase_add_test(tests, tensors_have_the_shapes_and_strides_of_the_header);
}
