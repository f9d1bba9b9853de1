#include "model/subject.h"

#include <inttypes.h>

#include "base/portable_math.h"
#include "model/case_tensors.h"
#include "model/tidy_case.h"

static const uint64_t LAYOUT_FLAGS = NC_CHANNELS_LAST | NC_MIXED_LAYOUTS;

static bool validate_field(const char *field, uint64_t bits, bool for_calls, Error *error) {
    for (; bits; bits &= bits - 1) {
        int bit = __builtin_ctzll(bits);
        bool is_call_flag = has_bit(option_flags(ALL_OPTIONS), bit);
        if (!flag_name(bits))
            return FAIL(error, "`%s` has the unknown bit %d; use the flags in normcheck.h", field,
                        bit);
        if (for_calls != is_call_flag)
            return FAIL(error, "%s is in `%s`; move it to %s", flag_name(bits), field,
                        is_call_flag ? "`accepts` or `always`" : "`conventions`");
    }
    return true;
}

static bool validate_sizes(const Subject *s, Error *error) {
    const SizeList *channels = &s->sizes[CHANNELS_LIST];
    const SizeList *groups = &s->sizes[GROUPS_LIST];
    if (s->sizes[COLS_LIST].count && (s->cols_multiple || s->max_cols))
        return FAIL(error, "`cols` lists its widths; leave out `cols_multiple` and `max_cols`");
    if (channels->count && !(s->ops & ops_in(CHANNEL_OPS)))
        return FAIL(error, "`channels` is for group, instance and batch norm; use `cols`");
    if (groups->count && !(s->ops & NC_GROUP_NORM))
        return FAIL(error, "`groups` is for group norm alone; leave it out");
    for (int i = 0; i < channels->count; i++)
        for (int j = 0; j < groups->count; j++)
            if (channels->sizes[i] % groups->sizes[j] == 0)
                return true;
    return !channels->count || !groups->count ||
           FAIL(error, "none of its `groups` divides any of its `channels`; mend either list");
}

static bool validate_fusions(const Subject *s, Error *error) {
    uint64_t flags = s->accepts | s->always;
    FOR_EACH_OPTION (option, FUSIONS) {
        const OptionInfo *info = &OPTIONS[option];
        if (!(flags & info->flag.bit))
            continue;
        if (!(s->ops & ops_in(info->ops)))
            return FAIL(error, "%s has no meaning in %s; leave it out", info->flag.name,
                        OPS[__builtin_ctz(s->ops)].name);
        if (info->varies && !(flags & option_flags(info->varies)))
            return FAIL(error, "%s has no meaning without %s; declare that too", info->flag.name,
                        flag_name(option_flags(info->varies)));
    }
    return choices_validate(&s->choices, flags, error);
}

static bool validate_fields(const Subject *s, Error *error) {
    if (s->device != NC_HOST && s->device != NC_CUDA)
        return FAIL(error, "`device` is %d; set it to NC_HOST or NC_CUDA", (int)s->device);
    if (!s->ops || (s->ops & ~ops_in(ANY_OP)))
        return FAIL(error, "`ops` is %#x; set it to ops such as NC_LAYER_NORM", s->ops);
    if (!s->dtypes || (s->dtypes & ~X_DTYPES))
        return FAIL(error, "`dtypes` is %#x; set it to dtypes such as NC_F32", s->dtypes);
    if (!s->has[FORWARD] && !s->has[BACKWARD])
        return FAIL(error, "it has no entry point; set `forward`, `backward` or both");
    if (s->eps != 0 && !(s->eps >= LEAST_EPS && s->eps <= MOST_EPS))
        return FAIL(error, "`eps` is %g; use 1e-30 to 1e6, or 0 to be given any", s->eps);
    if (s->cols_multiple < 0 || s->cols_multiple > MOST_DECLARED_SIZE || s->max_cols < 0 ||
        (s->max_cols && s->max_cols < s->cols_multiple))
        return FAIL(error,
                    "no width up to 2^22 fits `cols_multiple` %" PRId64 " and `max_cols` %" PRId64
                    "; 0 means no limit",
                    s->cols_multiple, s->max_cols);
    if ((s->always & NC_IN_PLACE_GRAD) && (s->conventions & NC_ADDS_TO_DX))
        return FAIL(error, "dx cannot both lie over dy and be added to; drop NC_IN_PLACE_GRAD or "
                           "NC_ADDS_TO_DX");
    return validate_sizes(s, error) && validate_field("accepts", s->accepts, true, error) &&
           validate_field("always", s->always, true, error) &&
           validate_field("conventions", s->conventions, false, error) &&
           validate_fusions(s, error);
}

