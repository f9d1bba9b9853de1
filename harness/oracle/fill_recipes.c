/* Case ids promise the same data in every release: add fills, but never change one. */
#include "oracle/fill_recipes.h"

#include "base/portable_math.h"

/* What a fill may depend on. */
typedef struct {
    double g[3];   /* standard normal */
    double u[2];   /* uniform on (0, 1) */
    double n, eps; /* as it stands under the root */
    double unit;   /* the size of elements whose statistic under the root is 1 */
    Dtype dtype;
} GroupDraws;

static double two_to_between(double low, double high, double u) {
    return power_of_two(low + (high - low) * u);
}

/* Statistics of the wrong group; dx terms that are missing or misscaled. */
static void varied(const GroupDraws *d, Recipe *x, Recipe *dy) {
    x->scale = power_of_two(d->g[0] * 1.4426950408889634);
    x->shift = d->g[1];
    dy->shift = d->g[2] / 2;
    dy->follows = 0.5;
}

/* One-pass variance; counted padding. The top exponent leaves z a few bits in each dtype. */
static void offset(const GroupDraws *d, Recipe *x, Recipe *dy) {
    static const double TOP[X_DTYPE_COUNT] = {30, 13, 8, 5};
    x->shift = copysign(two_to_between(2, TOP[d->dtype], d->u[0]), d->g[0]);
    (void)dy;
}

/* One-pass variance in bf16: two neighbouring bf16 numbers, the greater one rare. */
static void plateau(const GroupDraws *d, Recipe *x, Recipe *dy) {
    double step = copysign(8, d->g[0]);
    double level = step * (128 + (int)(127 * d->u[0]));
    *x = (Recipe){.shift = level,
                  .rare = normal_above(two_to_between(-9, -3, d->u[1])),
                  .step = step,
                  .special_last = true,
                  .last = level + step};
    (void)dy;
}

/* Every fault of eps: the variance is of its size. */
static void tiny(const GroupDraws *d, Recipe *x, Recipe *dy) {
    x->scale = d->unit * sqrt(d->eps) * two_to_between(-2, 2, d->u[0]);
    x->shift = d->g[0] * x->scale;
    dy->follows = 0.5;
}

/* Squares, or a variance, that overflow f16. */
static void large(const GroupDraws *d, Recipe *x, Recipe *dy) {
    x->scale = 300;
    (void)d, (void)dy;
}

/* eps missing, or outside the root. */
static void constant(const GroupDraws *d, Recipe *x, Recipe *dy) {
    *x = (Recipe){.shift = ((4 * d->g[0] + 0x1.8p52) - 0x1.8p52) / 4};
    (void)dy;
}

/* A dropped last element: it outweighs all the others together. */
static void tail(const GroupDraws *d, Recipe *x, Recipe *dy) {
    double rest = 1 / (d->n / 4 + 2);
    *x = (Recipe){.scale = 128 * rest, .special_last = true, .last = copysign(128, d->g[0])};
    *dy = (Recipe){.scale = 8 * rest, .special_last = true, .last = copysign(8, d->g[1])};
}

/* A row dropped from dgamma. generate_inputs.c gives the whole last sample the scale of a last
 * element. */
static void impulse(const GroupDraws *d, Recipe *x, Recipe *dy) {
    x->shift = d->g[0];
    *dy = (Recipe){.special_last = true, .last_scale = 64};
}

/* Intermediates that overflow f32 although the variance does not: x^4 is out of range, while
 * rstd^3 / n is still a normal number. f16 gets the largest values that it can hold. */
static void vast(const GroupDraws *d, Recipe *x, Recipe *dy) {
    x->scale = d->dtype == F16 ? two_to_between(10, 12, d->u[0])
                               : d->unit * two_to_between(31, 35, d->u[0]);
    x->shift = d->g[0] * x->scale;
    dy->follows = 0.5;
}

/* Partial sums of dgamma and dbeta that pass through 16 bits. generate_inputs.c keeps this dy in
 * the first few samples and negates it in the last few. However long a sum is, it then has few
 * terms, and so a small budget, and parts that are far larger than the whole. */
static void seesaw(const GroupDraws *d, Recipe *x, Recipe *dy) {
    dy->shift = dy->follows = 4;
    (void)d, (void)x;
}

/* Squares that overflow f32, or f16's largest values. Half of the groups are constant. The
 * reference needs x^4 to fit f64, so that dtype stays well below its top. */
static void range(const GroupDraws *d, Recipe *x, Recipe *dy) {
    static const int EXPONENTS[X_DTYPE_COUNT][2] = {{130, 200}, {65, 100}, {12, 13}, {65, 100}};
    const int *between = EXPONENTS[d->dtype];
    double size = ldexp(1, between[0] + (int)(d->u[0] * (between[1] - between[0] + 1)));
    *x = d->u[1] < 0.5 ? (Recipe){.scale = size} : (Recipe){.shift = copysign(size, d->g[0])};
    (void)dy;
}

static void (*const RECIPES[FILL_COUNT])(const GroupDraws *, Recipe *, Recipe *) = {
    [FILL_VARIED] = varied, [FILL_OFFSET] = offset,   [FILL_PLATEAU] = plateau,
    [FILL_TINY] = tiny,     [FILL_LARGE] = large,     [FILL_CONSTANT] = constant,
    [FILL_TAIL] = tail,     [FILL_IMPULSE] = impulse, [FILL_VAST] = vast,
    [FILL_SEESAW] = seesaw, [FILL_RANGE] = range};

void recipes_for(const CaseData *data, const uint32_t draws[GROUP_DRAWS], Recipe *x, Recipe *dy) {
    const Case *c = &data->c;
    double n = (double)data->view.group_size;
    *x = *dy = (Recipe){.scale = 1};
    if (!RECIPES[c->fill])
        return;
    GroupDraws drawn = {.u = {uniform_from(draws[3]), uniform_from(draws[4])},
                        .n = n,
                        .unit = OPS[c->op].undivided ? 1 / sqrt(n) : 1,
                        .eps = eps_is_floor(data) ? c->eps * c->eps : c->eps,
                        .dtype = c->dtype};
    normals_from(draws, drawn.g, COUNT_OF(drawn.g));
    RECIPES[c->fill](&drawn, x, dy);
}
