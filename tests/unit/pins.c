/* What users' baselines rest on: the cases that are planned, and the values and budgets that they
 * are judged by. The hashes are those of the first release, and must never be changed. */
#include <inttypes.h>

#include "base/hash.h"
#include "model/case_id.h"
#include "oracle/generate_inputs.h"
#include "plan/plan.h"
#include "plan/suite.h"
#include "unit.h"

#define FIRST_OPS (NC_LAYER_NORM | NC_RMS_NORM | NC_GROUP_NORM | NC_INSTANCE_NORM | NC_BATCH_NORM)
#define FIRST_DTYPES (NC_F64 | NC_F32 | NC_F16 | NC_BF16)
#define FIRST_CALLS (NC_BIT(14) - 1)
#define BOTH_WAYS .has = {true, true}

static const struct {
    Subject subject;
    const char *suite, *shape;
    uint64_t hash;
} PLANS[] = {
    {{"all", NC_HOST, FIRST_OPS, FIRST_DTYPES, FIRST_CALLS, BOTH_WAYS},
     "quick",
     NULL,
     0x76278b411cbf633e},
    {{"all", NC_CUDA, FIRST_OPS, FIRST_DTYPES, FIRST_CALLS, BOTH_WAYS},
     "quick",
     NULL,
     0x9578dad12928ab2c},
    {{"all", NC_CUDA, FIRST_OPS, FIRST_DTYPES, FIRST_CALLS, BOTH_WAYS},
     "huge",
     NULL,
     0x7cd00f0b83138fbc},
    {{"all", NC_CUDA, FIRST_OPS, FIRST_DTYPES, FIRST_CALLS, BOTH_WAYS},
     "models",
     NULL,
     0xb621d23f30c80abd},
    {{"all", NC_HOST, FIRST_OPS, FIRST_DTYPES, FIRST_CALLS, BOTH_WAYS},
     "regressions",
     NULL,
     0x39d9108efef5145d},
    {{"all", NC_HOST, FIRST_OPS, FIRST_DTYPES, FIRST_CALLS, BOTH_WAYS},
     "quick",
     "2..3,4,7..9",
     0x933c1562adf01e1e},
    {{"plain", NC_HOST, NC_LAYER_NORM, NC_F32, BOTH_WAYS}, "quick", NULL, 0x8e446978d89e9027},
    {{"plain", NC_CUDA, NC_RMS_NORM, NC_BF16 | NC_F16, BOTH_WAYS},
     "full",
     NULL,
     0x76b1e6bcfc2a9905},
    {{"serving", NC_CUDA, NC_RMS_NORM, NC_F16 | NC_BF16, NC_STRIDED | NC_STREAMS,
      NC_RESIDUAL | NC_IN_PLACE | NC_INFERENCE, NC_NARROW_INTERMEDIATES, .eps = 1e-6,
      .cols_multiple = 8, .max_cols = 8192, .has = {true, false}},
     "quick",
     NULL,
     0xf5626d051ffd7ce9},
    {{"backward", NC_HOST, NC_LAYER_NORM | NC_RMS_NORM, NC_F32, FIRST_CALLS, NC_UNALIGNED,
      NC_ADDS_TO_DX | NC_NO_BETA, .has = {false, true}},
     "quick",
     NULL,
     0x71f29fa828b21c48},
    {{"images", NC_CUDA, NC_GROUP_NORM | NC_BATCH_NORM, NC_F16, NC_INFERENCE | NC_OPTIONAL_AFFINE,
      NC_CHANNELS_LAST, NC_F32_PARAMS | NC_NO_SAVED_STATS, BOTH_WAYS},
     "quick",
     NULL,
     0x24644b789fbd3cb5},
    {{"compiled", NC_CUDA, NC_LAYER_NORM, NC_F32 | NC_BF16, NC_MIXED_LAYOUTS | NC_OPTIONAL_GRADS,
      .conventions = NC_COMPILES_PER_SHAPE | NC_NO_AFFINE, BOTH_WAYS},
     "quick",
     NULL,
     0xbd8d79a33ff8c625},
    {{"always", NC_HOST, NC_RMS_NORM | NC_INSTANCE_NORM, NC_F64, NC_EMPTY,
      NC_STRIDED | NC_RMS_BETA | NC_RUNNING_STATS | NC_IN_PLACE_GRAD | NC_OPTIONAL_AFFINE,
      BOTH_WAYS},
     "quick",
     NULL,
     0xd728693b7a42295},
};

START_TEST(a_declaration_keeps_its_cases) {
    Pool pool = {0};
    Request flags = {0};
    Suite suite;
    Plan plan;
    Error error;
    ck_assert(!PLANS[_i].shape || request_read(&flags, "shape", PLANS[_i].shape, &pool, &error));
    ck_assert(suite_load(PLANS[_i].suite, &suite, &pool, &error));
    ck_assert(suite_apply(&suite, &flags, &error));
    ck_assert(plan_make(&PLANS[_i].subject, suite.entries, (uint64_t)_i + 1, FIRST_EDITION, &plan,
                        &error));
    ck_assert_int_gt(plan.count, 0);
    uint64_t hash = 0;
    for (int64_t i = 0; i < plan.count; i++)
        hash = hash_mix(hash, case_hash(&plan.cases[i]));
    ck_assert_msg(hash == PLANS[_i].hash, "plan %d hashes to %#" PRIx64, _i, hash);
    plan_free(&plan);
    pool_free(&pool);
}
END_TEST

