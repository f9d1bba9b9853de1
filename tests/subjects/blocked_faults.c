/* LayerNorm and GroupNorm in the style of a vectorized CPU library, and ten typos in them.
 * A set is what one mean covers: a row, which is one run with a gamma per element, or a group,
 * which is a run per channel with a gamma per run. Runs go by blocks of lanes, then a remainder. */
#include <math.h>
#include <normcheck.h>
#include <string.h>

enum { LANES = 16, TILE = 48 };

typedef enum {
    NONE,
    DEFAULT_EPS,   /* backward recomputes rstd with 1e-5 instead of the call's eps */
    LOST_REST,     /* the merge of the remainder's moments discards its result */
    WHOLE_BLOCKS,  /* the variance is divided by the length rounded up to whole blocks */
    NO_BIAS,       /* group norm's folded dx leaves out the mean of dy * gamma */
    LOCAL_CHANNEL, /* forward looks gamma up by the channel's place within its group */
    TILE_SLOT,     /* backward looks statistics up by the set's place within its tile */
    BF16_TOTAL,    /* the sum over tiles is kept in the output's dtype */
    SHIFT_STORE,   /* forward's remainder converts to bf16 with a bare shift */
    DY_PITCH,      /* dy is walked with x's row stride */
    HALF_CLEARED,  /* a tile clears its dgamma partial sums but not its dbeta ones */
    TYPOS
} typo;

typedef struct {
    const nc_call *call;
    typo typo;
    bool layer;
    int64_t samples, groups, sets, runs, len, params;
} plan;

typedef struct {
    float count, mean, m2;
} moments;

typedef struct {
    float mean, rstd;
} stats;

static plan make_plan(const nc_call *c) {
    typo t = *(const typo *)c->user;
    if (c->op == NC_LAYER_NORM)
        return (plan){c, t, true, c->rows, 1, c->rows, 1, c->cols, c->cols};
    int64_t sets = c->batch * c->groups;
    int64_t runs = c->channels / c->groups;
    return (plan){c, t, false, c->batch, c->groups, sets, runs, c->spatial, c->channels};
}

static int64_t set_start(const plan *p, const nc_tensor *t, int64_t set) {
    bool pitched = p->layer && p->call->axis > 0;
    return set * (pitched ? t->strides[p->call->axis - 1] : p->runs * p->len);
}

static inline float load(const nc_tensor *t, int64_t i) {
    if (t->dtype == NC_F32)
        return ((const float *)t->data)[i];
    uint32_t bits = (uint32_t)((const uint16_t *)t->data)[i] << 16;
    float v;
    memcpy(&v, &bits, sizeof v);
    return v;
}

static inline void store(const nc_tensor *t, int64_t i, float v, bool nearest) {
    uint32_t bits;
    memcpy(&bits, &v, sizeof bits);
    uint32_t half = nearest ? 0x7fff + (bits >> 16 & 1) : 0;
    if (t->dtype == NC_F32)
        ((float *)t->data)[i] = v;
    else
        ((uint16_t *)t->data)[i] = isnan(v) ? 0x7fc0 : (uint16_t)((bits + half) >> 16);
}

static inline void welford(moments *m, float v) {
    float delta = v - m->mean;
    m->count += 1;
    m->mean += delta / m->count;
    m->m2 += delta * (v - m->mean);
}

static moments chan(moments a, moments b) {
    if (a.count == 0 || b.count == 0)
        return a.count == 0 ? b : a;
    float delta = b.mean - a.mean;
    float share = b.count / (a.count + b.count);
    float between = delta * share * delta * a.count;
    return (moments){a.count + b.count, a.mean + delta * share, a.m2 + b.m2 + between};
}