void subject_complete(Subject *s) {
    if ((s->choices.y_dtypes & X_DTYPES) && !(s->accepts & NC_OWN_Y_DTYPE))
        s->always |= NC_OWN_Y_DTYPE;
    int64_t needed = choices_width_multiple(
        &s->choices, s->always | (s->always & option_flags(QUANTIZERS) ? s->accepts : 0));
    if (needed > 1 && s->cols_multiple >= 0 && s->cols_multiple <= MOST_DECLARED_SIZE &&
        !s->sizes[COLS_LIST].count) {
        int64_t declared = MAX(s->cols_multiple, 1);
        s->cols_multiple = declared / common_divisor(declared, needed) * needed;
    }
}

bool subject_validate(const Subject *s, Error *error) {
    if (!*s->name)
        return FAIL(error, "a subject has no name; give one to add()");
    return validate_fields(s, error) || FAIL(error, "subject '%s': %s", s->name, error->text);
}

uint64_t subject_flags_for(const Subject *s, Op op) {
    uint64_t flags = 0;
    FOR_EACH_OPTION (option, subject_has_fusions(s) ? ALL_OPTIONS : ALL_OPTIONS & ~FUSIONS)
        if (op_is(op, OPTIONS[option].ops))
            flags |= OPTIONS[option].flag.bit;
    /* A subject with no channel op that declares a layout can only mean its row ops. */
    if (!(s->ops & ops_in(CHANNEL_OPS)))
        flags |= (s->accepts | s->always) & LAYOUT_FLAGS;
    if (s->device == NC_HOST)
        flags &= ~NC_STREAMS;
    if (!s->has[FORWARD])
        flags &= ~NC_IN_PLACE;
    if (!s->has[BACKWARD])
        flags &= ~(NC_OPTIONAL_GRADS | NC_IN_PLACE_GRAD);
    if (s->conventions & NC_ADDS_TO_DX)
        flags &= ~NC_IN_PLACE_GRAD;
    if (s->conventions & NC_NO_AFFINE)
        flags &= ~(NC_OPTIONAL_AFFINE | NC_OPTIONAL_GRADS | NC_RMS_BETA);
    if (s->conventions & NC_NO_BETA)
        flags &= ~NC_RMS_BETA;
    return flags;
}

static uint64_t declared(const Subject *s) {
    uint64_t flags = s->accepts | s->always;
    return flags | implied_flags(flags);
}

uint64_t subject_takes(const Subject *s, Op op) {
    return declared(s) & subject_flags_for(s, op);
}

uint64_t subject_always(const Subject *s) {
    /* Mixed layouts are met by any layout, so they make no call channels-last. */
    return s->always | (implied_flags(s->always & ~CHOICE_FLAGS) & ~s->accepts);
}

bool subject_limits_width(const Subject *s, Op op) {
    return OPS[op].by_rows || !(s->ops & ops_in(ROW_OPS));
}

int64_t subject_nearest_width(const Subject *s, Op op, int64_t width) {
    if (!subject_limits_width(s, op))
        return width;
    int64_t multiple = MAX(s->cols_multiple, 1);
    int64_t steps = (width + multiple - 1) / multiple;
    if (s->max_cols)
        steps = MIN(steps, s->max_cols / multiple);
    return size_list_nearest(&s->sizes[COLS_LIST], steps * multiple);
}

bool subject_lists_channels(const Subject *s, Op op) {
    return (!OPS[op].by_rows && s->sizes[CHANNELS_LIST].count) ||
           (op == GROUP_NORM && s->sizes[GROUPS_LIST].count);
}

static bool admits_sizes(const Subject *s, const Case *c, Error *why) {
    int64_t width = subject_limits_width(s, c->op) ? case_view(c).group_size : 0;
    if (s->cols_multiple && width % s->cols_multiple)
        return FAIL(why, "it takes only widths in multiples of %" PRId64, s->cols_multiple);
    if (s->max_cols && width > s->max_cols)
        return FAIL(why, "it takes only widths up to %" PRId64, s->max_cols);
    const int64_t sizes[SIZE_LIST_COUNT] = {width, OPS[c->op].by_rows ? 0 : c->shape.dims[1],
                                            c->op == GROUP_NORM ? c->groups : 0};
    for (SizeListId list = 0; list < SIZE_LIST_COUNT; list++)
        if (sizes[list] && !size_list_takes(&s->sizes[list], sizes[list]))
            return FAIL(why, "it takes only the %s that it lists", SIZE_LIST_NAMES[list]);
    return true;
}

uint64_t case_needs(const Case *c) {
    return option_flags(case_all_options(c));
}

