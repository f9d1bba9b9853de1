#include "model/subject.h"

#include <inttypes.h>

#include "model/case_tensors.h"

enum {
    ROW_OPS = NC_LAYER_NORM | NC_RMS_NORM,
    CHANNEL_OPS = NC_GROUP_NORM | NC_INSTANCE_NORM | NC_BATCH_NORM,
    ALL_OPS = ROW_OPS | CHANNEL_OPS,
    ALL_DTYPES = (1 << DTYPE_COUNT) - 1
};

#define NAMED(flag) flag, #flag
const Flag CALL_FLAGS[CALL_FLAG_COUNT] = {
    {NAMED(NC_OPTIONAL_AFFINE), ALL_OPS},
    {NAMED(NC_OPTIONAL_GRADS), ALL_OPS},
    {NAMED(NC_INFERENCE), ALL_OPS},
    {NAMED(NC_STRIDED), ROW_OPS},
    {NAMED(NC_CHANNELS_LAST), CHANNEL_OPS},
    {NAMED(NC_MIXED_LAYOUTS), CHANNEL_OPS},
    {NAMED(NC_UNALIGNED), ALL_OPS},
    {NAMED(NC_IN_PLACE), ALL_OPS},
    {NAMED(NC_IN_PLACE_GRAD), ALL_OPS},
    {NAMED(NC_EMPTY), ALL_OPS},
    {NAMED(NC_RESIDUAL), ROW_OPS},
    {NAMED(NC_RMS_BETA), NC_RMS_NORM},
    {NAMED(NC_RUNNING_STATS), NC_INSTANCE_NORM | NC_BATCH_NORM},
    {NAMED(NC_STREAMS), ALL_OPS},
};
const Flag CONVENTIONS[CONVENTION_COUNT] = {
    {NAMED(NC_ADDS_TO_DX), ALL_OPS},
    {NAMED(NC_ADDS_TO_DPARAMS), ALL_OPS},
    {NAMED(NC_F32_PARAMS), ALL_OPS},
    {NAMED(NC_ZERO_CENTERED_GAMMA), ALL_OPS},
    {NAMED(NC_NO_AFFINE), ALL_OPS},
    {NAMED(NC_NO_SAVED_STATS), ALL_OPS},
    {NAMED(NC_NARROW_INTERMEDIATES), ALL_OPS},
    {NAMED(NC_ONE_PASS_VARIANCE), ALL_OPS},
    {NAMED(NC_DETERMINISTIC), ALL_OPS},
    {NAMED(NC_COMPILES_PER_SHAPE), ALL_OPS},
    {NAMED(NC_NO_BETA), ALL_OPS},
};

static const uint64_t LAYOUT_FLAGS = NC_CHANNELS_LAST | NC_MIXED_LAYOUTS;

/* The name of the first of `bits` that is in the table, or NULL. */
static const char *flag_name(const Flag *table, int count, uint64_t bits) {
    for (int i = 0; i < count; i++)
        if (bits & table[i].bit)
            return table[i].name;
    return NULL;
}

static bool validate_field(const char *field, uint64_t bits, bool for_calls, Error *error) {
    for (; bits; bits &= bits - 1) {
        int bit = __builtin_ctzll(bits);
        const char *call = flag_name(CALL_FLAGS, CALL_FLAG_COUNT, NC_BIT(bit));
        const char *convention = flag_name(CONVENTIONS, CONVENTION_COUNT, NC_BIT(bit));
        if (!call && !convention)
            return FAIL(error, "`%s` has the unknown bit %d; use the flags in normcheck.h", field,
                        bit);
        if (for_calls != (call != NULL))
            return FAIL(error, "%s is in `%s`; move it to %s", call ? call : convention, field,
                        call ? "`accepts` or `always`" : "`conventions`");
    }
    return true;
}

