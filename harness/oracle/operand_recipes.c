/* Case ids promise the same data in every release: never change these. */
#include "oracle/operand_recipes.h"

#include "base/portable_math.h"

/* The size of a normalized element. */
static double unit_of(const CaseData *data) {
    return OPS[data->c.op].undivided ? 1 / sqrt((double)data->view.group_size) : 1;
}

/* A fill shows a fault by what it makes of the norm's input, so what comes before the norm leaves
 * that as it is: a mean that dwarfs the spread, equal values, or a variance of the size of eps. */
Spread operand_spread(const CaseData *data, TensorId tensor) {
    Fill fill = data->c.fill;
    bool has_equal_values = fill == FILL_PLATEAU || fill == FILL_CONSTANT;
    bool keeps_ratios = has_equal_values || fill == FILL_OFFSET;
    switch (tensor) {
    case GATE:
        return keeps_ratios && case_has(&data->c, OPT_GATE_BEFORE) ? (Spread){0, 1}
                                                                   : (Spread){2, 0};
    case ROW_SCALE:
    case PRE_SCALE:
        return (Spread){keeps_ratios ? 0 : 0.5, 1};
    case PRE_BIAS:
    case PRE_SKIP:
    case X1:
        if (fill == FILL_TINY)
            return (Spread){sqrt(data->c.eps) * unit_of(data) / 4, 0};
        return (Spread){has_equal_values ? 0 : 1, 0};
    case MOD_SCALE:
        return (Spread){0.5, data->conventions & NC_PLAIN_MOD_SCALE ? 1 : 0};
    case GAMMA1:
        return (Spread){0.5, data->conventions & NC_ZERO_CENTERED_GAMMA ? 0 : 1};
    default:
        return (Spread){1, 0};
    }
}

/* Each is made for a largest |y| of 0.75 to 6. So some codes saturate in most cases, an earlier
 * amax is at times the larger, and a bound acts on some rows. */
double scalar_value(const CaseData *data, TensorId tensor, double uniform) {
    double largest = 0.75 * unit_of(data) * power_of_two(3 * uniform);
    if (tensor == Y_SCALE)
        return largest / case_y_limit(&data->c);
    if (tensor == GLOBAL_SCALE)
        return DTYPES[E4M3].largest_code * case_y_limit(&data->c) / (2 * largest);
    return largest;
}
