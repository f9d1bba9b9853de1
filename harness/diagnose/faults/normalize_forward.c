#include "diagnose/faults/normalize_forward.h"

static bool from_own_data(Trial *trial) {
    return sums_statistics(trial);
}

/* The second form is a whole formula with n-1, such as autograd differentiates. */
enum { IN_FORWARD_ALONE, THROUGHOUT, UNBIASED_FORMS };

static double bessel(const Norm *norm) {
    return norm->group.n / (norm->group.n - 1);
}

static void unbiased_variance(const Trial *trial, Norm *norm) {
    (void)trial;
    norm_set_statistics(norm, norm->mean, norm->var * bessel(norm));
}

static void biased_running_variance(const Trial *trial, Norm *norm) {
    (void)trial;
    norm->var /= bessel(norm);
}

static void unbias_only_once(const Trial *trial, Norm *norm) {
    if (trial->form == THROUGHOUT)
        biased_running_variance(trial, norm);
}

static void unbiased_variance_term(const Trial *trial, Norm *norm) {
    if (trial->form == THROUGHOUT)
        norm->mean_w_xhat *= bessel(norm);
}

const FaultKind UNBIASED_VARIANCE = {
    CAUSE_UNBIASED_VARIANCE,
    NORMALIZED_OUTPUTS,
    .forms = UNBIASED_FORMS,
    TEXTS("a variance divided by n-1", "a variance divided by n-1"),
    .prepare = from_own_data,
    .at = {
        .statistics = unbiased_variance, .y = unbias_only_once, .means = unbiased_variance_term}};

enum { DIVIDED_BY_N, N_OF_THE_BATCH, BIASED_FORMS };

static void miscounted_running_variance(const Trial *trial, Norm *norm) {
    double n = norm->group.n * (double)norm->group.data->c.shape.dims[0];
    biased_running_variance(trial, norm);
    if (trial->form == N_OF_THE_BATCH)
        norm->var *= n / (n - 1);
}

static bool can_miscount(Trial *trial) {
    return trial->form == DIVIDED_BY_N || !trial_op(trial)->across_batch;
}

const FaultKind BIASED_RUNNING_VARIANCE = {
    CAUSE_BIASED_RUNNING_VARIANCE,
    TENSOR(RUNNING_VAR),
    .forms = BIASED_FORMS,
    TEXTS("an update with the variance divided by n, where n-1 is due",
          "an update whose n/(n-1) counts the whole batch, where one sample is due"),
    .prepare = can_miscount,
    .at.y = miscounted_running_variance};

enum { SQUARES_OF_X, NO_MEAN, Y_OF_X, RMS_VARIANCE, RMS_CENTERED, CENTERING_FORMS };

static bool choose_centering(Trial *trial) {
    return trial_op(trial)->centered == (trial->form < RMS_VARIANCE) &&
           (sums_statistics(trial) || trial->form == Y_OF_X);
}

static void wrong_centering(const Trial *trial, Norm *norm) {
    const Group *group = &norm->group;
    int form = trial->form;
    double mean = group_total(group, norm->x, NULL) / group->n;
    double about = form < RMS_VARIANCE ? 0 : mean;
    double var =
        form == Y_OF_X ? norm->var : squares_about(norm, about, 0, group->size) / group->divisor;
    norm_set_statistics(norm, form == SQUARES_OF_X || form == RMS_CENTERED ? mean : 0, var);
}

const FaultKind WRONG_CENTERING = {
    CAUSE_WRONG_CENTERING,
    NORMALIZED_OUTPUTS,
    .forms = CENTERING_FORMS,
    TEXTS("a variance of x*x, with the mean not subtracted", "a norm that never subtracts the mean",
          "x * rstd in place of (x - mean) * rstd", "an RMS norm whose squares are centred",
          "an RMS norm that subtracts the mean"),
    .prepare = choose_centering,
    .at.statistics = wrong_centering};

enum { SAVES_VARIANCE, SAVES_SQUARE, SAVES_ROOT, SAVED_FORMS };

static void wrong_statistic(const Trial *trial, Norm *norm) {
    const double saved[SAVED_FORMS] = {norm->var, norm->var + norm->eps, 1 / norm->rstd};
    /* A square doubles rstd's share of error, and may round once more. */
    norm->rel =
        trial->form == SAVES_VARIANCE ? norm->e_var / MAX(norm->var, NEARLY_ZERO) : 3 * norm->rel;
    norm->rstd = saved[trial->form];
}

