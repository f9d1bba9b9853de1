/* Faults in how the statistics are finished, updated, or fed. */
#include "diagnose/hypothesis.h"

static bool choose_divisor(Fit *fit) {
    const Group *g = &fit->oracle->group;
    return computes_statistics(fit) && !g->frozen && (fit->form == 0 || g->centered);
}

static void wrong_divisor(const Fit *fit, Group *g, Step step) {
    if (step != AFTER_STATISTICS)
        return;
    const double means[] = {g->mean, g->mean * g->n, g->mean * g->n / (g->n - 1)};
    double squares = squares_about(g, means[fit->form], 0, g->size);
    set_statistics(g, means[fit->form], fit->form == 0 ? squares : squares / g->n);
}

const Family WRONG_DIVISOR = {CAUSE_WRONG_DIVISOR,
                              3,
                              COMPUTED_OUTPUTS,
                              choose_divisor,
                              wrong_divisor,
                              TEXTS("a sum of squares that is never divided by n",
                                    "a mean that is never divided by n", "a mean divided by n-1")};

static bool takes_root(Fit *fit) {
    return computes_statistics(fit);
}

static void wrong_root(const Fit *fit, Group *g, Step step) {
    if (step == AFTER_STATISTICS)
        g->rstd = fit->form ? 1 / g->rstd : g->rstd * g->rstd;
}

const Family WRONG_ROOT = {CAUSE_WRONG_ROOT,
                           2,
                           COMPUTED_OUTPUTS,
                           takes_root,
                           wrong_root,
                           TEXTS("a scale of 1/(var + eps), without the root",
                                 "a scale of sqrt(var + eps), without the inverse")};

static bool other_momentum(Fit *fit) {
    double *momentum = &fit->problem->c.momentum;
    const double used[] = {1 - *momentum, 0, DEFAULT_MOMENTUM, 1};
    *momentum = used[fit->form];
    return true;
}

const Family WRONG_MOMENTUM = {CAUSE_WRONG_MOMENTUM,
                               4,
                               RUNNING_STATISTICS,
                               other_momentum,
                               NULL,
                               TEXTS("an update with momentum and 1 - momentum swapped",
                                     "no update at all", "a built-in momentum of 0.1",
                                     "the new value alone")};

static bool forget_residual(Fit *fit) {
    fit->problem->inputs.of[RESIDUAL].data = NULL;
    return fit->problem->tensors & TENSOR(RESIDUAL);
}

const Family RESIDUAL_IGNORED = {CAUSE_RESIDUAL_IGNORED,
                                 1,
                                 ALL_OUTPUTS,
                                 forget_residual,
                                 keep_given_statistics,
                                 TEXTS("x alone, without the residual")};