static bool admits_flags(const Subject *s, const Case *c, Error *why) {
    uint64_t needs = case_needs(c);
    uint64_t meaningful = subject_flags_for(s, c->op);
    uint64_t allowed = declared(s) & (meaningful | LAYOUT_FLAGS);
    if (c->op == BATCH_NORM && (needs & NC_INFERENCE))
        allowed |= NC_RUNNING_STATS; /* inference has nothing else to go by */
    if (s->conventions & NC_NO_AFFINE) {
        if (case_tensors(c, 0) & PARAMETER_TENSORS)
            return FAIL(why, "it declares NC_NO_AFFINE");
        allowed |= NC_OPTIONAL_AFFINE;
    }
    if ((s->conventions & NC_NO_BETA) && (case_tensors(c, 0) & TENSOR(BETA)))
        return FAIL(why, "it declares NC_NO_BETA");
    if ((s->conventions & NC_NO_BETA) && !case_has(c, OPT_NO_GAMMA))
        allowed |= NC_OPTIONAL_AFFINE;
    if (needs & ~allowed)
        return FAIL(why, "it does not accept %s", flag_name(needs & ~allowed));
    uint64_t missing = subject_always(s) & meaningful & ~needs & ~CHOICE_FLAGS;
    FOR_EACH_OPTION (option, missing ? ALL_OPTIONS : 0)
        if ((missing & OPTIONS[option].flag.bit) && option_acts(c, option))
            return FAIL(why, "it always takes %s", OPTIONS[option].flag.name);
    return true;
}

bool subject_admits(const Subject *s, const Case *c, Error *why) {
    if (c->fill == FILL_GIVEN)
        return FAIL(why, "its data came from files; see `normcheck compare`");
    if (!has_bit(s->ops, c->op))
        return FAIL(why, "it has no %s", OPS[c->op].name);
    if (!has_bit(s->dtypes, c->dtype))
        return FAIL(why, "it has no %s", DTYPES[c->dtype].name);
    if (subject_has_own_eps(s) && c->eps != s->eps)
        return FAIL(why, "it takes only eps %s", number_text(s->eps).text);
    if ((s->traits & HAS_OWN_MOMENTUM) && case_has(c, OPT_RUNNING) && !case_has(c, OPT_INFERENCE) &&
        c->momentum != s->momentum)
        return FAIL(why, "it takes only momentum %s", number_text(s->momentum).text);
    if (!admits_sizes(s, c, why))
        return false;
    if (case_has(c, OPT_VIEW) && !(s->traits & TAKES_VIEWS))
        return FAIL(why, "only PyTorch's tensors can start inside their storage");
    if (!s->has[FORWARD] && !case_access(c, s->conventions, BACKWARD).writes)
        return FAIL(why, "it has no forward, and the case has no backward");
    return admits_flags(s, c, why) && choices_admit(&s->choices, c, why);
}

Subject subject_in_edition(const Subject *s, int edition, OpSet asked) {
    Subject drawn = *s;
    OpSet ops = s->ops & (ops_of_edition(edition) | asked);
    drawn.ops = ops ? ops : s->ops;
    drawn.accepts = s->accepts & flags_of_edition(edition);
    drawn.accepts |= implied_flags(s->accepts & ~drawn.accepts) & flags_of_edition(edition);
    drawn.accepts |= s->accepts & s->always;
    return edition < NEWEST_EDITION ? drawn : *s;
}

LongText subject_unchecked(const Subject *s, int edition) {
    LongText list = {""};
    uint64_t undeclared = 0;
    for (Direction d = 0; d < DIRECTION_COUNT; d++)
        if (!s->has[d])
            list_append(&list, DIRECTION_NAMES[d]);
    for (Op op = 0; op < OP_COUNT; op++) {
        if (has_bit(s->ops, op))
            undeclared |= subject_flags_for(s, op) & ~declared(s) & flags_of_edition(edition);
        else if (OPS[op].edition <= edition)
            list_append(&list, OPS[op].name);
    }
    for (Dtype dtype = 0; dtype < X_DTYPE_COUNT; dtype++)
        if (!has_bit(s->dtypes, dtype))
            list_append(&list, DTYPES[dtype].name);
    if (s->cols_multiple > 1 || s->max_cols || s->sizes[COLS_LIST].count)
        list_append(&list, "other widths");
    for (SizeListId axis = CHANNELS_LIST; axis < SIZE_LIST_COUNT; axis++)
        if (s->sizes[axis].count)
            list_append(&list, short_text("other %s", SIZE_LIST_NAMES[axis]).text);
    if (subject_has_own_eps(s))
        list_append(&list, "other eps");
    if (s->conventions & NC_NO_SAVED_STATS)
        list_append(&list, "mean and rstd");
    undeclared &= ~FUSION_FLAGS; /* a kernel without one is another kernel, and lacks nothing */
    for (; undeclared; undeclared &= undeclared - 1)
        list_append(&list, flag_name(undeclared));
    return list;
}
