/* Faults in the backward's formula. */
#include "diagnose/hypothesis.h"
#include "oracle/stages/normalize.h"

static void scale_dx(Group *g, double by) {
    for (int64_t i = 0; i < g->size; i++) {
        g->dx[i] *= by;
        g->e_dx[i] = g->e_dx[i] * fabs(by) + 1e-300;
    }
}

/* A term that is scaled up has its errors scaled with it. */
static void scale_terms(Group *g, Step step, double mean_term, double variance_term) {
    if (step == AFTER_MEANS) {
        g->mean_w *= mean_term;
        g->mean_w_xhat *= variance_term;
    }
    for (int64_t i = 0; step == AFTER_DX && i < g->size; i++)
        g->e_dx[i] *= MAX(MAX(fabs(mean_term), fabs(variance_term)), 1);
}

enum { NO_VARIANCE_TERM, NO_MEAN_TERM, NO_TERMS, NO_DX, NO_DSUM, MISSING_FORMS };

static bool choose_missing(Fit *fit) {
    if (fit->form != NO_DSUM)
        return true;
    fit->problem->inputs.of[DSUM].data = NULL;
    return fit->problem->tensors & TENSOR(DSUM);
}

static void missing_dx_term(const Fit *fit, Group *g, Step step) {
    if (fit->form <= NO_TERMS)
        scale_terms(g, step, fit->form == NO_VARIANCE_TERM, fit->form == NO_MEAN_TERM);
    if (fit->form == NO_DX && step == AFTER_DX)
        scale_dx(g, 0);
}

const Family MISSING_DX_TERM = {CAUSE_MISSING_DX_TERM,
                                MISSING_FORMS,
                                TENSOR(DX),
                                choose_missing,
                                missing_dx_term,
                                TEXTS("a backward without the variance term, xhat * mean(w * xhat)",
                                      "a backward without the mean term, mean(w)",
                                      "a backward with neither the mean term nor the variance term",
                                      "a backward with no term at all: it is all zeros",
                                      "a backward that does not add dsum")};

static bool choose_extra(Fit *fit) {
    return fit->form ? fit->oracle->group.frozen : !fit->oracle->group.centered;
}

static void extra_dx_term(const Fit *fit, Group *g, Step step) {
    if (step == AFTER_MEANS) {
        g->centered = true;
        g->frozen = false;
        reference_means(g);
    } else if (step == AFTER_DX) {
        g->centered = OPS[fit->problem->c.op].centered;
        g->frozen = case_frozen(&fit->problem->c);
    }
}

const Family EXTRA_DX_TERM = {
    CAUSE_EXTRA_DX_TERM,
    2,
    TENSOR(DX),
    choose_extra,
    extra_dx_term,
    TEXTS("a backward with LayerNorm's mean term, which RMS norm does not have",
          "a training backward, with terms for statistics that inference holds fixed")};

enum {
    TERM_FORMS = 13,
    NO_RSTD = TERM_FORMS,
    RSTD_TWICE,
    NEGATED,
    SUMS_OF_DY,
    GAMMA_LAST,
    DX_FORMS
};

static void wrong_dx_term(const Fit *fit, Group *g, Step step) {
    double n = g->n;
    double bessel = n / (n - 1);
    const double factors[TERM_FORMS][2] = {{-1, 1},
                                           {1, -1},
                                           {-1, -1},
                                           {n, 1},
                                           {1, n},
                                           {n, n},
                                           {1, 2},
                                           {1, 0.5},
                                           {1, bessel},
                                           {bessel, bessel},
                                           {1, 1 / g->rstd},
                                           {1, g->rstd},
                                           {1, 1 / (g->rstd * g->rstd)}};
    if (fit->form < TERM_FORMS)
        scale_terms(g, step, factors[fit->form][0], factors[fit->form][1]);
    else if (fit->form <= NEGATED && step == AFTER_DX)
        scale_dx(g, fit->form == NO_RSTD ? 1 / g->rstd : fit->form == RSTD_TWICE ? g->rstd : -1);
    if (fit->form < SUMS_OF_DY || step != AFTER_MEANS || g->frozen)
        return;
    g->mean_w = g->centered ? group_sum(g, g->dy).total / n : 0;
    g->mean_w_xhat = group_dot(g, g->dy, g->xhat).total / n;
    if (fit->form != GAMMA_LAST)
        return;
    for (int64_t i = 0; i < g->size; i++)
        g->w[i] = g->gamma[i] * (g->dy[i] - g->mean_w - g->xhat[i] * g->mean_w_xhat) + g->mean_w +
                  g->xhat[i] * g->mean_w_xhat;
}

