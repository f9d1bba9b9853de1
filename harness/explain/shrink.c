#include "explain/shrink.h"

#include "base/portable_math.h"
#include "diagnose/hypotheses.h"
#include "model/case_id.h"
#include "model/patterns.h"
#include "model/resize_case.h"
#include "model/tidy_case.h"

/* A race gets this many calls to show itself, and must do so twice running. */
enum { RACE_CALLS = 12 };

/* Cases up to these sizes are cheap enough to try untiled, and on several seeds. */
enum { MOST_UNTILED = 1 << 19, MOST_RESEEDED = 1 << 12 };

typedef struct {
    Investigation *investigation;
    int finding;
    Case best;
    bool moved;
} Search;

enum { TEACHING_GROUPS = 2, TEACHING_SIZE = 4 };

bool can_teach(const Investigation *investigation, const Case *c) {
    View v = case_view(c);
    return investigation->run->edition < SECOND_EDITION ||
           (v.groups >= TEACHING_GROUPS && v.group_size >= TEACHING_SIZE);
}

/* These end the worker, so there is time for few tries, and no values to learn from. */
static bool costs_a_worker(Symptom symptom) {
    return symptom == SAW_CRASH || symptom == SAW_TIMEOUT || symptom == SAW_REFUSAL ||
           symptom == SAW_STRAY_ACCESS || symptom == SAW_MISALIGNED || symptom == SAW_DEVICE_FAULT;
}

static bool is_too_small(const Search *s, const Case *c) {
    View v = case_view(c);
    View best = case_view(&s->best);
    if (can_teach(s->investigation, c) ||
        costs_a_worker(s->investigation->findings[s->finding].symptom))
        return false;
    return v.groups < MIN(best.groups, TEACHING_GROUPS) ||
           v.group_size < MIN(best.group_size, TEACHING_SIZE);
}

/* A finding with no hypothesis covers any wrong values, and so could shrink to another's case. */
static bool shows_only_another_fault(const Search *s, const Failure *failure) {
    const Investigation *investigation = s->investigation;
    const Finding *own = &investigation->findings[s->finding];
    if (own->hypothesis != NO_HYPOTHESIS || direct_cause(failure) || failure->evidence.varies)
        return false;
    for (const Finding *f = investigation->findings;
         f < investigation->findings + investigation->finding_count; f++)
        if (f->merged_into < 0 && f->hypothesis != NO_HYPOTHESIS &&
            !hypothesis_at(f->hypothesis).kind->loose &&
            set_has(&failure->evidence.fits_sharply, f->hypothesis))
            return true;
    return false;
}

static bool fails_alike(const Search *s, Case c) {
    Investigation *investigation = s->investigation;
    const Finding *f = &investigation->findings[s->finding];
    for (int time = is_chance_race(f) ? 2 : 1; time > 0; time--) {
        Observation *seen = try_case(investigation, c, f->group.direction);
        if (!seen || !finding_covers(f, seen->failure) || seen->failure->score < f->least_score ||
            shows_only_another_fault(s, seen->failure))
            return false;
        seen->finding = s->finding;
    }
    return true;
}

static bool take(Search *s, Case c) {
    case_tidy(&c);
    if (case_hash(&c) == case_hash(&s->best) || is_too_small(s, &c) || !fails_alike(s, c))
        return false;
    s->best = c;
    s->moved = true;
    return true;
}

static Case without_options(Case c) {
    c.options = 0;
    c.own_dtype[Y] = 0;
    c.channels_last = c.unaligned = 0;
    memset(c.pad, 0, sizeof c.pad);
    return c;
}

/* A crash costs a new worker, so there is time for only a few, while a pass costs next to nothing.
 * The simplest cases of all therefore come first. */
