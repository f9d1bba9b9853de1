/* A case id stands for the same input bits on every machine and in every release. */
#include <inttypes.h>

#include "base/hash.h"
#include "base/portable_math.h"
#include "base/random.h"
#include "model/patterns.h"
#include "oracle/generate_inputs.h"
#include "unit.h"

START_TEST(pcg_gives_its_known_answers) {
    Random random = random_start(42, 54);
    Random ahead = random;
    uint32_t draws[3];
    random_draw(&random, draws, 3);
    ck_assert_uint_eq(draws[0], 0xa15c02b7);
    ck_assert_uint_eq(draws[1], 0x7b47f409);
    ck_assert_uint_eq(draws[2], 0xba1d3330);
    random_skip(&ahead, 1000000);
    random_draw(&ahead, draws, 1);
    ck_assert_uint_eq(draws[0], 0x11918599);
}
END_TEST

START_TEST(a_run_of_draws_is_the_same_as_single_ones) {
    enum { MOST = 300 };
    Random in_runs = random_start(42, 54);
    Random singly = in_runs;
    for (int count = 0; count <= MOST; count += 7) {
        uint32_t run[MOST];
        random_draw(&in_runs, run, count);
        for (int i = 0; i < count; i++) {
            uint32_t one = 0;
            random_draw(&singly, &one, 1);
            ck_assert_uint_eq(run[i], one);
        }
    }
}
END_TEST

START_TEST(normals_have_the_standard_quantiles) {
    enum { STEPS = 4096 };
    for (uint32_t step = 0; step < STEPS; step++) {
        uint32_t draw = step << 20 | 1U << 19 | step % 2;
        double z = 0;
        normals_from(&draw, &z, 1);
        ck_assert_double_eq_tol(erfc(fabs(z) / sqrt(2)), (step + 0.5) / STEPS, 5e-4);
        ck_assert(fabs(z) < 1e-3 || (z < 0) == (step % 2 == 1));
    }
}
END_TEST

static uint64_t hash_inputs(uint64_t hash, Case c, uint64_t conventions) {
    CaseData p;
    ck_assert(case_data_open(&p, &c, conventions, &(Settings){0}));
    generate_inputs(&p);
    FOR_EACH_TENSOR (tensor, ALL_TENSORS & ~(TENSOR(Y) | TENSOR(SUM) | SAVED_STATISTICS))
        if (p.inputs.of[tensor].data)
            hash = hash_bytes(hash, p.inputs.of[tensor].data, values_bytes(&p.inputs.of[tensor]));
    case_data_close(&p);
    return hash;
}

START_TEST(each_fill_has_its_golden_hash) {
    static const uint64_t GOLDEN[FILL_COUNT] = {
        0x5f142d97e11ab00f, 0x2bf603ba5eeb4ef4, 0xcad9e1bd7632e1f0, 0x1df38a5d8d3ea7db,
        0x7f8cf513e7da050a, 0x91146be9b2e869b3, 0xa51a104b97bb1fc6, 0x4a59074323c8a02b,
        0x52224cb8e48bdfb4, 0x36f13c73c91fc391, 0xd1cd515deeb9043a, 0xb61c2d32262d9759};
    static const char *const IDS[] = {
        "layer_norm/f32/3x5x701/residual/dsum/seed=7", "rms_norm/f32/4x2x2x4/axis=1/eps=1e-6",
        "group_norm/f32/2x6x5x7/groups=3", "instance_norm/f32/3x2x9/running",
        "batch_norm/f32/5x3x4/inference/running"};
    uint64_t hash = 0;
    for (int i = 0; i < COUNT_OF(IDS); i++)
        for (Dtype dtype = 0; dtype < X_DTYPE_COUNT; dtype++) {
            Case c = case_named(IDS[i]);
            c.dtype = dtype;
            c.fill = _i;
            hash = hash_inputs(hash, c, i % 2 ? NC_ADDS_TO_DX | NC_ADDS_TO_DPARAMS : 0);
        }
    ck_assert_msg(hash == GOLDEN[_i], "%s hashes to %#" PRIx64, FILL_NAMES[_i], hash);
}
END_TEST

START_TEST(the_patterns_have_their_golden_hash) {
    static const char *const IDS[] = {"layer_norm/f32/3x5x71/residual/dsum/seed=7",
                                      "group_norm/f16/2x6x5x7/groups=3",
                                      "batch_norm/bf16/5x3x4/running"};
    uint64_t hash = 0;
    for (int i = 0; i < COUNT_OF(IDS); i++)
        for (Pattern pattern = PATTERN_ZERO; pattern <= PATTERN_NUDGED; pattern++)
            FOR_EACH_TENSOR (tensor, FIRST_EDITION_TENSORS & ~FORWARD_OUTPUTS) {
                Case c = case_named(IDS[i]);
                c.pattern[tensor] = (uint8_t)pattern;
                hash = hash_inputs(hash, c, NC_ADDS_TO_DX);
            }
    ck_assert_msg(hash == 0xa1ddf5e90a5b3d70, "the patterns hash to %#" PRIx64, hash);
}
END_TEST

START_TEST(data_follows_the_seed_and_not_the_layout) {
    uint64_t plain = hash_inputs(0, case_named("layer_norm/f16/3x8"), 0);
    ck_assert_uint_eq(plain, hash_inputs(0, case_named("layer_norm/f16/3x8/pad=x:8/in-place"), 0));
    ck_assert_uint_ne(plain, hash_inputs(0, case_named("layer_norm/f16/3x8/seed=2"), 0));
}
END_TEST

/* The hashes are those of one pass over the whole tensor. */
START_TEST(filling_in_parts_changes_no_bit) {
    uint64_t hash = hash_inputs(0, case_named("layer_norm/f32/1031x1027/residual/fill=varied"), 0);
    hash = hash_inputs(hash, case_named("batch_norm/f16/7x11x14001/fill=impulse"), 0);
    ck_assert_msg(hash == 0x69da000ac6aa7593, "they hash to %#" PRIx64, hash);
}
END_TEST

void add_fill_tests(TCase *tests) {
    tcase_add_test(tests, filling_in_parts_changes_no_bit);
    tcase_add_test(tests, pcg_gives_its_known_answers);
    tcase_add_test(tests, a_run_of_draws_is_the_same_as_single_ones);
    tcase_add_test(tests, normals_have_the_standard_quantiles);
    tcase_add_loop_test(tests, each_fill_has_its_golden_hash, 0, FILL_COUNT);
    tcase_add_test(tests, the_patterns_have_their_golden_hash);
    tcase_add_test(tests, data_follows_the_seed_and_not_the_layout);
}
