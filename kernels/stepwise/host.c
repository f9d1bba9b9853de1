#include "stepwise/host.h"

static void read_call(const nc_call *call, Norm *n) {
    *n = norm_of(call);
}

static void load(Group *g) {
    const Norm *n = g->n;
    float unit = 0;
    if (!n->gamma.data || (g->conventions & NC_ZERO_CENTERED_GAMMA))
        unit = 1;
    FOR_EACH_ELEMENT (j, g) {
        int64_t i = element_of(n, g->index, j);
        g->x[j] = (float)get(&n->x, i) + (float)get(&n->residual, i);
        g->dy[j] = (float)get(&n->dy, i);
        g->gamma[j] = (float)get(&n->gamma, parameter(g, j)) + unit;
        g->beta[j] = (float)get(&n->beta, parameter(g, j));
    }
}

static float mean(const Group *g) {
    float sum = 0;
    FOR_EACH_ELEMENT (j, g)
        sum += g->x[j];
    return sum / (float)g->size;
}

/* One accumulator would lose digits in a group of millions, so each block of so many has its own.
 */
enum { BLOCK = 1 << 18 };

float squares_about(const Group *g, float center) {
    float total = 0;
    for (int64_t first = 0; first < g->size; first += BLOCK) {
        float sum = 0;
        for (int64_t j = first; j < g->size && j < first + BLOCK; j++)
            sum += (g->x[j] - center) * (g->x[j] - center);
        total += sum;
    }
    return total;
}

static float variance(const Group *g) {
    return squares_about(g, g->mean) / divisor(g);
}

static bool has_floor(const Group *g) {
    return g->call->op == NC_L2_NORM && (g->conventions & NC_EPS_AS_FLOOR);
}

static float rstd(const Group *g) {
    if (has_floor(g)) /* fmaxf would drop a NaN */
        return 1 / (sqrtf(g->var) < (float)g->n->eps ? (float)g->n->eps : sqrtf(g->var));
    return 1 / sqrtf(g->var + (float)g->n->eps);
}

static void normalize(const Group *g) {
    FOR_EACH_ELEMENT (j, g)
        g->out[j] = xhat(g, j) * g->gamma[j] + g->beta[j];
}

float stochastic_bf16(float value, int random_bits) {
    static uint64_t state;
    state = state * 6364136223846793005U + 1442695040888963407U;
    uint32_t noise = (uint32_t)(state >> (64 - random_bits));
    return isfinite(value) ? bits_float((float_bits(value) + noise) & 0xffff0000) : value;
}

static void store(const Group *g, const Array *to) {
    FOR_EACH_ELEMENT (j, g)
        put(to, element_of(g->n, g->index, j), g->out[j]);
}

static float running_variance(const Group *g) {
    return g->var * (float)g->size / (float)(g->size - 1);
}

static void start_sums(Group *g) {
    size_t bytes = sizeof(float) * (size_t)(g->n->groups * g->n->channels);
    g->dgamma = memset(g->call->scratch(g->call, bytes), 0, bytes);
    g->dbeta = memset(g->call->scratch(g->call, bytes), 0, bytes);
}

static void load_statistics(Group *g) {
    g->mean = (float)get(&g->n->mean, g->index);
    g->rstd = (float)get(&g->n->rstd, g->index);
}

static void accumulate(const Group *g) {
    FOR_EACH_ELEMENT (j, g) {
        g->dgamma[parameter(g, j)] += g->dy[j] * xhat(g, j);
        g->dbeta[parameter(g, j)] += g->dy[j];
    }
}

float mean_w(const Group *g) {
    float sum = 0;
    FOR_EACH_ELEMENT (j, g)
        sum += g->dy[j] * g->gamma[j];
    return sum / (float)g->size;
}

float mean_w_xhat(const Group *g) {
    float sum = 0;
    FOR_EACH_ELEMENT (j, g)
        sum += g->dy[j] * g->gamma[j] * xhat(g, j);
    return sum / divisor(g);
}

void dx_from(const Group *g, float of_w, float of_w_xhat) {
    FOR_EACH_ELEMENT (j, g)
        g->out[j] = g->rstd * (g->dy[j] * g->gamma[j] - of_w - xhat(g, j) * of_w_xhat);
}

static void input_gradient(const Group *g) {
    if (g->n->frozen || (has_floor(g) && g->rstd >= 1 / (float)g->n->eps))
        dx_from(g, 0, 0);
    else
        dx_from(g, g->n->centered ? mean_w(g) : 0, mean_w_xhat(g));
}