static void try_simplest(Search *s) {
    static const int64_t WIDTHS[] = {1, 2, 3, 4, 5, 8, 16, 32};
    Case plain = s->best;
    plain.fill = FILL_NORMAL;
    plain.eps = DEFAULT_EPS;
    for (int as_is = 0; as_is < 2; as_is++)
        for (int64_t rows = 1; rows <= 2; rows++)
            for (int i = 0; i < COUNT_OF(WIDTHS); i++) {
                Case bare = without_options(plain);
                Case c = case_resized(as_is ? &plain : &bare, rows, WIDTHS[i]);
                if (case_elements(&c) < case_elements(&s->best) && take(s, c))
                    return;
            }
}

static void drop_options(Search *s) {
    Case c = without_options(s->best);
    if (take(s, c))
        return;
    FOR_EACH_TENSOR (tensor, s->best.unaligned) { /* usually one tensor is enough */
        c.unaligned = TENSOR(tensor);
        if (take(s, c))
            return;
    }
    for (int option = OPTION_COUNT - 1; option >= 0; option--) {
        if (!case_has(&s->best, (Option)option))
            continue;
        c = s->best;
        c.options &= ~OPTION(option);
        take(s, c);
    }
    for (TensorId tensor = NO_TENSOR + 1; tensor-- > 0;) { /* first all the tensors at once */
        TensorSet keep = tensor == NO_TENSOR ? 0 : ALL_TENSORS & ~TENSOR(tensor);
        c = s->best;
        c.channels_last &= keep;
        take(s, c);
        c = s->best;
        c.unaligned &= keep;
        take(s, c);
        c = s->best;
        FOR_EACH_TENSOR (dropped, ALL_TENSORS & ~keep)
            c.pad[dropped] = 0;
        take(s, c);
    }
}

static void simplify_data(Search *s) {
    Case c = s->best;
    c.history = NO_HISTORY;
    take(s, c);
    FOR_EACH_TENSOR (tensor, case_patterned(&s->best)) {
        c = s->best;
        c.pattern[tensor] = NO_PATTERN;
        take(s, c);
    }
    c = s->best;
    c.dtype = F32;
    take(s, c);
    c = s->best;
    c.fill = FILL_NORMAL;
    take(s, c);
    c = s->best;
    c.eps = DEFAULT_EPS;
    take(s, c);
    c = s->best;
    c.momentum = DEFAULT_MOMENTUM;
    take(s, c);
    c = s->best;
    c.dropout = DEFAULT_DROPOUT;
    memset(c.broadcast, 0, sizeof c.broadcast);
    take(s, c);
    c = s->best;
    c.own_dtype[Y] = 0;
    take(s, c);
    c = s->best;
    c.tile = 0;
    if (case_elements(&c) <= MOST_UNTILED)
        take(s, c);
}

/* The data follows the shape, so a small case may pass by luck once its axes change. */
static bool take_on_any_seed(Search *s, Case c) {
    int seeds = case_elements(&c) <= MOST_RESEEDED && c.shape.rank != s->best.shape.rank ? 4 : 1;
    for (; seeds > 0; seeds--, c.seed++)
        if (take(s, c))
            return true;
    return false;
}

/* Joins an axis with the next, where they play the same part. */
static bool join_axes(Case *c, int axis) {
    Shape *shape = &c->shape;
    if (OPS[c->op].by_rows ? axis + 1 == c->axis : axis < 2)
        return false;
    shape->dims[axis] *= shape->dims[axis + 1];
    memmove(&shape->dims[axis + 1], &shape->dims[axis + 2],
            sizeof(int64_t) * (size_t)(shape->rank - axis - 2));
    shape->dims[--shape->rank] = 0;
    c->axis -= axis < c->axis;
    return true;
}

static void drop_axes(Search *s) {
    Case c = s->best;
    for (int axis = c.shape.rank - 2; axis >= 0; axis--)
        join_axes(&c, axis);
    if (OPS[c.op].by_rows && c.axis == 0) { /* one row reads better as 1 by n */
        c.shape = (Shape){2, {1, c.shape.dims[0]}};
        c.axis = 1;
    }
    if (take_on_any_seed(s, c))
        return;
    for (int axis = s->best.shape.rank - 2; axis >= 0; axis--) {
        c = s->best;
        if (c.shape.rank > 2 && join_axes(&c, axis))
            take(s, c);
    }
}