static stats set_stats(const plan *p, int64_t set, float eps) {
    const nc_tensor *x = &p->call->x;
    int64_t at = set_start(p, x, set), n = p->runs * p->len, i = 0;
    moments lane[LANES] = {{0}}, rest = {0};
    for (; i + LANES <= n; i += LANES)
        for (int l = 0; l < LANES; l++)
            welford(&lane[l], load(x, at + i + l));
    for (; i < n; i++)
        welford(&rest, load(x, at + i));
    for (int width = LANES / 2; width > 0; width /= 2)
        for (int l = 0; l < width; l++)
            lane[l] = chan(lane[l], lane[l + width]);
    moments all = n < LANES ? rest : p->typo == LOST_REST ? lane[0] : chan(lane[0], rest);
    int64_t divisor = p->typo == WHOLE_BLOCKS ? (n + LANES - 1) / LANES * LANES : n;
    return (stats){all.mean, 1 / sqrtf(all.m2 / (float)divisor + eps)};
}

static void forward_run(const plan *p, int64_t set, int64_t run, stats s) {
    const nc_call *c = p->call;
    int64_t x = set_start(p, &c->x, set) + run * p->len;
    int64_t y = set_start(p, &c->y, set) + run * p->len;
    int64_t b = set % p->groups * p->runs + run, g = p->typo == LOCAL_CHANNEL ? run : b;
    int64_t step = p->layer, i = 0;
    float scale[LANES], shift[LANES];
    for (; i + LANES <= p->len; i += LANES) {
        for (int l = 0; l < LANES && (p->layer || i == 0); l++) {
            scale[l] = s.rstd * load(&c->gamma, g + (i + l) * step);
            shift[l] = load(&c->beta, b + (i + l) * step) - s.mean * scale[l];
        }
        for (int l = 0; l < LANES; l++)
            store(&c->y, y + i + l, load(&c->x, x + i + l) * scale[l] + shift[l], true);
    }
    for (; i < p->len; i++) {
        scale[0] = s.rstd * load(&c->gamma, g + i * step);
        shift[0] = load(&c->beta, b + i * step) - s.mean * scale[0];
        store(&c->y, y + i, load(&c->x, x + i) * scale[0] + shift[0], p->typo != SHIFT_STORE);
    }
}

static nc_status forward(const nc_call *c) {
    plan p = make_plan(c);
    for (int64_t set = 0; set < p.sets; set++) {
        stats s = set_stats(&p, set, (float)c->eps);
        for (int64_t run = 0; run < p.runs; run++)
            forward_run(&p, set, run, s);
    }
    return NC_OK;
}

static float lane_sum(float *lane) {
    for (int width = LANES / 2; width > 0; width /= 2)
        for (int l = 0; l < width; l++)
            lane[l] += lane[l + width];
    return lane[0];
}

/* Writes the set's dx, and adds its share to the tile's partial sums. */
static void backward_set(const plan *p, int64_t set, stats s, float *dgamma, float *dbeta) {
    const nc_call *c = p->call;
    int64_t x = set_start(p, &c->x, set), dx = set_start(p, &c->dx, set);
    int64_t dy = set_start(p, p->typo == DY_PITCH ? &c->x : &c->dy, set);
    int64_t first = set % p->groups * p->runs, step = p->layer;
    float w[LANES] = {0}, w_xhat[LANES] = {0};
    for (int64_t run = 0, at = 0; run < p->runs; run++) {
        float run_dgamma[LANES] = {0}, run_dbeta[LANES] = {0};
        for (int64_t i = 0; i < p->len; i += LANES) {
            float *to_dgamma = p->layer ? dgamma + i : run_dgamma;
            float *to_dbeta = p->layer ? dbeta + i : run_dbeta;
            for (int l = 0; l < LANES && i + l < p->len; l++, at++) {
                float d = load(&c->dy, dy + at), xhat = (load(&c->x, x + at) - s.mean) * s.rstd;
                float gamma = load(&c->gamma, first + run + (i + l) * step);
                w[l] += d * gamma;
                w_xhat[l] += d * gamma * xhat;
                to_dgamma[l] += d * xhat;
                to_dbeta[l] += d;
            }
        }
        if (!p->layer) {
            dgamma[first + run] += lane_sum(run_dgamma);
            dbeta[first + run] += lane_sum(run_dbeta);
        }
    }
    float per_element = s.rstd / (float)(p->runs * p->len);
    float slope = lane_sum(w_xhat) * per_element;
    float bias = p->typo == NO_BIAS && !p->layer ? 0 : lane_sum(w) * per_element;
    for (int64_t run = 0, at = 0; run < p->runs; run++)
        for (int64_t i = 0; i < p->len; i++, at++) {
            float scale = s.rstd * load(&c->gamma, first + run + i * step);
            float xhat = (load(&c->x, x + at) - s.mean) * s.rstd;
            store(&c->dx, dx + at, load(&c->dy, dy + at) * scale - xhat * slope - bias, true);
        }
}

