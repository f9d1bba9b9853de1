/* LayerNorm and RMSNorm in the manner of a GPU kernel, acted out on the host. A block of 64 lanes
 * takes a row, each lane loads packs of 4 elements, and a tree adds up the lanes. "lanes" is
 * correct; each "lanes/..." subject switches on one typo. */
#include <math.h>
#include <normcheck.h>
#include <string.h>

enum { LANES = 64, PACK = 4, SWEEP = LANES * PACK, TILE_ROWS = 48 };

typedef enum {
    NO_TYPO,
    EPS_IN_SUM,
    WHOLE_PACKS,
    UNMASKED_PACK,
    GAMMA_BY_LANE,
    TILE_ROW,
    DENSE_DY,
    UNSET_FLAG,
    TYPED_SUM,
    SHIFT_ONLY,
    HALF_CLEARED,
    TYPO_COUNT
} typo;

typedef struct {
    float v[PACK];
} pack;

static bool has(const nc_call *c, typo t) {
    return *(const typo *)c->user == t;
}

static float to_bf16(float v, bool nearest) {
    uint32_t bits;
    memcpy(&bits, &v, sizeof bits);
    if (nearest && !isnan(v))
        bits += 0x7fff + (bits >> 16 & 1);
    bits &= 0xffff0000;
    memcpy(&v, &bits, sizeof v);
    return v;
}

/* Elements from one row of t to the next. */
static int64_t pitch(const nc_call *c, const nc_tensor *t) {
    return c->axis > 0 ? t->strides[c->axis - 1] : c->cols;
}

/* The pack at `col` of the row that starts at `base`. Elements past the row's end read as zero. */
static pack load(const nc_call *c, const nc_tensor *t, int64_t base, int64_t col) {
    pack p = {{0}};
    for (int k = 0; k < PACK && col + k < c->cols; k++) {
        int64_t i = base + col + k;
        if (t->dtype == NC_F32) {
            p.v[k] = ((const float *)t->data)[i];
        } else {
            uint32_t bits = (uint32_t)((const uint16_t *)t->data)[i] << 16;
            memcpy(&p.v[k], &bits, sizeof bits);
        }
    }
    return p;
}

static void store(const nc_call *c, const nc_tensor *t, int64_t base, int64_t col, pack p) {
    /* Typo: dx goes to bf16 by the shift alone, with no rounding. */
    bool nearest = !(has(c, SHIFT_ONLY) && t == &c->dx);
    for (int k = 0; k < PACK && col + k < c->cols; k++) {
        int64_t i = base + col + k;
        if (t->dtype == NC_F32) {
            ((float *)t->data)[i] = p.v[k];
        } else {
            float rounded = to_bf16(p.v[k], nearest);
            uint32_t bits;
            memcpy(&bits, &rounded, sizeof bits);
            ((uint16_t *)t->data)[i] = (uint16_t)(bits >> 16);
        }
    }
}

/* The lane that loads the pack at `col`. Lanes take turns, one sweep of the row after another. */
static int64_t lane_of(int64_t col) {
    return col % SWEEP / PACK;
}

static float tree_sum(float lanes[LANES]) {
    for (int offset = LANES / 2; offset > 0; offset /= 2)
        for (int lane = 0; lane < offset; lane++)
            lanes[lane] += lanes[lane + offset];
    return lanes[0];
}

static float row_mean(const nc_call *c, int64_t row) {
    float sums[LANES] = {0};
    for (int64_t col = 0; col < c->cols; col += PACK) {
        pack x = load(c, &c->x, row * pitch(c, &c->x), col);
        sums[lane_of(col)] += (x.v[0] + x.v[1]) + (x.v[2] + x.v[3]);
    }
    return tree_sum(sums) / (float)c->cols;
}