/* What is being made smaller: an axis, in steps, or with axis -1 the number of groups. */
typedef struct {
    int axis;
    int64_t step;
} Size;

static int64_t value_of(const Case *c, Size size) {
    return size.axis < 0 ? c->groups : c->shape.dims[size.axis] / size.step;
}

static bool take_value(Search *s, Size size, int64_t value) {
    Case c = s->best;
    if (value < 1 || value >= value_of(&c, size))
        return false;
    if (size.axis < 0) {
        c.shape.dims[1] = c.shape.dims[1] / c.groups * value;
        c.groups = value;
    } else {
        c.shape.dims[size.axis] = value * size.step;
    }
    return take(s, c);
}

/* Failure need not be monotonic in size, so small values come first, and ones with the same
 * remainder last. Bisection between them finds a threshold exactly. */
static void reduce(Search *s, Size size) {
    enum { SMALL = 9 };
    for (int64_t value = 1; value <= SMALL; value++)
        if (take_value(s, size, value))
            return;
    int64_t passes = SMALL;
    int64_t power = INT64_C(1) << floor_log2(value_of(&s->best, size) | 1);
    /* Thresholds usually lie at a power of two. */
    for (int64_t near = power - 1; near <= power + 1 && near > SMALL; near++) {
        if (near >= value_of(&s->best, size) || take_value(s, size, near))
            break;
        passes = near;
    }
    while (passes + 1 < value_of(&s->best, size) && has_time(s->investigation)) {
        int64_t middle = (passes + value_of(&s->best, size)) / 2;
        passes = take_value(s, size, middle) ? passes : middle;
    }
    for (; power > SMALL; power /= 2)
        take_value(s, size, value_of(&s->best, size) - power);
}

static void reduce_listed(Search *s, const SizeList *list, int axis) {
    for (int i = 0; i < list->count; i++)
        if (take_value(s, (Size){axis, 1}, list->sizes[i]))
            return;
}

static void reduce_sizes(Search *s) {
    const Subject *subject = s->investigation->subject;
    if (OPS[s->best.op].by_rows)
        reduce_listed(s, &subject->sizes[COLS_LIST], s->best.shape.rank - 1);
    else
        reduce_listed(s, &subject->sizes[CHANNELS_LIST], 1);
    reduce(s, (Size){-1, 1});
    for (int axis = s->best.shape.rank - 1; axis >= 0; axis--) {
        const Case *c = &s->best;
        int64_t step = c->op == GROUP_NORM && axis == 1 ? c->groups : 1;
        if (axis == c->shape.rank - 1 && subject->cols_multiple &&
            subject_limits_width(subject, c->op) &&
            c->shape.dims[axis] % subject->cols_multiple == 0)
            step = subject->cols_multiple;
        if (axis == c->shape.rank - 1 && case_has(c, OPT_QUANT_BLOCKS) &&
            c->shape.dims[axis] % case_scale_block(c) == 0)
            step = MAX(step, case_scale_block(c));
        reduce(s, (Size){axis, step});
    }
}

void shrink(Investigation *investigation, int finding) {
    Finding *f = &investigation->findings[finding];
    Search s = {investigation, finding, f->group.smallest, true};
    Settings usual = investigation->settings;
    if (is_chance_race(f)) {
        investigation->settings.repeat = MAX(usual.repeat, RACE_CALLS);
        f->group.repeat = 16 * investigation->settings.repeat;
    }
    /* If the cause needs no hypothesis, nothing need be spent on diagnosis. */
    investigation->settings.thorough = f->hypothesis != NO_HYPOTHESIS;
    if (costs_a_worker(f->symptom))
        try_simplest(&s);
    while (s.moved && has_time(investigation)) {
        s.moved = false;
        drop_axes(&s);
        drop_options(&s);
        reduce_sizes(&s);
        simplify_data(&s);
    }
    f->group.smallest = s.best;
    investigation->settings = usual;
}
