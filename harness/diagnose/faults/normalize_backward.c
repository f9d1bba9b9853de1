#include "diagnose/faults/normalize_backward.h"

/* What a form multiplies the two terms of dx by, and all of dx. */
typedef struct {
    double mean_term, variance_term, whole;
} Factors;

/* A term that is scaled up has its errors scaled with it. They must be those of the unscaled terms:
 * scaled twice, the budget would outgrow the value, and anything would fit. */
static void scale_dx(Norm *norm, Factors by) {
    double on_errors = MAX(MAX(fabs(by.mean_term), fabs(by.variance_term)), 1) * fabs(by.whole);
    double mean_term = norm->mean_w * by.mean_term;
    double slope = norm->mean_w_xhat * by.variance_term;
    double last_roundings = norm->rel + norm->precision.few;
    for (int64_t i = 0; i < norm->group.size; i++) {
        if (!norm->frozen)
            norm->dx[i] = norm->rstd * (norm->w[i] - mean_term - norm->xhat[i] * slope);
        norm->dx[i] *= by.whole;
        norm->e_dx[i] =
            norm->e_dx[i] * on_errors + fabs(norm->dx[i]) * last_roundings + NEARLY_ZERO;
    }
}

enum { NO_DSUM = 4, MISSING_FORMS };
static const Factors MISSING[MISSING_FORMS] = {
    {1, 0, 1}, {0, 1, 1}, {0, 0, 1}, {1, 1, 0}, {1, 1, 1}};

static bool choose_missing(Trial *trial) {
    if (trial->form != NO_DSUM)
        return true;
    trial->computation.inputs.of[DSUM].data = NULL;
    return trial->seen->data->tensors & TENSOR(DSUM);
}

static void missing_dx(const Trial *trial, Norm *norm) {
    scale_dx(norm, MISSING[trial->form]);
}

const FaultKind MISSING_DX_TERM = {
    CAUSE_MISSING_DX_TERM,
    INPUT_GRADIENTS,
    .forms = MISSING_FORMS,
    TEXTS("a backward without the variance term, xhat * mean(w * xhat)",
          "a backward without the mean term, mean(w)",
          "a backward with neither the mean term nor the variance term",
          "a backward with no term at all: it is all zeros", "a backward that does not add dsum"),
    .prepare = choose_missing,
    .at = {.dx = missing_dx}};

enum { MEAN_TERM_UNCENTERED, TERMS_WHEN_FROZEN, TERM_UNDER_FLOOR, EXTRA_FORMS };

static bool choose_extra(Trial *trial) {
    if (trial->form == TERMS_WHEN_FROZEN)
        return case_frozen(&trial->seen->data->c);
    if (trial->form == TERM_UNDER_FLOOR)
        return eps_is_floor(trial->seen->data);
    return !trial_op(trial)->centered;
}

static void extra_terms(const Trial *trial, Norm *norm) {
    if (trial->form == TERM_UNDER_FLOOR) {
        norm->eps_is_floor = false;
    } else {
        norm->centered = true;
        norm->frozen = false;
    }
    norm_means(norm);
}

const FaultKind EXTRA_DX_TERM = {
    CAUSE_EXTRA_DX_TERM,
    INPUT_GRADIENTS,
    .forms = EXTRA_FORMS,
    TEXTS("a backward with LayerNorm's mean term, which RMS norm does not have",
          "a training backward, with terms for statistics that inference holds fixed",
          "a backward that differentiates the norm even where it is below eps"),
    .prepare = choose_extra,
    .at.means = extra_terms};

enum { SUMS_OF_DY = 16, GAMMA_LAST, DX_FORMS };

static Factors wrong_factors(int form, const Norm *norm) {
    double n = norm->group.divisor;
    double bessel = norm->group.n / (norm->group.n - 1);
    double rstd = norm->rstd;
    const Factors factors[DX_FORMS] = {{-1, 1, 1},
                                       {1, -1, 1},
                                       {-1, -1, 1},
                                       {n, 1, 1},
                                       {1, n, 1},
                                       {n, n, 1},
                                       {1, 2, 1},
                                       {1, 0.5, 1},
                                       {1, bessel, 1},
                                       {bessel, bessel, 1},
                                       {1, 1 / rstd, 1},
                                       {1, rstd, 1},
                                       {1, 1 / (rstd * rstd), 1},
                                       {1, 1, 1 / rstd},
                                       {1, 1, rstd},
                                       {1, 1, -1},
                                       {1, 1, 1},
                                       {1, 1, 1}};
    return factors[form];
}

