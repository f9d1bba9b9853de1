/* The one-byte dtypes: their codes against the formats' definitions, and a y in each of them
 * through every check. */
#include "model/strided_copy.h"
#include "unit.h"
#include "worker/check_case.h"

/* From the OCP specifications of 8-bit floats and of the MX formats. AMD's variants have a bias of
 * one more, and one NaN in the place of -0. */
static double value_of_code(Dtype dtype, unsigned code) {
    static const double E2M1_VALUES[] = {0,    0.5,  1,  1.5,  2,  3,  4,  6,
                                         -0.0, -0.5, -1, -1.5, -2, -3, -4, -6};
    if (dtype == INT8)
        return code < 128 ? code : (double)code - 256;
    if (dtype == E2M1)
        return code < 16 ? E2M1_VALUES[code] : NAN;
    bool is_amds = dtype == E4M3_FNUZ || dtype == E5M2_FNUZ;
    if (is_amds && code == 0x80)
        return NAN;
    int width = dtype == E4M3 || dtype == E4M3_FNUZ ? 3 : 2;
    int bias = (width == 3 ? 7 : 15) + is_amds;
    int exponent = (int)(code & 0x7f) >> width;
    int fraction = (int)code & ((1 << width) - 1);
    double size = exponent ? ldexp(fraction + (1 << width), exponent - bias - width)
                           : ldexp(fraction, 1 - bias - width);
    if (dtype == E4M3 && (code & 0x7f) == 0x7f)
        size = NAN;
    if (dtype == E5M2 && exponent == 31)
        size = fraction ? NAN : INFINITY;
    return code & 0x80 ? -size : size;
}

static uint8_t nearest_code(Dtype dtype, double value) {
    unsigned best = 0;
    for (unsigned code = 1; code <= UINT8_MAX; code++) {
        double apart = fabs(value_of_code(dtype, code) - value);
        double least = fabs(value_of_code(dtype, best) - value);
        if (apart < least || (apart == least && best % 2))
            best = code;
    }
    return (uint8_t)best;
}

static double through(Dtype dtype, double value) {
    uint8_t code = 0;
    DTYPES[dtype].store(&value, &code, 1);
    return value_of_code(dtype, code);
}

START_TEST(every_code_converts_both_ways_and_ties_go_to_even) {
    Dtype dtype = _i;
    for (unsigned code = 0; code < (dtype == E2M1 ? 16 : 256); code++) {
        double want = value_of_code(dtype, code);
        double loaded = 0;
        DTYPES[dtype].load(&(uint8_t){(uint8_t)code}, &loaded, 1);
        ck_assert(isnan(want) ? isnan(loaded) && isnan(through(dtype, want))
                              : bits_of(loaded) == bits_of(want) && through(dtype, want) == want);
        double tie = (want + value_of_code(dtype, (code + 1) % 256)) / 2;
        const double near[] = {tie, nextafter(tie, 0), tie * (1 + 0x1p-40)};
        for (int i = 0; i < COUNT_OF(near) && isfinite(tie); i++)
            if (i != 1 || fabs(tie) > 1)
                ck_assert_double_eq(through(dtype, near[i]),
                                    value_of_code(dtype, nearest_code(dtype, near[i])));
    }
    const double tops[] = {[E4M3] = 448,      [E5M2] = INFINITY,   [INT8] = 127,
                           [E4M3_FNUZ] = 240, [E5M2_FNUZ] = 57344, [E2M1] = 6};
    ck_assert(through(dtype, 1e9) == tops[dtype]);
}
END_TEST

static double score(double got, double want, Dtype dtype) {
    double share = 0;
    score_elements(&got, &want, &(double){1e-3}, 1, &DTYPES[dtype], false, &share);
    return share;
}

START_TEST(the_end_of_a_saturating_format_stands_for_all_beyond_it) {
    ck_assert(score(448, 1e4, E4M3) == 0 && score(-448, -1e4, E4M3) == 0);
    ck_assert(score(416, 1e4, E4M3) > 1 && score(448, 400, E4M3) > 1 && score(NAN, 1e4, E4M3) > 1);
    ck_assert(score(127, 300, INT8) == 0 && score(-128, -300, INT8) == 0);
    ck_assert(score(-127, -300, INT8) > 1 && score(-128, 128, INT8) > 1);
    ck_assert(score(3, 3.5, INT8) == 0 && score(3, 3.6, INT8) > 1);
}
END_TEST

typedef enum {
    RIGHT,
    ONE_CODE_OFF,
    ONE_BYTE_PAST,
    ONE_BYTE_BEFORE,
    IN_GAP,
    LAST_UNWRITTEN,
    BEHAVIOURS
} Behaviour;