static const struct {
    const char *id;
    uint64_t conventions, hash;
} REFERENCES[] = {
    {"layer_norm/f32/3x5x701", 0, 0x1e953e405deb70f5},
    {"layer_norm/f32/3x300/residual/dsum", NC_ADDS_TO_DX | NC_ADDS_TO_DPARAMS, 0x632abe8f9afd4e92},
    {"layer_norm/f32/4x2x2x4/axis=1/no-beta", NC_NARROW_INTERMEDIATES | NC_F32_PARAMS,
     0x809f89c229e97a06},
    {"layer_norm/f32/900x33/tile=7/eps=1e-12", NC_ONE_PASS_VARIANCE, 0x84f8c69f5ef93eb1},
    {"layer_norm/f32/0x8", NC_ADDS_TO_DPARAMS, 0x1dc2dfd74e942e3a},
    {"rms_norm/f32/2x4099/beta/residual", NC_ZERO_CENTERED_GAMMA, 0x16e506d245b9f03b},
    {"rms_norm/f32/5x1/no-gamma/inference", 0, 0xe6937ad45ba39ee0},
    {"group_norm/f32/2x6x5x7/groups=3/eps=0.1", NC_NO_SAVED_STATS, 0xa4a5992e93afbd8f},
    {"group_norm/f32/3x600/groups=2", 0, 0xf2e6a189c76cd939},
    {"instance_norm/f32/11x2x9/running/momentum=0.75/tile=3", 0, 0x4052d060af33aa6e},
    {"instance_norm/f32/3x2x9/running/inference", 0, 0x7c692ab265609a21},
    {"batch_norm/f32/50x3x4/running/tile=7", NC_NARROW_INTERMEDIATES, 0xd9499fbcab5f424e},
    {"batch_norm/f32/300x3/inference", 0, 0x81d43c1550705666},
};

static uint64_t hash_values(uint64_t hash, const Values *values) {
    for (int64_t i = 0; i < values->count; i++) {
        double value = values_at(values, i);
        hash = hash_mix(hash, isnan(value) ? 1 : bits_of(value)); /* NaNs differ by processor */
    }
    return hash;
}

static uint64_t hash_expectations(uint64_t hash, const Case *c, uint64_t conventions) {
    CaseData p;
    Kept kept = {0};
    ck_assert(case_data_open(&p, c, conventions, &(Settings){0}));
    generate_inputs(&p);
    Computation right = computation_of(&p);
    FOR_EACH_TENSOR (tensor, p.tensors) {
        int64_t count = tensor_elements(&p.block, tensor);
        kept.value.of[tensor] = (Values){pool_zeros(&p.pool, count, sizeof(double)), F64, count};
        kept.budget.of[tensor] = (Values){pool_zeros(&p.pool, count, sizeof(double)), F64, count};
    }
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        TensorSet outputs = case_access(c, conventions, d).writes;
        ck_assert(!outputs || oracle_walk(&right, d, keep_expected, &kept) == WALK_DONE);
        FOR_EACH_TENSOR (tensor, outputs)
            hash = hash_values(hash_values(hash, &kept.value.of[tensor]), &kept.budget.of[tensor]);
    }
    case_data_close(&p);
    return hash;
}

START_TEST(a_case_keeps_its_values_and_budgets) {
    uint64_t hash = 0;
    Case c = case_named(REFERENCES[_i].id);
    for (c.dtype = F64; c.dtype <= BF16; c.dtype++)
        for (c.fill = FILL_NORMAL; c.fill <= FILL_SEESAW; c.fill++)
            hash = hash_expectations(hash, &c, REFERENCES[_i].conventions);
    ck_assert_msg(hash == REFERENCES[_i].hash, "reference %d hashes to %#" PRIx64, _i, hash);
}
END_TEST

/* `merge` refuses reports whose hashes differ. */
START_TEST(tolerances_keep_their_hash) {
    static const char FILE_TEXT[] =
        "shapes: [4, 8]\ntolerances: [{slack: 2}, {ops: rms_norm, tensors: [y, dx], atol: 1}]";
    Pool pool = {0};
    Suite suite;
    Error error;
    ck_assert(suite_parse(FILE_TEXT, strlen(FILE_TEXT), &suite, &pool, &error));
    Settings settings = {.overrides = suite.overrides, .override_count = 2, .repeat = 3};
    uint64_t hash = settings_hash(&settings);
    ck_assert_msg(hash == 0x19cc3db4222b7c02, "they hash to %#" PRIx64, hash);
    pool_free(&pool);
}
END_TEST

void add_pin_tests(TCase *tests) {
    tcase_add_loop_test(tests, a_declaration_keeps_its_cases, 0, COUNT_OF(PLANS));
    tcase_add_loop_test(tests, a_case_keeps_its_values_and_budgets, 0, COUNT_OF(REFERENCES));
    tcase_add_test(tests, tolerances_keep_their_hash);
}