static float row_rstd(const nc_call *c, int64_t row, float mean) {
    float squares[LANES] = {0};
    for (int64_t col = 0; col < c->cols; col += PACK) {
        pack x = load(c, &c->x, row * pitch(c, &c->x), col);
        /* Typo: the mask tests col for col + k, so the last pack's zeros are centred too. */
        for (int k = 0; k < PACK && (has(c, UNMASKED_PACK) ? col : col + k) < c->cols; k++)
            squares[lane_of(col)] += (x.v[k] - mean) * (x.v[k] - mean);
    }
    float total = tree_sum(squares), n = (float)c->cols, eps = (float)c->eps;
    /* Typo: a misplaced bracket divides eps by the width. */
    return 1 / sqrtf(has(c, EPS_IN_SUM) ? (total + eps) / n : total / n + eps);
}

static void forward_block(const nc_call *c, int64_t row) {
    bool centred = c->op == NC_LAYER_NORM;
    float mean = centred ? row_mean(c, row) : 0;
    float rstd = row_rstd(c, row, mean);
    if (centred)
        ((float *)c->mean.data)[row] = mean;
    ((float *)c->rstd.data)[row] = rstd;
    for (int64_t col = 0; col < c->cols; col += PACK) {
        pack x = load(c, &c->x, row * pitch(c, &c->x), col), y;
        /* Typo: gamma is loaded at the lane's offset, without the sweep's. */
        pack gamma = load(c, &c->gamma, 0, has(c, GAMMA_BY_LANE) ? lane_of(col) * PACK : col);
        pack beta = centred ? load(c, &c->beta, 0, col) : (pack){{0}};
        for (int k = 0; k < PACK; k++)
            y.v[k] = (x.v[k] - mean) * rstd * gamma.v[k] + beta.v[k];
        store(c, &c->y, row * pitch(c, &c->y), col, y);
    }
}

/* A pack of x, normalized by the statistics saved for `stats_row`. */
static pack load_xhat(const nc_call *c, int64_t row, int64_t stats_row, int64_t col) {
    float mean = c->op == NC_LAYER_NORM ? ((const float *)c->mean.data)[stats_row] : 0;
    float rstd = ((const float *)c->rstd.data)[stats_row];
    pack x = load(c, &c->x, row * pitch(c, &c->x), col);
    for (int k = 0; k < PACK; k++)
        x.v[k] = (x.v[k] - mean) * rstd;
    return x;
}

/* A pack of dy times gamma. */
static pack load_w(const nc_call *c, int64_t row, int64_t col) {
    /* Typo: dy is stepped by the width, not by its own pitch. */
    pack w = load(c, &c->dy, row * (has(c, DENSE_DY) ? c->cols : pitch(c, &c->dy)), col);
    pack gamma = load(c, &c->gamma, 0, col);
    for (int k = 0; k < PACK; k++)
        w.v[k] *= gamma.v[k];
    return w;
}

static void dx_block(const nc_call *c, int64_t row) {
    float sum_w[LANES] = {0}, sum_w_xhat[LANES] = {0};
    /* Typo: the count of packs rounds down, so both sums miss a last, partial pack. */
    int64_t packs = (has(c, WHOLE_PACKS) ? c->cols : c->cols + PACK - 1) / PACK;
    for (int64_t col = 0; col < packs * PACK; col += PACK) {
        pack w = load_w(c, row, col), xhat = load_xhat(c, row, row, col);
        for (int k = 0; k < PACK && col + k < c->cols; k++) {
            sum_w[lane_of(col)] += w.v[k];
            sum_w_xhat[lane_of(col)] += w.v[k] * xhat.v[k];
        }
    }
    /* Typo: `centred` is left false, as for RMSNorm, so LayerNorm never subtracts mean(w). */
    bool centred = !has(c, UNSET_FLAG) && c->op == NC_LAYER_NORM;
    float shift = centred ? tree_sum(sum_w) / (float)c->cols : 0;
    float slope = tree_sum(sum_w_xhat) / (float)c->cols;
    float rstd = ((const float *)c->rstd.data)[row];
    for (int64_t col = 0; col < c->cols; col += PACK) {
        pack w = load_w(c, row, col), xhat = load_xhat(c, row, row, col), dx;
        for (int k = 0; k < PACK; k++)
            dx.v[k] = rstd * (w.v[k] - shift - xhat.v[k] * slope);
        store(c, &c->dx, row * pitch(c, &c->dx), col, dx);
    }
}