static nc_status forward(const nc_call *call) {
    Behaviour behaviour = *(const Behaviour *)call->user;
    Dtype dtype = (Dtype)__builtin_ctz(call->y.dtype);
    uint8_t *y = NULL;
    for (int64_t row = 0; row < call->rows; row++) {
        const float *x = (const float *)call->x.data + row * call->cols;
        double squares = 0;
        y = (uint8_t *)call->y.data + row * call->y.strides[0];
        for (int64_t col = 0; col < call->cols; col++)
            squares += (double)x[col] * x[col];
        double factor =
            1 / sqrt(squares / (double)call->cols + call->eps) / *(const float *)call->y_scale.data;
        int64_t written = call->cols - (behaviour == LAST_UNWRITTEN);
        for (int64_t col = 0; col < written; col++)
            y[col] =
                nearest_code(dtype, fmax(fmin(x[col] * factor, call->y_limit), -call->y_limit));
    }
    uint8_t *first = call->y.data;
    uint8_t *const spoiled[BEHAVIOURS] = {[ONE_CODE_OFF] = first,
                                          [ONE_BYTE_PAST] = y + call->cols,
                                          [ONE_BYTE_BEFORE] = first - 1,
                                          [IN_GAP] = first + call->cols};
    if (spoiled[behaviour])
        *spoiled[behaviour] ^= 1;
    return NC_OK;
}

static void describe(nc_registry *registry) {
    *registry->add(registry, "bytes") = (nc_subject){.ops = NC_RMS_NORM,
                                                     .dtypes = NC_F32,
                                                     .always = NC_QUANT_STATIC,
                                                     .y_dtype = QUANTIZED_DTYPES,
                                                     .forward = forward};
}

START_TEST(a_one_byte_output_gets_every_check) {
    static const Symptom SEEN[BEHAVIOURS] = {[ONE_CODE_OFF] = SAW_WRONG_VALUE,
                                             [ONE_BYTE_PAST] = SAW_OVERRUN,
                                             [ONE_BYTE_BEFORE] = SAW_OVERRUN,
                                             [IN_GAP] = SAW_GAP_WRITTEN,
                                             [LAST_UNWRITTEN] = SAW_UNWRITTEN};
    static Library library;
    static SharedState shared;
    static Behaviour behaviour;
    Caller caller;
    Error error;
    ck_assert(library_load(&library, &(Source){.describe = describe}, &error));
    library.entries->user = &behaviour;
    ck_assert(caller_open(&caller, &library, 0, &shared));
    Case c = case_named(short_text("rms_norm/f32/3x7/no-gamma/inference/quant-static/dtypes=y:%s/"
                                   "pad=y:3/unaligned=y/unguarded",
                                   DTYPES[_i].name)
                            .text);
    for (behaviour = RIGHT; behaviour < BEHAVIOURS; behaviour++) {
        shared.result = (CaseResult){0};
        check_case(&caller, &c, &(Settings){0});
        const Failure *failure = &shared.result.passes[FORWARD].failure;
        ck_assert_msg(result_verdict(&shared.result) == (behaviour == RIGHT ? PASSED : FAILED),
                      "%d: %s", behaviour, failure->message);
        ck_assert_msg(failure->symptom == SEEN[behaviour], "%d: %s", behaviour, failure->message);
    }
    caller_close(&caller);
}
END_TEST

START_TEST(a_channels_last_tensor_of_bytes_is_copied_byte_by_byte) {
    const nc_tensor layout = {.rank = 2, .shape = {2, 3}, .strides = {1, 2}};
    char strided[8] = "......#";
    strided_scatter(&layout, 1, "abcdef", strided);
    ck_assert_str_eq(strided, "adbecf#");
}
END_TEST

START_TEST(every_canary_and_poison_is_a_nan_in_every_float) {
    FOR_EACH_TENSOR (tensor, ALL_TENSORS) {
        const uint16_t patterns[] = {canary_pattern(&(Poison){0}, tensor, _i),
                                     poison_pattern(&(Poison){0}, tensor, _i)};
        for (int i = 0; i < COUNT_OF(patterns); i++) {
            double element = 0;
            fill_pattern(&element, patterns[i], sizeof element);
            ck_assert(isnan(values_at(&(Values){&element, _i, 1}, 0)));
        }
        ck_assert_uint_ne(patterns[0], patterns[1]);
        ck_assert(tensor == X || canary_pattern(&(Poison){.finite = true}, tensor, _i) !=
                                     canary_pattern(&(Poison){.finite = true}, X, _i));
    }
}
END_TEST

void add_one_byte_tests(TCase *tests) {
    tcase_add_loop_test(tests, every_code_converts_both_ways_and_ties_go_to_even, E4M3, E2M1 + 1);
    tcase_add_test(tests, the_end_of_a_saturating_format_stands_for_all_beyond_it);
    tcase_add_loop_test(tests, a_one_byte_output_gets_every_check, E4M3, E2M1);
    tcase_add_test(tests, a_channels_last_tensor_of_bytes_is_copied_byte_by_byte);
    tcase_add_loop_test(tests, every_canary_and_poison_is_a_nan_in_every_float, 0, INT8);
}