const FaultKind WRONG_STATISTIC = {CAUSE_WRONG_STATISTIC, TENSOR(RSTD), .forms = SAVED_FORMS,
                                   TEXTS("the variance itself",
                                         "var + eps, without the inverse root",
                                         "sqrt(var + eps), without the inverse"),
                                   .at.y = wrong_statistic};

enum { SQUARES_UNDIVIDED, SQUARES_DIVIDED, MEAN_UNDIVIDED, MEAN_UNBIASED, DIVISOR_FORMS };

static bool choose_divisor(Trial *trial) {
    if (trial->form < MEAN_UNDIVIDED)
        return sums_statistics(trial) &&
               trial_op(trial)->undivided == (trial->form == SQUARES_DIVIDED);
    return sums_statistics(trial) && trial_op(trial)->centered;
}

static void wrong_divisor(const Trial *trial, const Group *group, int sum, const Terms *terms,
                          Quotient *mean) {
    const double divisors[DIVISOR_FORMS] = {1, group->n, 1, group->n - 1};
    (void)terms;
    if (sum == (trial->form < MEAN_UNDIVIDED ? SUM_OF_SQUARES : SUM_OF_X))
        mean->divisor = divisors[trial->form];
}

const FaultKind WRONG_DIVISOR = {CAUSE_WRONG_DIVISOR,
                                 NORMALIZED_OUTPUTS,
                                 .forms = DIVISOR_FORMS,
                                 TEXTS("a sum of squares that is never divided by n",
                                       "a sum of squares divided by n, as in RMS norm",
                                       "a mean that is never divided by n",
                                       "a mean divided by n-1"),
                                 .prepare = choose_divisor,
                                 .at.sum = wrong_divisor};

enum { NO_ROOT, NO_INVERSE, ROOT_FORMS };

static bool takes_root(Trial *trial) {
    return computes_statistics(trial);
}

static void wrong_root(const Trial *trial, Norm *norm) {
    norm->rstd = trial->form == NO_ROOT ? norm->rstd * norm->rstd : 1 / norm->rstd;
}

const FaultKind WRONG_ROOT = {CAUSE_WRONG_ROOT,
                              NORMALIZED_OUTPUTS,
                              .forms = ROOT_FORMS,
                              TEXTS("a scale of 1/(var + eps), without the root",
                                    "a scale of sqrt(var + eps), without the inverse"),
                              .prepare = takes_root,
                              .at.statistics = wrong_root};

enum { MOMENTUM_FORMS = 4 };

static bool other_momentum(Trial *trial) {
    const double used[MOMENTUM_FORMS] = {1 - trial->computation.momentum, 0, DEFAULT_MOMENTUM, 1};
    trial->computation.momentum = used[trial->form];
    return true;
}

const FaultKind WRONG_MOMENTUM = {CAUSE_WRONG_MOMENTUM, RUNNING_STATISTICS, .forms = MOMENTUM_FORMS,
                                  TEXTS("an update with momentum and 1 - momentum swapped",
                                        "no update at all", "a built-in momentum of 0.1",
                                        "the new value alone"),
                                  .prepare = other_momentum};

enum { AFFINE_FORMS = 8 };

static void wrong_affine(const Trial *trial, Norm *norm) {
    for (int64_t i = 0; i < norm->group.size; i++) {
        double gamma = norm->gamma[i];
        double beta = norm->beta[i];
        const double used[AFFINE_FORMS][2] = {
            {gamma + 1, beta},     {gamma - 1, beta}, {1, beta},    {gamma, 0}, {1, 0},
            {gamma, beta * gamma}, {gamma, -beta},    {beta, gamma}};
        norm->gamma[i] = used[trial->form][0];
        norm->beta[i] = used[trial->form][1];
    }
}

static bool has_affine(Trial *trial) {
    return trial_op(trial)->parameters;
}

const FaultKind WRONG_AFFINE = {
    CAUSE_WRONG_AFFINE,
    X_SHAPED_TENSORS &NORMALIZED_OUTPUTS,
    .forms = AFFINE_FORMS,
    TEXTS("a scale of 1 + gamma, which NC_ZERO_CENTERED_GAMMA declares",
          "a scale of gamma alone, though NC_ZERO_CENTERED_GAMMA is declared",
          "a kernel that leaves out gamma", "a kernel that leaves out beta",
          "a kernel with neither gamma nor beta, which NC_NO_AFFINE declares",
          "(xhat + beta) * gamma", "beta subtracted", "gamma and beta swapped"),
    .prepare = has_affine,
    .at.operands = wrong_affine};
