/* A bf16 RMSNorm backward that adds rows to dgamma in another order each call, as atomics would,
 * and keeps the sums in bf16. Its results vary, but nothing is lost to a race. */
#include <math.h>
#include <normcheck.h>
#include <string.h>

static float load(const nc_tensor *t, int64_t i) {
    if (t->dtype == NC_F32)
        return ((const float *)t->data)[i];
    uint32_t bits = (uint32_t)((const uint16_t *)t->data)[i] << 16;
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static void store(const nc_tensor *t, int64_t i, double value) {
    float single = (float)value;
    uint32_t bits;
    memcpy(&bits, &single, sizeof bits);
    if (t->dtype == NC_F32)
        ((float *)t->data)[i] = single;
    else
        ((uint16_t *)t->data)[i] = (uint16_t)((bits + 0x7fff + (bits >> 16 & 1)) >> 16);
}

static void add_row(const nc_call *c, int64_t row) {
    int64_t start = row * c->cols;
    double rstd = load(&c->rstd, row);
    double along = 0;
    for (int64_t j = 0; j < c->cols; j++)
        along += load(&c->x, start + j) * rstd * load(&c->dy, start + j) * load(&c->gamma, j);
    for (int64_t j = 0; j < c->cols; j++) {
        double xhat = load(&c->x, start + j) * rstd;
        double dy = load(&c->dy, start + j);
        store(&c->dx, start + j, rstd * (dy * load(&c->gamma, j) - xhat * along / (double)c->cols));
        store(&c->dgamma, j, load(&c->dgamma, j) + dy * xhat);
    }
}

static nc_status backward(const nc_call *c) {
    static int64_t calls;
    calls++;
    for (int64_t j = 0; j < c->cols; j++)
        store(&c->dgamma, j, 0);
    for (int64_t i = 0; i < c->rows; i++)
        add_row(c, (i + calls) % c->rows);
    return NC_OK;
}

NC_SUBJECTS(r) {
    nc_subject *s = r->add(r, "narrow-atomics");
    s->ops = NC_RMS_NORM;
    s->dtypes = NC_BF16;
    s->backward = backward;
}
