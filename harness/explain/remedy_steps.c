#include "explain/remedy_steps.h"

/* What the failures of a run have in them. */
typedef struct {
    bool has_cause[CAUSE_COUNT];
    bool any_describable, all_describable;
    TensorSet wrong, unwritten;
    uint32_t dtypes;
} Signs;

/* How an undeclared convention can show. */
static bool is_describable(Cause cause) {
    static const Cause DESCRIBABLE[] = {CAUSE_UNKNOWN,
                                        CAUSE_EPS_OUTSIDE_ROOT,
                                        CAUSE_WRONG_EPS,
                                        CAUSE_WRONG_STATISTIC,
                                        CAUSE_WRONG_AFFINE,
                                        CAUSE_ONE_PASS_VARIANCE,
                                        CAUSE_ACCUMULATES,
                                        CAUSE_OVERWRITES,
                                        CAUSE_NARROW_INTERMEDIATES,
                                        CAUSE_NONDETERMINISTIC,
                                        CAUSE_INTERMEDIATE_OVERFLOW,
                                        CAUSE_OVERRUN,
                                        CAUSE_UNWRITTEN,
                                        CAUSE_UNINITIALIZED_READ,
                                        CAUSE_STOCHASTIC_ROUNDING,
                                        CAUSE_BATCH_DEPENDENT,
                                        CAUSE_NONFINITE_HANDLING,
                                        CAUSE_WRONG_ACTIVATION,
                                        CAUSE_WRONG_MODULATION,
                                        CAUSE_SCALE_INVERTED};
    for (int i = 0; i < COUNT_OF(DESCRIBABLE); i++)
        if (cause == DESCRIBABLE[i])
            return true;
    return false;
}

static Signs signs_of(const SubjectRun *run) {
    Signs signs = {.all_describable = true};
    for (const FailureGroup *g = run->groups; g < run->groups + run->group_count; g++) {
        signs.has_cause[g->cause] = true;
        signs.any_describable |= is_describable(g->cause);
        signs.all_describable &= is_describable(g->cause);
    }
    for (int64_t i = 0; i < run->count; i++)
        for (Direction d = 0; d < DIRECTION_COUNT; d++) {
            const Failure *failure = run->records[i].failures[d];
            if (!failure)
                continue;
            signs.wrong |= failure->wrong;
            signs.dtypes |= 1U << run->cases[i].dtype;
            if (failure->symptom == SAW_UNWRITTEN)
                signs.unwritten |= TENSOR(failure->tensor);
        }
    return signs;
}

/* A module's arguments and parameters are its claim, so it is never offered to drop them. */
static int add_eps_steps(const SubjectRun *run, const Signs *signs, RemedyStep *steps) {
    static const double USUAL[] = {1e-5, 1e-6, 1e-12, 1e-8, 1e-3};
    if (!signs->has_cause[CAUSE_WRONG_EPS] || subject_has_own_eps(&run->subject) ||
        is_inferred(&run->subject.inferred))
        return 0;
    for (int i = 0; i < COUNT_OF(USUAL); i++)
        steps[i] = (RemedyStep){0, USUAL[i], CHECKS_LESS};
    return COUNT_OF(USUAL);
}

int remedy_steps(const SubjectRun *run, bool hides_wrong_affine,
                 RemedyStep steps[MOST_REMEDY_STEPS]) {
    const Subject *s = &run->subject;
    Signs signs = signs_of(run);
    signs.has_cause[CAUSE_WRONG_AFFINE] |= hides_wrong_affine;
    if (!signs.any_describable)
        return 0;
    uint64_t calls = s->accepts | s->always;
    uint64_t gates = NC_GATE_AFTER | NC_GATE_BEFORE;
    bool halves = signs.dtypes & (NC_F16 | NC_BF16);
    bool adds = s->has[BACKWARD] && !run->is_python;
    /* A wider budget would only hide a fault that has been named as something else. */
    bool may_widen = signs.all_describable;
    bool centres = may_widen && (s->ops & ~(NC_RMS_NORM | NC_L2_NORM));
    bool drops_affine =
        may_widen && !is_inferred(&s->inferred) && (signs.wrong & TENSOR(Y)) &&
        (signs.has_cause[CAUSE_WRONG_AFFINE] || (signs.unwritten & PARAMETER_GRADIENTS));
    bool drops_statistics =
        signs.has_cause[CAUSE_WRONG_STATISTIC] || (signs.unwritten & SAVED_STATISTICS);
    /* Within a rank, the one that lets less through comes first. */
    const struct {
        uint64_t convention;
        StepRank rank;
        bool is_worth_a_try;
    } all[] = {
        {NC_ADDS_TO_DX, AS_STRICT, adds && !(s->always & NC_IN_PLACE_GRAD)},
        {NC_ADDS_TO_DPARAMS, AS_STRICT, adds},
        {NC_F32_PARAMS, AS_STRICT, halves && !run->is_python},
        {NC_ZERO_CENTERED_GAMMA, AS_STRICT, true},
        {NC_EPS_AS_FLOOR, AS_STRICT, s->ops & NC_L2_NORM},
        {NC_GELU_TANH, AS_STRICT, calls & NC_GELU},
        {NC_SIGMOID_GATE, AS_STRICT, calls & gates},
        {NC_PLAIN_MOD_SCALE, AS_STRICT, calls & NC_MODULATE},
        {NC_INVERSE_SCALE, AS_STRICT, calls & option_flags(QUANTIZERS)},
        {NC_APPROXIMATE_TANH, WIDER_BUDGET, may_widen && (calls & (gates | NC_SILU | NC_GELU))},
        {NC_BACKWARD_FROM_Y, WIDER_BUDGET, may_widen && s->has[BACKWARD]},
        {NC_SHIFTED_VARIANCE, WIDER_BUDGET, centres},
        {NC_ONE_PASS_VARIANCE, WIDER_BUDGET, centres},
        {NC_STOCHASTIC_ROUNDING, WIDER_BUDGET, signs.has_cause[CAUSE_STOCHASTIC_ROUNDING]},
        {NC_NARROW_INTERMEDIATES, WIDER_BUDGET, may_widen && halves},
        {NC_DETERMINISTIC, CHECKS_LESS, s->conventions & NC_DETERMINISTIC},
        {NC_BATCH_INVARIANT, CHECKS_LESS, s->conventions & NC_BATCH_INVARIANT},
        {NC_NO_SAVED_STATS, CHECKS_LESS, drops_statistics && !(s->conventions & NC_NO_SAVED_STATS)},
        {NC_NO_BETA, CHECKS_LESS, drops_affine && !(s->conventions & NC_NO_BETA)},
        {NC_NO_AFFINE, CHECKS_LESS, drops_affine && !(s->conventions & NC_NO_AFFINE)},
    };
    int count = 0;
    for (int i = 0; i < COUNT_OF(all); i++)
        if (all[i].is_worth_a_try)
            steps[count++] = (RemedyStep){all[i].convention, 0, all[i].rank};
    return count + add_eps_steps(run, &signs, steps + count);
}
