/* Faults in the forward's formula. */
#include <stdlib.h>

#include "diagnose/hypothesis.h"

static bool from_own_data(Fit *fit) {
    return computes_statistics(fit) && !fit->oracle->group.frozen;
}

static void unbiased_variance(const Fit *fit, Group *g, Step step) {
    if (step == AFTER_STATISTICS)
        set_statistics(g, g->mean, g->var * g->n / (g->n - 1));
    if (step == AFTER_NORMALIZE && fit->form == 1) /* so that the running one is not scaled twice */
        g->var *= (g->n - 1) / g->n;
    if (step == AFTER_MEANS && fit->form == 1) /* autograd differentiates the divisor too */
        g->mean_w_xhat *= g->n / (g->n - 1);
}

const Family UNBIASED_VARIANCE = {
    CAUSE_UNBIASED_VARIANCE, 2,
    COMPUTED_OUTPUTS,        from_own_data,
    unbiased_variance,       TEXTS("a variance divided by n-1", "a variance divided by n-1")};

static void biased_running_variance(const Fit *fit, Group *g, Step step) {
    (void)fit;
    if (step == AFTER_NORMALIZE)
        g->var *= (g->n - 1) / g->n;
}

const Family BIASED_RUNNING_VARIANCE = {
    CAUSE_BIASED_RUNNING_VARIANCE,
    1,
    TENSOR(RUNNING_VAR),
    NULL,
    biased_running_variance,
    TEXTS("an update with the variance divided by n, where n-1 is due")};

static bool applies_eps(Fit *fit) {
    return computes_statistics(fit);
}

static void eps_outside_root(const Fit *fit, Group *g, Step step) {
    if (step != AFTER_STATISTICS)
        return;
    g->rstd = fit->form ? 1 / sqrt(g->var) + g->eps : 1 / (sqrt(g->var) + g->eps);
    g->eps = fit->form ? 0 : g->eps * g->eps; /* for the budget */
}

const Family EPS_OUTSIDE_ROOT = {
    CAUSE_EPS_OUTSIDE_ROOT, 2,
    COMPUTED_OUTPUTS,       applies_eps,
    eps_outside_root,       TEXTS("1/(sqrt(var) + eps)", "1/sqrt(var) + eps")};

static const double COMMON_EPS[] = {0, 1e-5, 1e-6, 1e-3, 1e-4, 1e-7, 1e-8, 1e-12, 0x1p-23};
enum {
    EPS_TWICE = COUNT_OF(COMMON_EPS),
    EPS_SQUARED,
    EPS_NEGATED,
    EPS_BEFORE_DIVISION,
    EPS_AS_FLOOR,
    EPS_FORMS
};

static bool choose_eps(Fit *fit) {
    double eps = fit->problem->c.eps;
    const double derived[] = {2 * eps, eps * eps, -eps, eps / fit->oracle->group.n, 0};
    fit->value = fit->form < EPS_TWICE ? COMMON_EPS[fit->form] : derived[fit->form - EPS_TWICE];
    return computes_statistics(fit) && fit->value != eps;
}

static void other_eps(const Fit *fit, Group *g, Step step) {
    if (step != AFTER_STATISTICS)
        return;
    g->eps = fit->form == EPS_AS_FLOOR ? MAX(g->eps - g->var, 0) : fit->value;
    set_statistics(g, g->mean, g->var);
}

static Text describe_fitted_eps(int form, double fitted) {
    (void)form;
    Text result;
    SET_TEXT(result.text, "a kernel that behaves as if eps were %s", number_text(fitted).text);
    return result;
}

static Text describe_eps(int form, double fitted) {
    static const char *const DERIVED[] = {
        "eps added twice", "eps squared", "eps subtracted",
        "eps added to the sum of squares, before the division by n",
        "max(var, eps) in place of var + eps"};
    (void)fitted;
    if (form < EPS_TWICE)
        return describe_fitted_eps(form, COMMON_EPS[form]);
    Text result;
    SET_TEXT(result.text, "%s", DERIVED[form - EPS_TWICE]);
    return result;
}

const Family WRONG_EPS = {CAUSE_WRONG_EPS, EPS_FORMS, COMPUTED_OUTPUTS,
                          choose_eps,      other_eps, .describe = describe_eps};

/* The rstd that the subject used for a group: as saved, or else by regression of y on x. */
static double rstd_used(const Fit *fit, int64_t index) {
    if (fit->got.of[RSTD].data)
        return values_at(&fit->got.of[RSTD], index);
    Group *g = &fit->oracle->group;
    group_load(g, &fit->problem->inputs, index);
    values_load(&fit->got.of[Y], g->slice, g->y);
    for (int64_t i = 0; i < g->size; i++) {
        g->y[i] -= g->beta[i];
        g->xhat[i] = (g->x[i] - fit->means[index]) * g->gamma[i];
    }
    return group_dot(g, g->y, g->xhat).total / group_sum(g, g->xhat).squares;
}

