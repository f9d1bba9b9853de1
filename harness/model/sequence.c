#include "model/sequence.h"

#include <string.h>

#include "model/patterns.h"
#include "model/resize_case.h"
#include "model/tidy_case.h"

/* The next member of a set, going round. */
static int next_member(uint32_t set, int from) {
    uint32_t later = set & (~1U << from);
    return __builtin_ctz(later ? later : set);
}

/* The greatest width below the case's that the subject takes, as far as half of it. */
static int64_t narrower(const Subject *subject, const Case *c) {
    int64_t width = case_view(c).group_size;
    int64_t half = subject_nearest_width(subject, c->op, MAX(width / 2, 1));
    return half < width ? half : subject_nearest_width(subject, c->op, 1);
}

static void change_shape(const Subject *subject, History history, Case *c) {
    View v = case_view(c);
    int64_t less = narrower(subject, c);
    if (history == AFTER_NARROWER)
        *c = case_resized_for(subject, c, v.groups, less);
    else if (history == AFTER_WIDER || history == STACKED_WIDER)
        *c = case_resized_for(subject, c, v.groups, 2 * v.group_size);
    else if (history == AFTER_RESHAPED) /* as many elements, where the width is even */
        *c = case_resized_for(subject, c, v.elements / less, less);
    else if (history == AFTER_SHORTER)
        c->shape.dims[0] = MAX(c->shape.dims[0] / 2, 1);
    else if (history == AFTER_EMPTY)
        c->shape.dims[0] = 0;
    else if (history == AFTER_TALLER)
        c->shape.dims[0] = 2 * c->shape.dims[0] + 1;
}

static void change_layout(Case *c) {
    enum { PAD = 8 }; /* elements, which keep the rows of every dtype aligned */
    int32_t pad = case_padded(c) ? 0 : PAD;
    if (OPS[c->op].by_rows)
        FOR_EACH_TENSOR (tensor, X_SHAPED_TENSORS)
            c->pad[tensor] = pad;
    else
        c->channels_last = c->channels_last ? 0 : X_SHAPED_TENSORS;
}

static void change_call(const Subject *subject, History history, Case *c) {
    const double other_eps = 0.25;
    const double other_momentum = 0.5;
    switch (history) {
    case AFTER_OTHER_SCALARS:
    case AFTER_WARM_UP:
        c->eps = subject_has_own_eps(subject) ? subject->eps : other_eps;
        c->momentum = subject->traits & HAS_OWN_MOMENTUM ? subject->momentum : other_momentum;
        break;
    case AFTER_OTHER_DTYPE:
        c->dtype = (Dtype)next_member(subject->dtypes, (int)c->dtype);
        break;
    case AFTER_OTHER_OP:
        c->op = (Op)next_member(subject->ops & ops_in(OPS[c->op].by_rows ? ROW_OPS : CHANNEL_OPS),
                                (int)c->op);
        break;
    case AFTER_OTHER_MODE:
    case STACKED_OTHER_MODE:
        c->options ^= OPTION(OPT_INFERENCE);
        break;
    case AFTER_OTHER_AFFINE:
        c->options ^= OPTION(OPT_NO_GAMMA) | OPTION(OPT_NO_BETA);
        break;
    case AFTER_OTHER_LAYOUT:
        change_layout(c);
        break;
    case AFTER_OTHER_GROUPS:
        c->groups = c->groups % 2 ? c->shape.dims[1] : c->groups / 2;
        break;
    default:
        change_shape(subject, history, c);
    }
}

static TensorSet changed_alone(History history) {
    static const TensorSet TENSORS_OF[HISTORY_COUNT] = {[AFTER_OTHER_X] = TENSOR(X),
                                                        [AFTER_OTHER_GAMMA] = TENSOR(GAMMA),
                                                        [AFTER_OTHER_BETA] = TENSOR(BETA),
                                                        [AFTER_OTHER_RUNNING] = RUNNING_STATISTICS};
    return TENSORS_OF[history];
}

/* A parameter changes in one entry alone, which a cache that checks a few samples does not see. */
static Pattern other_pattern(TensorId tensor) {
    if (tensor == GAMMA || tensor == BETA)
        return PATTERN_NUDGED;
    return tensor == RUNNING_VAR ? PATTERN_ONE : PATTERN_NEGATIVE;
}

bool other_call_of(const Subject *subject, const Case *c, Case *other) {
    Error why;
    if (c->history == NO_HISTORY || c->history == MANY_STEPS)
        return false;
    *other = *c;
    other->history = NO_HISTORY;
    TensorSet alone = changed_alone(c->history);
    FOR_EACH_TENSOR (tensor, alone)
        other->pattern[tensor] = other_pattern(tensor);
    other->seed += !alone;
    change_call(subject, c->history, other);
    if (c->history == AFTER_OVERFLOW) /* the step that loss scaling throws away */
        other->pattern[X] = other->pattern[DY] = PATTERN_INF;
    case_tidy(other);
    bool needs_no_change =
        c->history == AFTER_OTHER_VALUES || c->history == AFTER_WARM_UP || c->history == STACKED;
    bool changed = case_call_hash(other) != case_call_hash(c) || other->eps != c->eps ||
                   case_patterned(other) != case_patterned(c);
    return (changed || needs_no_change) && case_validate(other, &why) &&
           subject_admits(subject, other, &why);
}
