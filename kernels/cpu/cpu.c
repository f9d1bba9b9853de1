/* The `cpu` subject: every op, dtype and kind of call, written to be read. It computes in double,
 * and sums in long double so that even f64 groups of any size stay accurate. */
#include "common/norm.h"

typedef struct {
    double mean, var, rstd;
} Statistics;

static double input(const Norm *n, int64_t i) {
    return get(&n->x, i) + get(&n->residual, i);
}

static Statistics measure(const Norm *n, int64_t g) {
    long double sum = 0;
    for (int64_t j = 0; j < n->size; j++)
        sum += input(n, element_of(n, g, j));
    double mean = n->centered ? (double)(sum / n->size) : 0;
    long double squares = 0;
    for (int64_t j = 0; j < n->size; j++) {
        double deviation = input(n, element_of(n, g, j)) - mean;
        squares += deviation * deviation;
    }
    double var = (double)(squares / n->size);
    return (Statistics){mean, var, 1 / sqrt(var + n->eps)};
}

static Statistics frozen(const Norm *n, int64_t g) {
    double var = get(&n->running_var, g % n->groups);
    return (Statistics){get(&n->running_mean, g % n->groups), var, 1 / sqrt(var + n->eps)};
}

static void normalize(const Norm *n, int64_t g, Statistics s) {
    for (int64_t j = 0; j < n->size; j++) {
        int64_t i = element_of(n, g, j);
        int64_t p = parameter_of(n, g, j);
        double x = input(n, i);
        put(&n->sum, i, x);
        put(&n->y, i, (x - s.mean) * s.rstd * get_or(&n->gamma, p, 1) + get(&n->beta, p));
    }
}

static void update(const Norm *n, const Array *running, int64_t group, double fresh) {
    put(running, group, (1 - n->momentum) * get(running, group) + n->momentum * fresh);
}

static nc_status forward(const nc_call *call) {
    Norm norm = norm_of(call);
    const Norm *n = &norm;
    for (int64_t group = 0; group < n->groups; group++) {
        long double means = 0;
        long double variances = 0;
        for (int64_t g = group; g < n->count; g += n->groups) {
            Statistics s = n->frozen ? frozen(n, g) : measure(n, g);
            normalize(n, g, s);
            put(&n->mean, g, s.mean);
            put(&n->rstd, g, s.rstd);
            means += s.mean;
            variances += s.var;
        }
        if (call->training && n->running_mean.data) {
            int64_t samples = n->count / n->groups;
            update(n, &n->running_mean, group, (double)(means / samples));
            update(n, &n->running_var, group,
                   (double)(variances / samples * n->size / (n->size - 1)));
        }
    }
    return NC_OK;
}

static void backward_group(const Norm *n, int64_t g, long double *dgamma, long double *dbeta) {
    Statistics s =
        n->frozen ? frozen(n, g) : (Statistics){.mean = get(&n->mean, g), .rstd = get(&n->rstd, g)};
    long double sum_w = 0;
    long double sum_w_xhat = 0;
    for (int64_t j = 0; j < n->size; j++) {
        int64_t i = element_of(n, g, j);
        int64_t p = parameter_of(n, g, j);
        double xhat = (input(n, i) - s.mean) * s.rstd;
        double dy = get(&n->dy, i);
        double w = dy * get_or(&n->gamma, p, 1);
        sum_w += w;
        sum_w_xhat += w * xhat;
        dgamma[p] += dy * xhat;
        dbeta[p] += dy;
    }
    double mean_w = n->centered && !n->frozen ? (double)(sum_w / n->size) : 0;
    double mean_w_xhat = n->frozen ? 0 : (double)(sum_w_xhat / n->size);
    for (int64_t j = 0; j < n->size; j++) {
        int64_t i = element_of(n, g, j);
        double xhat = (input(n, i) - s.mean) * s.rstd;
        double w = get(&n->dy, i) * get_or(&n->gamma, parameter_of(n, g, j), 1);
        put(&n->dx, i, s.rstd * (w - mean_w - xhat * mean_w_xhat) + get(&n->dsum, i));
    }
}

static nc_status backward(const nc_call *call) {
    Norm norm = norm_of(call);
    const Norm *n = &norm;
    int64_t parameters = n->groups * n->channels;
    long double *dgamma = call->scratch(call, sizeof *dgamma * (size_t)parameters);
    long double *dbeta = call->scratch(call, sizeof *dbeta * (size_t)parameters);
    if (!dgamma || !dbeta)
        return NC_UNSUPPORTED;
    for (int64_t p = 0; p < parameters; p++)
        dgamma[p] = dbeta[p] = 0;
    for (int64_t g = 0; g < n->count; g++)
        backward_group(n, g, dgamma, dbeta);
    for (int64_t p = 0; p < parameters; p++) {
        put(&n->dgamma, p, (double)dgamma[p]);
        put(&n->dbeta, p, (double)dbeta[p]);
    }
    return NC_OK;
}

NC_SUBJECTS(r) {
    nc_subject *s = r->add(r, "cpu");
    s->ops = EVERY_OP;
    s->dtypes = EVERY_DTYPE;
    s->accepts = EVERY_CALL;
    s->conventions = NC_DETERMINISTIC;
    s->forward = forward;
    s->backward = backward;
}