static bool validate_fields(const Subject *s, Error *error) {
    if (s->device != NC_HOST && s->device != NC_CUDA)
        return FAIL(error, "`device` is %d; set it to NC_HOST or NC_CUDA", (int)s->device);
    if (!s->ops || (s->ops & ~ALL_OPS))
        return FAIL(error, "`ops` is %#x; set it to ops such as NC_LAYER_NORM", s->ops);
    if (!s->dtypes || (s->dtypes & ~ALL_DTYPES))
        return FAIL(error, "`dtypes` is %#x; set it to dtypes such as NC_F32", s->dtypes);
    if (!s->has[FORWARD] && !s->has[BACKWARD])
        return FAIL(error, "it has no entry point; set `forward`, `backward` or both");
    if (s->eps != 0 && !(s->eps >= 1e-30 && s->eps <= 1e6))
        return FAIL(error, "`eps` is %g; use 1e-30 to 1e6, or 0 to be given any", s->eps);
    if (s->cols_multiple < 0 || s->cols_multiple > 1 << 22 || s->max_cols < 0 ||
        (s->max_cols && s->max_cols < s->cols_multiple))
        return FAIL(error,
                    "no width up to 2^22 fits `cols_multiple` %" PRId64 " and `max_cols` %" PRId64
                    "; 0 means no limit",
                    s->cols_multiple, s->max_cols);
    if ((s->always & NC_IN_PLACE_GRAD) && (s->conventions & NC_ADDS_TO_DX))
        return FAIL(error, "dx cannot both lie over dy and be added to; drop NC_IN_PLACE_GRAD or "
                           "NC_ADDS_TO_DX");
    return validate_field("accepts", s->accepts, true, error) &&
           validate_field("always", s->always, true, error) &&
           validate_field("conventions", s->conventions, false, error);
}

bool subject_validate(const Subject *s, Error *error) {
    if (!*s->name)
        return FAIL(error, "a subject has no name; give one to add()");
    return validate_fields(s, error) || FAIL(error, "subject '%s': %s", s->name, error->text);
}

uint64_t subject_flags_for(const Subject *s, Op op) {
    uint64_t flags = 0;
    for (int i = 0; i < CALL_FLAG_COUNT; i++)
        flags |= CALL_FLAGS[i].ops >> op & 1 ? CALL_FLAGS[i].bit : 0;
    /* A subject with no channel op that declares a layout can only mean its row ops. */
    if (!(s->ops & CHANNEL_OPS))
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
    return flags | (flags & NC_MIXED_LAYOUTS ? NC_CHANNELS_LAST : 0);
}

uint64_t subject_takes(const Subject *s, Op op) {
    return declared(s) & subject_flags_for(s, op);
}

bool subject_limits_width(const Subject *s, Op op) {
    return OPS[op].by_rows || !(s->ops & ROW_OPS);
}