static void sum_tiles(const plan *p, const float *partial, int64_t tiles, const nc_tensor *out) {
    for (int64_t k = 0; k < p->params; k++) {
        float total = 0;
        for (int64_t tile = 0; tile < tiles; tile++) {
            total += partial[tile * 2 * p->params + k];
            if (p->typo == BF16_TOTAL) {
                store(out, k, total, true);
                total = load(out, k);
            }
        }
        store(out, k, total, true);
    }
}

static nc_status backward(const nc_call *c) {
    plan p = make_plan(c);
    int64_t tiles = (p.samples + TILE - 1) / TILE, tile_sets = TILE * p.groups;
    size_t param_bytes = (size_t)p.params * sizeof(float);
    float *partial = c->scratch(c, (size_t)tiles * 2 * param_bytes);
    stats *all = c->scratch(c, (size_t)p.sets * sizeof *all);
    for (int64_t set = 0; set < p.sets; set++)
        all[set] = set_stats(&p, set, p.typo == DEFAULT_EPS ? 1e-5F : (float)c->eps);
    for (int64_t tile = 0; tile < tiles; tile++) {
        float *sums = partial + tile * 2 * p.params;
        memset(sums, 0, p.typo == HALF_CLEARED ? param_bytes : 2 * param_bytes);
        for (int64_t slot = 0, set = tile * tile_sets; slot < tile_sets && set < p.sets;
             slot++, set++)
            backward_set(&p, set, all[p.typo == TILE_SLOT ? slot : set], sums, sums + p.params);
    }
    sum_tiles(&p, partial, tiles, &c->dgamma);
    sum_tiles(&p, partial + p.params, tiles, &c->dbeta);
    return NC_OK;
}

NC_SUBJECTS(r) {
    static const char *const names[TYPOS] = {
        [NONE] = "blocked",
        [DEFAULT_EPS] = "blocked/default-eps",
        [LOST_REST] = "blocked/lost-rest",
        [WHOLE_BLOCKS] = "blocked/whole-blocks",
        [NO_BIAS] = "blocked/no-bias",
        [LOCAL_CHANNEL] = "blocked/local-channel",
        [TILE_SLOT] = "blocked/tile-slot",
        [BF16_TOTAL] = "blocked/bf16-total",
        [SHIFT_STORE] = "blocked/shift-store",
        [DY_PITCH] = "blocked/dy-pitch",
        [HALF_CLEARED] = "blocked/half-cleared",
    };
    static typo typos[TYPOS];
    for (int t = 0; t < TYPOS; t++) {
        nc_subject *s = r->add(r, names[t]);
        typos[t] = (typo)t;
        s->ops = NC_LAYER_NORM | NC_GROUP_NORM;
        s->dtypes = NC_F32 | NC_BF16;
        s->accepts = NC_STRIDED | NC_UNALIGNED;
        s->conventions = NC_NO_SAVED_STATS;
        s->forward = forward;
        s->backward = backward;
        s->user = &typos[t];
    }
}
