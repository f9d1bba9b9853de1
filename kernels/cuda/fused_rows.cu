// Which calls the path takes, and how it sees them.
#include "fused_rows.cuh"

namespace {

constexpr int64_t MOST_COLS = int64_t(ELEMENTS) * MOST_THREADS;

constexpr uint64_t QUANTIZERS = NC_QUANT_STATIC | NC_QUANT_ROWS;

// How many neighbouring rows share an entry of the modulation; 0 if they take turns.
int64_t rows_per_entry(const nc_call *c) {
    int64_t rows = 1;
    int axis = c->axis - 1;
    for (; axis >= 0 && c->mod_scale.shape[axis] == 1; axis--)
        rows *= c->x.shape[axis];
    for (; axis >= 0; axis--)
        if (c->mod_scale.shape[axis] != c->x.shape[axis])
            return 0;
    return rows;
}

// Whether it is absent, or is `rows` dense rows of packs.
bool is_dense(const nc_call *c, const nc_tensor &t, int64_t rows) {
    int64_t elements = 1;
    for (int axis = 0; axis < t.rank; axis++)
        elements *= t.shape[axis];
    return !t.data || (is_aligned(t) && array_of(c, &t).dense && elements == rows * c->cols &&
                       t.shape[t.rank - 1] == c->x.shape[t.rank - 1]);
}

bool modulation_suits(const nc_call *c) {
    int64_t sharing = rows_per_entry(c);
    return sharing > 0 && is_dense(c, c->mod_scale, c->rows / sharing) &&
           is_dense(c, c->mod_shift, c->rows / sharing);
}

bool quantizer_suits(const nc_call *c) {
    return c->y.dtype == NC_E4M3 && is_dense(c, c->y, c->rows) && c->y_scale.dtype == NC_F32 &&
           (c->fusions & NC_QUANT_STATIC || c->scale_format == NC_SCALE_F32);
}

bool takes(const nc_call *c) {
    uint64_t fusion = c->fusions & ~(QUANTIZERS | NC_NO_MOD_SHIFT);
    bool is_one = fusion == NC_MODULATE || fusion == NC_GATE_BEFORE || fusion == NC_GATE_AFTER;
    bool is_forward = !c->dy.data;
    bool fits = (c->op == NC_LAYER_NORM || c->op == NC_RMS_NORM) && c->x.dtype != NC_F64 &&
                (fusion == 0 || (is_one && !c->residual.data)) && c->rows > 0 &&
                c->rows <= INT32_MAX && c->cols <= MOST_COLS && c->cols % pack_length(c) == 0 &&
                is_dense(c, c->gamma, 1) && is_dense(c, c->beta, 1) &&
                (fusion != NC_MODULATE || modulation_suits(c)) &&
                (is_forward || most_shared_bytes() > STAGED_BYTES);
    for (const nc_tensor *t : {&c->x, &c->residual, &c->sum, &c->gate, &c->dy, &c->dsum, &c->dx,
                               &c->dresidual, &c->dgate})
        fits = fits && has_rows_of_packs(c, *t);
    if (!is_forward)
        return fits;
    return fits && (c->fusions & QUANTIZERS ? quantizer_suits(c) : has_rows_of_packs(c, c->y));
}

} // namespace

FusedRows fused_rows_of(const nc_call *c) {
    FusedRows r = {};
    r.rows = c->rows;
    r.rows_per_entry = c->mod_scale.data ? rows_per_entry(c) : c->rows;
    r.packs = int(c->cols / pack_length(c));
    r.inverse_cols = 1 / float(c->cols);
    r.eps = float(c->eps);
    r.centered = c->op == NC_LAYER_NORM;
    r.gamma = static_cast<Pack *>(c->gamma.data);
    r.beta = static_cast<Pack *>(c->beta.data);
    r.mod_scale = static_cast<Pack *>(c->mod_scale.data);
    r.mod_shift = static_cast<Pack *>(c->mod_shift.data);
    r.mean = static_cast<float *>(c->mean.data);
    r.rstd = static_cast<float *>(c->rstd.data);
    if (c->dy.data) { // which reads the stored sum, and adds that sum's own gradient
        r.x = matrix_of(c, c->sum.data ? c->sum : c->x);
        r.operand = matrix_of(c, c->gate.data ? c->gate : c->dsum);
        r.dy = matrix_of(c, c->dy);
        r.dx = matrix_of(c, c->dx);
        r.d_operand = matrix_of(c, c->gate.data ? c->dgate : c->dresidual);
        return r;
    }
    r.x = matrix_of(c, c->x);
    r.operand = matrix_of(c, c->gate.data ? c->gate : c->residual);
    r.y = matrix_of(c, c->y);
    r.sum = matrix_of(c, c->sum);
    r.codes = c->fusions & QUANTIZERS ? static_cast<uint8_t *>(c->y.data) : nullptr;
    r.y_scale = static_cast<float *>(c->y_scale.data);
    r.computes_scale = c->fusions & NC_QUANT_ROWS;
    r.y_limit = float(c->y_limit);
    return r;
}

const Path FUSED_ROWS = {takes, fused_rows_forward, fused_rows_backward};