uint64_t case_needs(const Case *c) {
    static const struct {
        unsigned options;
        uint64_t flag;
    } BY_OPTION[] = {{OPT_NO_GAMMA | OPT_NO_BETA, NC_OPTIONAL_AFFINE},
                     {OPT_NO_DX | OPT_NO_DGAMMA | OPT_NO_DBETA, NC_OPTIONAL_GRADS},
                     {OPT_RMS_BETA, NC_RMS_BETA},
                     {OPT_INFERENCE, NC_INFERENCE},
                     {OPT_RUNNING, NC_RUNNING_STATS},
                     {OPT_RESIDUAL, NC_RESIDUAL},
                     {OPT_IN_PLACE, NC_IN_PLACE},
                     {OPT_IN_PLACE_GRAD, NC_IN_PLACE_GRAD},
                     {OPT_STREAM, NC_STREAMS}};
    uint64_t needs = c->unaligned ? NC_UNALIGNED : 0;
    for (int i = 0; i < COUNT_OF(BY_OPTION); i++)
        needs |= c->options & BY_OPTION[i].options ? BY_OPTION[i].flag : 0;
    TensorSet padded = case_padded(c);
    FOR_EACH_TENSOR (tensor, padded)
        needs |= NC_STRIDED | (c->pad[tensor] * DTYPES[c->dtype].size % 16 ? NC_UNALIGNED : 0);
    if (c->channels_last)
        needs |= c->channels_last == (case_tensors(c, 0) & X_SHAPED_TENSORS) ? NC_CHANNELS_LAST
                                                                             : LAYOUT_FLAGS;
    return needs | (case_elements(c) ? 0 : NC_EMPTY);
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
    if ((s->conventions & NC_NO_BETA) && !(c->options & OPT_NO_GAMMA))
        allowed |= NC_OPTIONAL_AFFINE;
    if (needs & ~allowed)
        return FAIL(why, "it does not accept %s",
                    flag_name(CALL_FLAGS, CALL_FLAG_COUNT, needs & ~allowed));
    /* These three say that the call may choose, and any choice meets them. */
    uint64_t choices = NC_OPTIONAL_AFFINE | NC_OPTIONAL_GRADS | NC_MIXED_LAYOUTS;
    uint64_t missing = s->always & meaningful & ~needs & ~choices;
    if (!(case_tensors(c, 0) & TENSOR(DX)))
        missing &= ~NC_IN_PLACE_GRAD;
    return !missing ||
           FAIL(why, "it always takes %s", flag_name(CALL_FLAGS, CALL_FLAG_COUNT, missing));
}

bool subject_admits(const Subject *s, const Case *c, Error *why) {
    if (c->fill == FILL_GIVEN)
        return FAIL(why, "its data came from files; see `normcheck compare`");
    if (!(s->ops >> c->op & 1))
        return FAIL(why, "it has no %s", OPS[c->op].name);
    if (!(s->dtypes >> c->dtype & 1))
        return FAIL(why, "it has no %s", DTYPES[c->dtype].name);
    if (s->eps != 0 && c->eps != s->eps)
        return FAIL(why, "it takes only eps %s", number_text(s->eps).text);
    int64_t width = subject_limits_width(s, c->op) ? case_view(c).group_size : 0;
    if (s->cols_multiple && width % s->cols_multiple)
        return FAIL(why, "it takes only widths in multiples of %" PRId64, s->cols_multiple);
    if (s->max_cols && width > s->max_cols)
        return FAIL(why, "it takes only widths up to %" PRId64, s->max_cols);
    if (!s->has[FORWARD] && !case_access(c, s->conventions, BACKWARD).writes)
        return FAIL(why, "it has no forward, and the case has no backward");
    return admits_flags(s, c, why);
}

static void list_item(Error *list, const char *item) {
    APPEND(list->text, "%s%s", *list->text ? ", " : "", item);
}

Error subject_unchecked(const Subject *s) {
    Error list = {""};
    uint64_t undeclared = 0;
    for (Direction d = 0; d < DIRECTION_COUNT; d++)
        if (!s->has[d])
            list_item(&list, DIRECTION_NAMES[d]);
    for (Op op = 0; op < OP_COUNT; op++) {
        if (s->ops >> op & 1)
            undeclared |= subject_flags_for(s, op) & ~declared(s);
        else
            list_item(&list, OPS[op].name);
    }
    for (Dtype dtype = 0; dtype < DTYPE_COUNT; dtype++)
        if (!(s->dtypes >> dtype & 1))
            list_item(&list, DTYPES[dtype].name);
    if (s->cols_multiple > 1 || s->max_cols)
        list_item(&list, "other widths");
    if (s->eps != 0)
        list_item(&list, "other eps");
    if (s->conventions & NC_NO_SAVED_STATS)
        list_item(&list, "mean and rstd");
    for (int i = 0; i < CALL_FLAG_COUNT; i++)
        if (undeclared & CALL_FLAGS[i].bit)
            list_item(&list, CALL_FLAGS[i].name);
    return list;
}