/* Stage one: adds a tile of rows into one row of partial sums for dgamma and one for dbeta. */
static void tile_block(const nc_call *c, int64_t first, pack *dgamma, pack *dbeta) {
    for (int64_t i = 0; i < TILE_ROWS && first + i < c->rows; i++) {
        int64_t row = first + i;
        for (int64_t col = 0; col < c->cols; col += PACK) {
            pack dy = load(c, &c->dy, row * pitch(c, &c->dy), col);
            /* Typo: the statistics are looked up by the row's place in its tile. */
            pack xhat = load_xhat(c, row, has(c, TILE_ROW) ? i : row, col);
            for (int k = 0; k < PACK; k++) {
                dgamma[col / PACK].v[k] += dy.v[k] * xhat.v[k];
                dbeta[col / PACK].v[k] += dy.v[k];
            }
        }
    }
}

/* Stage two: adds up the tiles' partial sums, column by column. */
static void fold(const nc_call *c, const pack *partial, int64_t tiles, int64_t packs,
                 const nc_tensor *out) {
    /* Typo: the total is declared in the tensor's type, not as float. */
    bool narrow = has(c, TYPED_SUM) && out->dtype == NC_BF16;
    for (int64_t p = 0; p < packs; p++) {
        pack total = {{0}};
        for (int64_t tile = 0; tile < tiles; tile++) {
            for (int k = 0; k < PACK; k++) {
                float sum = total.v[k] + partial[tile * packs + p].v[k];
                total.v[k] = narrow ? to_bf16(sum, true) : sum;
            }
        }
        store(c, out, 0, p * PACK, total);
    }
}

static nc_status forward(const nc_call *c) {
    for (int64_t row = 0; row < c->rows; row++)
        forward_block(c, row);
    return NC_OK;
}

static nc_status backward(const nc_call *c) {
    int64_t tiles = (c->rows + TILE_ROWS - 1) / TILE_ROWS, packs = (c->cols + PACK - 1) / PACK;
    size_t bytes = (size_t)(tiles * packs) * sizeof(pack);
    pack *dgamma = c->scratch(c, 2 * bytes), *dbeta = dgamma + tiles * packs;
    /* Typo: the clear lacks its factor of 2, so dbeta's partial sums start from old contents. */
    memset(dgamma, 0, has(c, HALF_CLEARED) ? bytes : 2 * bytes);
    for (int64_t tile = 0; tile < tiles; tile++)
        tile_block(c, tile * TILE_ROWS, dgamma + tile * packs, dbeta + tile * packs);
    fold(c, dgamma, tiles, packs, &c->dgamma);
    if (c->dbeta.data)
        fold(c, dbeta, tiles, packs, &c->dbeta);
    for (int64_t row = 0; row < c->rows; row++)
        dx_block(c, row);
    return NC_OK;
}

NC_SUBJECTS(r) {
    static const char *const names[TYPO_COUNT] = {
        [NO_TYPO] = "lanes",
        [EPS_IN_SUM] = "lanes/eps-in-sum",
        [WHOLE_PACKS] = "lanes/whole-packs",
        [UNMASKED_PACK] = "lanes/unmasked-pack",
        [GAMMA_BY_LANE] = "lanes/gamma-by-lane",
        [TILE_ROW] = "lanes/tile-row",
        [DENSE_DY] = "lanes/dense-dy",
        [UNSET_FLAG] = "lanes/unset-flag",
        [TYPED_SUM] = "lanes/typed-sum",
        [SHIFT_ONLY] = "lanes/shift-only",
        [HALF_CLEARED] = "lanes/half-cleared",
    };
    static typo typos[TYPO_COUNT];
    for (int t = 0; t < TYPO_COUNT; t++) {
        typos[t] = (typo)t;
        nc_subject *s = r->add(r, names[t]);
        s->ops = NC_LAYER_NORM | NC_RMS_NORM;
        s->dtypes = NC_F32 | NC_BF16;
        s->accepts = NC_STRIDED | NC_UNALIGNED;
        s->forward = forward;
        s->backward = backward;
        s->user = &typos[t];
    }
}
