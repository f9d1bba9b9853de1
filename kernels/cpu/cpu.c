/* The `cpu` subject: every op, dtype and kind of call, written to be read. It takes one group at a
 * time into arrays of doubles. */
#include <math.h>

#include "common/every_fusion.h"
#include "common/group_io.h"
#include "cpu/total.h"

/* Compiles a function, with all that it calls, a second time for processors with AVX2. */
#if defined(__x86_64__) && defined(__GLIBC__) && !defined(__clang__)
#define WIDE_VECTORS __attribute__((flatten, target_clones("avx2", "default")))
#else
#define WIDE_VECTORS
#endif

typedef struct {
    const Norm *n;
    double *x, *gamma, *beta, *dy, *terms; /* one for each element */
    double mean, var, rstd;
} Group;

static bool group_open(Group *group, const Norm *n, const nc_call *call) {
    double *room = call->scratch(call, 5 * sizeof(double) * (size_t)n->size);
    if (room)
        *group = (Group){n,
                         room,
                         room + n->size,
                         room + 2 * n->size,
                         room + 3 * n->size,
                         .terms = room + 4 * n->size};
    return room != NULL;
}

static double average(const Group *s, const double *terms) {
    return total(terms, s->n->size) / (double)s->n->divisor;
}

/* Every sample has the same ones for group number `g` within it. */
static void load_parameters(const Group *s, int64_t g) {
    const Norm *n = s->n;
    if (n->channels == n->size && n->gamma.data && n->beta.data) { /* one for each element */
        read_run(&n->gamma, parameter_of(n, g, 0), n->size, s->gamma);
        read_run(&n->beta, parameter_of(n, g, 0), n->size, s->beta);
        return;
    }
    int64_t run = n->size / n->channels; /* the elements that share a parameter */
    for (int64_t p = 0; p < n->channels; p++) {
        double gamma = get_or(&n->gamma, g * n->channels + p, 1);
        double beta = get(&n->beta, g * n->channels + p);
        for (int64_t j = p * run; j < (p + 1) * run; j++) {
            s->gamma[j] = gamma;
            s->beta[j] = beta;
        }
    }
}

/* Reads a tensor and adds it to `values`, if it is there. */
static void add_group(const Group *s, const Array *tensor, int64_t g, double *values) {
    if (!tensor->data)
        return;
    read_group(s->n, tensor, g, s->terms);
    for (int64_t j = 0; j < s->n->size; j++)
        values[j] += s->terms[j];
}

static void load_input(const Group *s, int64_t g) {
    read_group(s->n, &s->n->x, g, s->x);
    add_group(s, &s->n->residual, g, s->x);
}

static void find_statistics(Group *s, int64_t g) {
    const Norm *n = s->n;
    if (n->frozen) {
        s->mean = get(&n->running_mean, g % n->groups);
        s->var = get(&n->running_var, g % n->groups);
    } else {
        s->mean = n->centered ? average(s, s->x) : 0;
        for (int64_t j = 0; j < n->size; j++)
            s->terms[j] = (s->x[j] - s->mean) * (s->x[j] - s->mean);
        s->var = average(s, s->terms);
    }
    s->rstd = 1 / sqrt(s->var + n->eps);
}

static void forward_group(Group *s, int64_t g) {
    const Norm *n = s->n;
    load_input(s, g);
    write_group(n, &n->sum, g, s->x);
    find_statistics(s, g);
    put(&n->mean, g, s->mean);
    put(&n->rstd, g, s->rstd);
    for (int64_t j = 0; j < n->size; j++)
        s->terms[j] = (s->x[j] - s->mean) * s->rstd * s->gamma[j] + s->beta[j];
    write_group(n, &n->y, g, s->terms);
}

static void update(const Norm *n, const Array *running, int64_t group, double fresh) {
    put(running, group, (1 - n->momentum) * get(running, group) + n->momentum * fresh);
}

WIDE_VECTORS static nc_status forward(const nc_call *call) {
    if (call->fusions)
        return fused_forward(call);
    Norm norm = norm_of(call);
    const Norm *n = &norm;
    Group s;
    if (!group_open(&s, n, call))
        return NC_UNSUPPORTED;
    for (int64_t group = 0; group < n->groups; group++) {
        long double means = 0;
        long double variances = 0;
        load_parameters(&s, group);
        for (int64_t g = group; g < n->count; g += n->groups) {
            forward_group(&s, g);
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

/* dgamma and dbeta have a sum for each element of the group, over the samples. */
static void backward_group(Group *s, int64_t g, double *dgamma, double *dbeta) {
    const Norm *n = s->n;
    double *xhat = s->x;
    double *w = s->dy;
    load_input(s, g);
    read_group(n, &n->dy, g, s->dy);
    if (n->frozen) {
        find_statistics(s, g);
    } else {
        s->mean = get(&n->mean, g);
        s->rstd = get(&n->rstd, g);
    }
    for (int64_t j = 0; j < n->size; j++) {
        xhat[j] = (s->x[j] - s->mean) * s->rstd;
        dgamma[j] += s->dy[j] * xhat[j];
        dbeta[j] += s->dy[j];
    }
    for (int64_t j = 0; j < n->size; j++) {
        w[j] = s->dy[j] * s->gamma[j];
        s->terms[j] = w[j] * xhat[j];
    }
    double mean_w = n->centered && !n->frozen ? average(s, w) : 0;
    double mean_w_xhat = n->frozen ? 0 : average(s, s->terms);
    double *dx = w;
    for (int64_t j = 0; j < n->size; j++)
        dx[j] = s->rstd * (w[j] - mean_w - xhat[j] * mean_w_xhat);
    add_group(s, &n->dsum, g, dx);
    write_group(n, &n->dx, g, dx);
    write_group(n, &n->dresidual, g, dx);
}

WIDE_VECTORS static nc_status backward(const nc_call *call) {
    if (call->fusions)
        return fused_backward(call);
    Norm norm = norm_of(call);
    const Norm *n = &norm;
    Group s;
    double *dgamma = call->scratch(call, 2 * sizeof(double) * (size_t)n->size);
    if (!dgamma || !group_open(&s, n, call))
        return NC_UNSUPPORTED;
    double *dbeta = dgamma + n->size;
    int64_t run = n->size / n->channels; /* the elements that share a parameter */
    for (int64_t group = 0; group < n->groups; group++) {
        for (int64_t j = 0; j < n->size; j++)
            dgamma[j] = dbeta[j] = 0;
        load_parameters(&s, group);
        for (int64_t g = group; g < n->count; g += n->groups)
            backward_group(&s, g, dgamma, dbeta);
        for (int64_t p = 0; p < n->channels; p++) {
            put(&n->dgamma, group * n->channels + p, total(dgamma + p * run, run));
            put(&n->dbeta, group * n->channels + p, total(dbeta + p * run, run));
        }
    }
    return NC_OK;
}

NC_SUBJECTS(r) {
    nc_subject *s = r->add(r, "cpu");
    s->ops = EVERY_OP;
    s->dtypes = EVERY_DTYPE;
    s->accepts = EVERY_CALL;
    accept_every_fusion(s);
    s->conventions = NC_DETERMINISTIC;
    s->forward = forward;
    s->backward = backward;
}
