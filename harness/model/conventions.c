#include "model/conventions.h"

#include <ctype.h>
#include <string.h>

static const ConventionMeaning MEANINGS[] = {
    {NC_ADDS_TO_DX, "adds to dx with +=", NULL},
    {NC_ADDS_TO_DPARAMS, "adds to dgamma and dbeta with +=", NULL},
    {NC_F32_PARAMS, "keeps gamma, beta and their gradients in f32 beside 16-bit x", NULL},
    {NC_ZERO_CENTERED_GAMMA, "scales by 1 + gamma", NULL},
    {NC_NO_AFFINE, "takes neither gamma nor beta", "they and their gradients go unchecked"},
    {NC_NO_SAVED_STATS, "neither writes nor reads mean and rstd", "those go unchecked"},
    {NC_NARROW_INTERMEDIATES, "rounds statistics and products to x's dtype on the way",
     "this widens the budget: f16 and bf16 results may be off by several roundings, and not by "
     "one, so a truncating store passes too"},
    {NC_ONE_PASS_VARIANCE, "takes the mean square minus the squared mean",
     "this widens the budget: a mean of 1,000 times the spread leaves an f32 variance about one "
     "right digit, and such cases become inconclusive"},
    {NC_DETERMINISTIC, "gives the same bits on each call", NULL},
    {NC_COMPILES_PER_SHAPE, "is slow on a new shape", "it gets fewer shapes"},
    {NC_NO_BETA, "takes no beta", "beta and dbeta go unchecked"},
    {NC_EPS_AS_FLOOR, "computes L2 norm as x / max(norm, eps)", NULL},
    {NC_BATCH_INVARIANT, "gives a row the same bits in any batch", NULL},
    {NC_STOCHASTIC_ROUNDING, "rounds a 16-bit output to either neighbour",
     "this widens the budget: an output may be off by a whole spacing, and not by half"},
    {NC_SHIFTED_VARIANCE, "takes the variance in one pass, about the group's first element",
     "this widens the budget: a group that starts with an outlier loses digits of its variance"},
    {NC_GELU_TANH, "takes GELU by its tanh formula", NULL},
    {NC_SIGMOID_GATE, "gates by sigmoid(gate), and not by silu(gate)", NULL},
    {NC_APPROXIMATE_TANH, "rests its activations and gates on an approximate tanh",
     "this widens the budget: they keep about 11 bits"},
    {NC_PLAIN_MOD_SCALE, "modulates by mod_scale, without the 1", NULL},
    {NC_INVERSE_SCALE, "holds the step's inverse in y_scale", NULL},
    {NC_BACKWARD_FROM_Y, "recovers xhat from y in the backward",
     "this widens the budget: gradients inherit the rounding of y, divided by gamma"},
};
_Static_assert(COUNT_OF(MEANINGS) == CONVENTION_COUNT, "each convention has its meaning");

const ConventionMeaning *convention_meaning(uint64_t conventions) {
    int at = 0;
    while (at < CONVENTION_COUNT - 1 && MEANINGS[at].bit != (conventions & -conventions))
        at++;
    return &MEANINGS[at];
}

Text convention_word(uint64_t conventions) {
    Text word = short_text("%s", flag_name(conventions) + strlen("NC_"));
    for (char *letter = word.text; *letter; letter++)
        *letter = (char)tolower((unsigned char)*letter);
    return word;
}