static void wrong_terms(const Trial *trial, Norm *norm) {
    const Group *group = &norm->group;
    if (trial->form < SUMS_OF_DY || norm->frozen)
        return;
    norm->mean_w = norm->centered ? group_total(group, norm->dy, NULL) / group->divisor : 0;
    norm->mean_w_xhat = group_total(group, norm->dy, norm->xhat) / group->divisor;
    if (trial->form != GAMMA_LAST)
        return;
    for (int64_t i = 0; i < group->size; i++) {
        double terms = norm->mean_w + norm->xhat[i] * norm->mean_w_xhat;
        norm->w[i] = norm->gamma[i] * (norm->dy[i] - terms) + terms;
    }
}

static void wrong_dx(const Trial *trial, Norm *norm) {
    scale_dx(norm, wrong_factors(trial->form, norm));
}

const FaultKind WRONG_DX_TERM = {
    CAUSE_WRONG_DX_TERM, INPUT_GRADIENTS, .forms = DX_FORMS,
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
          "gamma applied after the terms are subtracted, instead of to dy"),
    .at = {.means = wrong_terms, .dx = wrong_dx}};

enum { WITH_GAMMA, DGAMMA_FORMS = 6 };

static void wrong_dgamma_term(const Trial *trial, Norm *norm) {
    for (int64_t i = 0; i < norm->group.size; i++) {
        const Estimate in_place_of_xhat[DGAMMA_FORMS] = {
            {norm->xhat[i], norm->e_xhat[i]},
            {norm->x[i], norm->e_x ? norm->e_x[i] : 0},
            {norm->x[i] - norm->mean, norm->e_xhat[i] / norm->rstd},
            {norm->x[i] * norm->rstd, norm->e_xhat[i]},
            {norm->y[i], norm->e_y[i] + half_ulp(norm->y[i], norm->precision.format)},
            {1, 0}};
        norm->xhat[i] = in_place_of_xhat[trial->form].value;
        norm->e_xhat[i] = in_place_of_xhat[trial->form].error;
        if (trial->form == WITH_GAMMA)
            norm->dy[i] *= norm->gamma[i];
    }
}

const FaultKind WRONG_DGAMMA_TERM = {
    CAUSE_WRONG_DGAMMA_TERM, PARAMETER_GRADIENTS, .forms = DGAMMA_FORMS,
    TEXTS("a sum with dy * gamma in place of dy", "a sum of dy * x",
          "a sum of dy * (x - mean), without rstd", "a sum of dy * x * rstd, without the mean",
          "a sum of dy * y", "a sum of dy alone"),
    .at.dx = wrong_dgamma_term};

enum { LAST_SAMPLE, FIRST_SAMPLE, AVERAGED, BATCH_FORMS };

static bool has_batch(Trial *trial) {
    return trial->seen->data->view.N > 1 && !trial->seen->data->c.tile;
}

static void batch_not_summed(const Trial *trial, Norm *norm) {
    int64_t samples = trial->seen->data->view.N;
    int64_t kept = trial->form == LAST_SAMPLE ? samples - 1 : 0;
    for (int64_t i = 0; i < norm->group.size; i++)
        if (trial->form == AVERAGED)
            norm->dy[i] /= (double)samples;
        else if (sample_of(&norm->group, i) != kept)
            norm->dy[i] = 0;
}

const FaultKind BATCH_NOT_SUMMED = {CAUSE_BATCH_NOT_SUMMED,
                                    PARAMETER_GRADIENTS,
                                    .forms = BATCH_FORMS,
                                    TEXTS("the last sample's share alone",
                                          "the first sample's share alone",
                                          "the mean over the batch, in place of the sum"),
                                    .prepare = has_batch,
                                    .at.dx = batch_not_summed};

static bool forget_addends(Trial *trial) {
    bool added = false;
    FOR_EACH_TENSOR (tensor, GRADIENTS) {
        added |= trial->computation.inputs.of[tensor].data != NULL;
        trial->computation.inputs.of[tensor].data = NULL;
    }
    return added;
}

const FaultKind OVERWRITES = {CAUSE_OVERWRITES, GRADIENTS, .forms = 1,
                              TEXTS("the gradient alone, without what the tensor held before"),
                              .prepare = forget_addends};