/* eps shows most clearly in the group with the least variance. Two digits are kept, so that a
 * single group cannot be fitted whatever its error. */
static bool fit_eps(Fit *fit) {
    if (fit->direction != FORWARD || !(fit->problem->tensors & (TENSOR(Y) | TENSOR(RSTD))))
        return false;
    int64_t least = 0;
    for (int64_t index = 1; index < fit->problem->view.groups; index++)
        least = fit->variances[index] < fit->variances[least] ? index : least;
    double rstd = rstd_used(fit, least);
    Text digits;
    SET_TEXT(digits.text, "%.2g", 1 / (rstd * rstd) - fit->variances[least]);
    fit->value = fit->evidence->fitted = strtod(digits.text, NULL);
    return fit->value > 0 && fit->value < INFINITY;
}

const Family FITTED_EPS = {CAUSE_WRONG_EPS, 1,         COMPUTED_OUTPUTS,
                           fit_eps,         other_eps, .describe = describe_fitted_eps};

enum { SQUARES_OF_X, NO_MEAN, Y_OF_X, RMS_VARIANCE, RMS_CENTERED, CENTERING_FORMS };

static bool choose_centering(Fit *fit) {
    return fit->oracle->group.centered == (fit->form < RMS_VARIANCE) &&
           (from_own_data(fit) || fit->form == Y_OF_X);
}

static void wrong_centering(const Fit *fit, Group *g, Step step) {
    if (step != AFTER_STATISTICS)
        return;
    double mean = group_sum(g, g->x).total / g->n;
    double about = fit->form < RMS_VARIANCE ? 0 : mean;
    double var = fit->form == Y_OF_X ? g->var : squares_about(g, about, 0, g->size) / g->n;
    set_statistics(g, fit->form == SQUARES_OF_X || fit->form == RMS_CENTERED ? mean : 0, var);
}

const Family WRONG_CENTERING = {
    CAUSE_WRONG_CENTERING,
    CENTERING_FORMS,
    COMPUTED_OUTPUTS,
    choose_centering,
    wrong_centering,
    TEXTS("a variance of x*x, with the mean not subtracted", "a norm that never subtracts the mean",
          "x * rstd in place of (x - mean) * rstd", "an RMS norm whose squares are centred",
          "an RMS norm that subtracts the mean")};

static void wrong_statistic(const Fit *fit, Group *g, Step step) {
    const double saved[] = {g->var, g->var + g->eps, 1 / g->rstd};
    if (step != AFTER_NORMALIZE)
        return;
    g->rel = fit->form == 0 ? g->e_var / MAX(g->var, 1e-300) : 3 * g->rel;
    g->rstd = saved[fit->form];
}

const Family WRONG_STATISTIC = {CAUSE_WRONG_STATISTIC,
                                3,
                                TENSOR(RSTD),
                                NULL,
                                wrong_statistic,
                                TEXTS("the variance itself", "var + eps, without the inverse root",
                                      "sqrt(var + eps), without the inverse")};

enum {
    ONE_PLUS_GAMMA,
    BARE_GAMMA,
    NO_GAMMA,
    NO_BETA,
    NEITHER,
    BETA_FIRST,
    BETA_NEGATED,
    SWAPPED,
    AFFINE_FORMS
};

static void wrong_affine(const Fit *fit, Group *g, Step step) {
    for (int64_t i = 0; step == AFTER_LOAD && i < g->size; i++) {
        double gamma = g->gamma[i];
        double beta = g->beta[i];
        const double gammas[] = {gamma + 1, gamma - 1, 1, gamma, 1, gamma, gamma, beta};
        const double betas[] = {beta, beta, beta, 0, 0, beta * gamma, -beta, gamma};
        g->gamma[i] = gammas[fit->form];
        g->beta[i] = betas[fit->form];
    }
}

const Family WRONG_AFFINE = {
    CAUSE_WRONG_AFFINE,
    AFFINE_FORMS,
    TENSOR(Y) | TENSOR(DX),
    NULL,
    wrong_affine,
    TEXTS("a scale of 1 + gamma, which NC_ZERO_CENTERED_GAMMA declares",
          "a scale of gamma alone, though NC_ZERO_CENTERED_GAMMA is declared",
          "a kernel that leaves out gamma", "a kernel that leaves out beta",
          "a kernel with neither gamma nor beta, which NC_NO_AFFINE declares",
          "(xhat + beta) * gamma", "beta subtracted", "gamma and beta swapped")};
