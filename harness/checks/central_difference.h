/* One central difference of a forward, and its comparison with a subject's gradient. It takes
 * no value from the analytic backward, only the budget that the gradient is allowed.
 * docs/explanation/checks.md explains the step and the bounds. */
#pragma once

#include "checks/compare.h"
#include "checks/formulas.h"

/* How the subject's gradients fared over many probes. */
typedef struct {
    Comparisons gradients; /* each `index` is an element of the worst probe */
    const char *along;     /* the direction of dx's worst probe; NULL for a single element */
} Differences;

Outcome differences_outcome(const Differences *differences);

/* Adds one difference, and says whether it is the worst so far. `zero` is what a gradient of all
 * zeros would have given in place of `got`. */
bool tally_difference(Comparison *comparison, double got, double zero, double want, double bound,
                      int64_t index);

typedef struct {
    Pipeline *base;          /* at the group, with its forward and its backward done */
    const DtypeInfo *format; /* of the forward that is differenced */
    double fixed_step;       /* or 0 */
    Rule rule;
    double *dx, *e_dx; /* the subject's, less whatever was added to it */
    double *p, *plus, *minus, *w, *terms;
    double best_tau, tau;
    double sum_w, sum_w_xhat;
    bool has_nan; /* in dx, where its budget is bounded */
    const char *along;
    int64_t element;
} Probe;

bool probe_open(Probe *probe, Pipeline *base, Dtype dtype, Pool *pool);

/* The number of directions that dx is probed along, and of groups that it is probed in. */
int64_t probe_directions(const CaseData *data, int64_t most_columns);
int64_t probe_groups(const CaseData *data);
int64_t probe_group(const CaseData *data, int64_t number);

/* Moves to a group. `e_y` is that of the forward to be differenced, or NULL for the base's own. */
void probe_enter(Probe *probe, int64_t index, const Values *dx, const double *e_y);

/* Steps x both ways, into plus and minus. Directions are taken in order, from 0. False if no
 * useful step exists in this format. */
bool probe_step(Probe *probe, int64_t direction, int64_t most_columns);

/* Stores those elements of a group's array that the step moves, into the whole tensor. */
void probe_store(const Probe *probe, const Values *to, const double *from);

/* Each side is a forward's y, with how far rounding may have moved it. */
void probe_judge(const Probe *probe, Bounded plus, Bounded minus, Differences *differences);

/* Most differences agree with no allowance for the forwards' rounding, whose bounds are most of the
 * work. Where `probe_may_clear`, the second counts such a one. Any other is for probe_judge. */
bool probe_may_clear(const Probe *probe, const Differences *differences);
bool probe_clears(const Probe *probe, const double *plus, const double *minus,
                  Differences *differences);

/* y is linear in gamma and beta, so one step of all their entries gives the whole gradient. */
typedef struct {
    ParameterSums estimate, rounding;
} ParameterProbe;

ParameterProbe parameter_probe_open(const CaseData *data, Pool *pool);

/* `terms` is scratch. */
void parameter_probe_add(const ParameterProbe *probe, const Group *group, const double *dy,
                         Bounded plus, Bounded minus, double *terms);

/* A subject's gradients, and the budgets that the reference gave those of gamma and beta. */
typedef struct {
    const CaseData *data;
    const Tensors *got, *budgets;
    const ParameterProbe
        *probes; /* by tensor, where the GPU filter has taken their sums; or NULL */
} Gradients;

/* `steps` holds each entry's step, or is NULL for steps of 1. */
void parameter_probe_judge(const ParameterProbe *probe, const Gradients *gradients, TensorId tensor,
                           const double *steps, Rule rule, Differences *differences);