static void store_sums(const Group *g) {
    const Norm *n = g->n;
    bool adds = g->conventions & NC_ADDS_TO_DPARAMS;
    for (int64_t p = 0; p < n->groups * n->channels; p++) {
        put(&n->dgamma, p, g->dgamma[p] + (adds ? (float)get(&n->dgamma, p) : 0));
        put(&n->dbeta, p, g->dbeta[p] + (adds ? (float)get(&n->dbeta, p) : 0));
    }
}

const Steps PLAIN = {read_call,  load,
                     mean,       variance,
                     rstd,       normalize,
                     store,      running_variance,
                     start_sums, load_statistics,
                     accumulate, input_gradient,
                     store_sums};

#define STEP(name) (own->name ? own->name : PLAIN.name)

static const Steps *steps_of(const nc_call *call) {
    return &((const Variation *)call->user)->steps;
}

static Group start(const nc_call *call, Norm *n) {
    const Steps *own = steps_of(call);
    STEP(read_call)(call, n);
    Group g = {.call = call, .n = n, .size = n->size};
    g.conventions = ((const Variation *)call->user)->declares.conventions;
    g.x = call->scratch(call, 5 * sizeof(float) * (size_t)n->size);
    g.gamma = g.x + n->size;
    g.beta = g.gamma + n->size;
    g.dy = g.beta + n->size;
    g.out = g.dy + n->size;
    return g;
}

static void find_statistics(Group *g) {
    const Steps *own = steps_of(g->call);
    const Norm *n = g->n;
    if (n->frozen) {
        g->mean = (float)get(&n->running_mean, g->index % n->groups);
        g->var = (float)get(&n->running_var, g->index % n->groups);
    } else {
        g->mean = n->centered ? STEP(mean)(g) : 0;
        g->var = STEP(variance)(g);
    }
    g->rstd = STEP(rstd)(g);
}

static void forward_group(Group *g) {
    const Steps *own = steps_of(g->call);
    const Norm *n = g->n;
    STEP(load)(g);
    find_statistics(g);
    put(&n->mean, g->index, g->mean);
    put(&n->rstd, g->index, g->rstd);
    for (int64_t j = 0; n->sum.data && j < g->size; j++)
        put(&n->sum, element_of(n, g->index, j), g->x[j]);
    STEP(normalize)(g);
    STEP(store)(g, &n->y);
}

nc_status steps_forward(const nc_call *call) {
    const Steps *own = steps_of(call);
    Norm n;
    Group g = start(call, &n);
    bool updates = call->training && n.running_mean.data;
    for (int64_t group = 0; group < n.groups; group++) {
        float means = 0;
        float variances = 0;
        for (g.index = group; g.index < n.count; g.index += n.groups) {
            forward_group(&g);
            means += g.mean;
            variances += updates ? STEP(running_variance)(&g) : 0;
        }
        if (!updates)
            continue;
        float share = (float)(n.momentum * (double)n.groups / (double)n.count);
        float kept = (float)(1 - n.momentum);
        put(&n.running_mean, group, kept * (float)get(&n.running_mean, group) + share * means);
        put(&n.running_var, group, kept * (float)get(&n.running_var, group) + share * variances);
    }
    return NC_OK;
}

nc_status steps_backward(const nc_call *call) {
    const Steps *own = steps_of(call);
    Norm n;
    Group g = start(call, &n);
    bool adds = g.conventions & NC_ADDS_TO_DX;
    STEP(start_sums)(&g);
    for (g.index = 0; g.index < n.count; g.index++) {
        STEP(load)(&g);
        if (n.rstd.data)
            STEP(load_statistics)(&g);
        else
            find_statistics(&g);
        STEP(accumulate)(&g);
        STEP(input_gradient)(&g);
        for (int64_t j = 0; n.dsum.data && j < g.size; j++)
            g.out[j] += (float)get(&n.dsum, element_of(&n, g.index, j));
        if (n.dresidual.data)
            STEP(store)(&g, &n.dresidual);
        for (int64_t j = 0; adds && j < g.size; j++)
            g.out[j] += (float)get(&n.dx, element_of(&n, g.index, j));
        STEP(store)(&g, &n.dx);
    }
    STEP(store_sums)(&g);
    return NC_OK;
}

void add_variations(nc_registry *registry, const Variation *variations, size_t bytes) {
    for (const Variation *v = variations; v < variations + bytes / sizeof *v; v++) {
        nc_subject *s = registry->add(registry, v->name);
        *s = v->declares;
        s->user = (void *)v;
        s->ops = s->ops ? s->ops : NC_LAYER_NORM;
        s->dtypes = s->dtypes ? s->dtypes : NC_F32 | NC_F16 | NC_BF16;
        if (!s->forward && !s->backward) {
            s->forward = steps_forward;
            s->backward = steps_backward;
        }
    }
}