const Family WRONG_DX_TERM = {
    CAUSE_WRONG_DX_TERM,
    DX_FORMS,
    TENSOR(DX),
    NULL,
    wrong_dx_term,
    TEXTS("a mean term of the wrong sign", "a variance term of the wrong sign",
          "mean and variance terms of the wrong sign", "a mean term that is not divided by n",
          "a variance term that is not divided by n",
          "mean and variance terms that are not divided by n", "a variance term that is doubled",
          "a variance term that is halved", "a variance term divided by n-1",
          "mean and variance terms divided by n-1", "a variance term that lacks one factor of rstd",
          "a variance term with one factor of rstd too many",
          "a variance term that lacks two factors of rstd",
          "a backward that lacks the outer factor rstd", "a backward that applies rstd twice",
          "a backward of the wrong sign",
          "mean and variance terms that sum dy in place of dy * gamma",
          "gamma applied after the terms are subtracted, instead of to dy")};

enum { WITH_GAMMA, WITH_X, WITHOUT_RSTD, WITHOUT_MEAN, WITH_Y, WITHOUT_XHAT, DGAMMA_FORMS };

static void wrong_dgamma_term(const Fit *fit, Group *g, Step step) {
    for (int64_t i = 0; step == AFTER_DX && i < g->size; i++) {
        const double factors[] = {g->xhat[i],        g->x[i], g->x[i] - g->mean,
                                  g->x[i] * g->rstd, g->y[i], 1};
        const double errors[] = {g->e_xhat[i],
                                 g->e_x[i],
                                 g->e_xhat[i] / g->rstd,
                                 g->e_xhat[i],
                                 g->e_y[i] + half_ulp(g->y[i], g->precision.format),
                                 0};
        g->xhat[i] = factors[fit->form];
        g->e_xhat[i] = errors[fit->form];
        g->dy[i] *= fit->form == WITH_GAMMA ? g->gamma[i] : 1;
    }
}

const Family WRONG_DGAMMA_TERM = {CAUSE_WRONG_DGAMMA_TERM,
                                  DGAMMA_FORMS,
                                  PARAMETER_GRADIENTS,
                                  NULL,
                                  wrong_dgamma_term,
                                  TEXTS("a sum with dy * gamma in place of dy", "a sum of dy * x",
                                        "a sum of dy * (x - mean), without rstd",
                                        "a sum of dy * x * rstd, without the mean",
                                        "a sum of dy * y", "a sum of dy alone")};

enum { LAST_SAMPLE, FIRST_SAMPLE, AVERAGED, BATCH_FORMS };

static bool choose_batch(Fit *fit) {
    return fit->problem->view.N > 1 && !fit->problem->c.tile;
}

static void batch_not_summed(const Fit *fit, Group *g, Step step) {
    const View *v = &fit->problem->view;
    bool across = OPS[fit->problem->c.op].across_batch;
    int64_t kept = fit->form == LAST_SAMPLE ? v->N - 1 : 0;
    for (int64_t i = 0; step == AFTER_DX && i < g->size; i++)
        g->dy[i] *=
            fit->form == AVERAGED ? 1 / (double)v->N : (across ? i / v->S : g->sample) == kept;
}

const Family BATCH_NOT_SUMMED = {CAUSE_BATCH_NOT_SUMMED,
                                 BATCH_FORMS,
                                 PARAMETER_GRADIENTS,
                                 choose_batch,
                                 batch_not_summed,
                                 TEXTS("the last sample's share alone",
                                       "the first sample's share alone",
                                       "the mean over the batch, in place of the sum")};

static bool forget_addends(Fit *fit) {
    bool added = false;
    FOR_EACH_TENSOR (tensor, GRADIENTS) {
        added |= fit->problem->inputs.of[tensor].data != NULL;
        fit->problem->inputs.of[tensor].data = NULL;
    }
    return added;
}

const Family OVERWRITES = {
    CAUSE_OVERWRITES, 1,    GRADIENTS,
    forget_addends,   NULL, TEXTS("the gradient alone, without what the tensor held before")};
