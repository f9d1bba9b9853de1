#include "diagnose/faults/eps.h"

#include <stdlib.h>

static bool applies_eps(Trial *trial) {
    return computes_statistics(trial);
}

enum { ADDED_TO_ROOT, ADDED_TO_RSTD, OUTSIDE_FORMS };

static void eps_outside_root(const Trial *trial, Norm *norm) {
    /* eps is left as what keeps the variance from zero, which the budget needs. */
    if (trial->form == ADDED_TO_ROOT) {
        norm->rstd = 1 / (sqrt(norm->var) + norm->eps);
        norm->eps *= norm->eps;
    } else {
        norm->rstd = 1 / sqrt(norm->var) + norm->eps;
        norm->eps = 0;
    }
}

const FaultKind EPS_OUTSIDE_ROOT = {
    CAUSE_EPS_OUTSIDE_ROOT,        NORMALIZED_OUTPUTS,
    .forms = OUTSIDE_FORMS,        TEXTS("1/(sqrt(var) + eps)", "1/sqrt(var) + eps"),
    .prepare = applies_eps,        .at.statistics = eps_outside_root,
    .control = WRONG_AT_LARGE_EPS, .needs_values = true};

static const double COMMON_EPS[] = {0, 1e-5, 1e-6, 1e-3, 1e-4, 1e-7, 1e-8, 1e-12, 0x1p-23};
enum {
    EPS_TWICE = COUNT_OF(COMMON_EPS),
    EPS_SQUARED,
    EPS_NEGATED,
    EPS_BEFORE_DIVISION,
    EPS_UNDER_MAX,
    EPS_IN_F32,
    EPS_FORMS
};

static bool choose_eps(Trial *trial) {
    double eps = trial->seen->data->c.eps;
    double n = (double)trial->seen->data->whole_group_size;
    const double derived[] = {2 * eps, eps * eps, -eps, eps / n, 0, (float)eps};
    trial->value =
        trial->form < EPS_TWICE ? COMMON_EPS[trial->form] : derived[trial->form - EPS_TWICE];
    return computes_statistics(trial) && trial->value != eps &&
           (trial->form != EPS_IN_F32 || trial->seen->data->c.dtype == F64);
}

static void other_eps(const Trial *trial, Norm *norm) {
    norm->eps = trial->form == EPS_UNDER_MAX ? MAX(norm->eps - norm->var, 0) : trial->value;
    norm_set_statistics(norm, norm->mean, norm->var);
}

static Text describe_fitted_eps(Hypothesis hypothesis, double fitted) {
    (void)hypothesis;
    return short_text("a kernel that behaves as if eps were %s", number_text(fitted).text);
}

static Text describe_eps(Hypothesis hypothesis, double fitted) {
    static const char *const DERIVED[] = {
        "eps added twice",
        "eps squared",
        "eps subtracted",
        "eps added to the sum of squares, before the division by n",
        "max(var, eps) in place of var + eps",
        "eps passed as an f32"};
    (void)fitted;
    if (hypothesis.form < EPS_TWICE)
        return describe_fitted_eps(hypothesis, COMMON_EPS[hypothesis.form]);
    return short_text("%s", DERIVED[hypothesis.form - EPS_TWICE]);
}

const FaultKind WRONG_EPS = {CAUSE_WRONG_EPS,       NORMALIZED_OUTPUTS,
                             .forms = EPS_FORMS,    .describe = describe_eps,
                             .prepare = choose_eps, .at.statistics = other_eps,
                             .needs_values = true};

/* The rstd that the subject used for a group: as saved, or else by regression of y on x. */
static double rstd_used(Trial *trial, int64_t index) {
    if (trial->got.of[RSTD].data)
        return values_at(&trial->got.of[RSTD], index);
    Computation right = computation_of(trial->seen->data);
    Pipeline pipeline;
    if (!pipeline_open(&pipeline, &right, &trial->pool))
        return NAN;
    pipeline_load(&pipeline, index, &right.inputs.of[X]);
    pipeline_reduce(&pipeline);
    const Norm *norm = pipeline.norm;
    double *y = norm->terms;
    double *slope = norm->xhat;
    values_load(&trial->got.of[Y], norm->group.slice, y);
    for (int64_t i = 0; i < norm->group.size; i++) {
        y[i] -= norm->beta[i];
        slope[i] = (norm->x[i] - norm->mean) * norm->gamma[i];
    }
    return group_dot(&norm->group, y, slope).total / group_sum(&norm->group, slope).squares;
}

/* eps shows most clearly in the group with the least variance. Two digits are kept, so that a
 * single group cannot be fitted whatever its error. */
static bool fit_eps(Trial *trial) {
    const WrongOutputs *seen = trial->seen;
    if (seen->direction != FORWARD || !(seen->data->tensors & (TENSOR(Y) | TENSOR(RSTD))))
        return false;
    int64_t least = 0;
    for (int64_t index = 1; index < seen->data->view.groups; index++)
        if (seen->variances[index] < seen->variances[least])
            least = index;
    double rstd = rstd_used(trial, least);
    trial->value =
        strtod(short_text("%.2g", 1 / (rstd * rstd) - seen->variances[least]).text, NULL);
    return trial->value > 0 && trial->value < INFINITY;
}

const FaultKind FITTED_EPS = {
    CAUSE_WRONG_EPS,    NORMALIZED_OUTPUTS,         .forms = 1,     .describe = describe_fitted_eps,
    .prepare = fit_eps, .at.statistics = other_eps, .fitted = true, .needs_values = true};

enum { FLOOR_UNDECLARED, FLOOR_MISSING, CONVENTION_FORMS };

static bool choose_convention(Trial *trial) {
    const CaseData *data = trial->seen->data;
    return data->c.op == L2_NORM && computes_statistics(trial) &&
           eps_is_floor(data) == (trial->form == FLOOR_MISSING);
}

static void other_convention(const Trial *trial, Norm *norm) {
    norm->eps_is_floor = trial->form == FLOOR_UNDECLARED;
}

const FaultKind EPS_CONVENTION = {
    CAUSE_WRONG_EPS,
    NORMALIZED_OUTPUTS,
    .forms = CONVENTION_FORMS,
    TEXTS("x / max(norm, eps), which NC_EPS_AS_FLOOR declares",
          "x / sqrt(sum of squares + eps), though NC_EPS_AS_FLOOR is declared"),
    .prepare = choose_convention,
    .at.operands = other_convention,
    .needs_values = true};
