#include "model/sweep.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

typedef struct {
    const char *text, *at;
    Range *next; /* room for one for each size in the text */
    Text names[NC_MAX_RANK];
    Error *error;
} Reader;

static bool take(Reader *r, const char *token) {
    r->at += strspn(r->at, " \t");
    bool there = strncmp(r->at, token, strlen(token)) == 0;
    r->at += there ? strlen(token) : 0;
    return there;
}

static bool malformed(const Reader *r) {
    return FAIL(r->error,
                "'%.200s' is not a shape; write whole sizes with commas, such as 4,2,2,4, "
                "or a sweep, such as B=1..8,S=1/128,H=64..4096:64",
                r->text);
}

static bool too_large(const Reader *r) {
    return FAIL(r->error, "shape '%.200s' has more than 2^40 elements; use smaller sizes", r->text);
}

static bool read_size(Reader *r, int64_t *size) {
    char *end = NULL;
    take(r, "");
    if (!isdigit((unsigned char)*r->at))
        return malformed(r);
    *size = strtoll(r->at, &end, 10);
    r->at = end;
    return *size <= MAX_ELEMENTS || too_large(r);
}

static bool read_range(Reader *r, Range *range) {
    *range = (Range){0, 1, 1};
    int64_t last = 0;
    if (!read_size(r, &range->first))
        return false;
    if (!take(r, ".."))
        return true;
    if (!read_size(r, &last) || (take(r, ":") && !read_size(r, &range->step)))
        return false;
    if (last < range->first || range->step == 0)
        return FAIL(r->error,
                    "a range in '%.200s' is empty; write it upwards, with a step of 1 or "
                    "more, such as 64..4096:64",
                    r->text);
    range->count = (last - range->first) / range->step + 1;
    return true;
}

/* Leaves the axis's name in `names`, and gives the earlier axis that has it, or -1. */
static int read_name(Reader *r, int axis) {
    take(r, "");
    int length = 0;
    while (isalpha((unsigned char)r->at[length]) ||
           (length && (r->at[length] == '_' || isdigit((unsigned char)r->at[length]))))
        length++;
    SET_TEXT(r->names[axis].text, "%.*s", length, r->at);
    r->at += length;
    for (int earlier = 0; length && earlier < axis; earlier++)
        if (strcmp(r->names[earlier].text, r->names[axis].text) == 0)
            return earlier;
    return -1;
}

static bool read_dimension(Reader *r, Sweep *s) {
    int axis = s->rank++;
    Dimension *dim = &s->dims[axis];
    *dim = (Dimension){r->next, .copies = read_name(r, axis)};
    const char *name = r->names[axis].text;
    if (*name && take(r, "=") != (dim->copies < 0))
        return FAIL(r->error, "%s in '%.200s' has %s; give it sizes once, as in %s=8..64,%s", name,
                    r->text, dim->copies < 0 ? "no sizes" : "sizes twice", name, name);
    s->least.dims[axis] = dim->copies < 0 ? MAX_ELEMENTS : s->least.dims[dim->copies];
    s->greatest.dims[axis] = dim->copies < 0 ? 0 : s->greatest.dims[dim->copies];
    for (bool more = dim->copies < 0; more; more = take(r, "/")) {
        Range *range = r->next++;
        if (!read_range(r, range))
            return false;
        dim->range_count++;
        dim->count += range->count;
        s->least.dims[axis] = MIN(s->least.dims[axis], range->first);
        s->greatest.dims[axis] =
            MAX(s->greatest.dims[axis], range->first + (range->count - 1) * range->step);
        if (dim->count > MAX_ELEMENTS)
            return too_large(r);
    }
    return true;
}

static bool count_points(const Reader *r, Sweep *s) {
    int64_t elements = s->points = 1;
    s->least.rank = s->greatest.rank = s->rank;
    for (int axis = 0; axis < s->rank; axis++)
        if (__builtin_mul_overflow(elements, MAX(s->greatest.dims[axis], 1), &elements) ||
            __builtin_mul_overflow(s->points, MAX(s->dims[axis].count, 1), &s->points) ||
            MAX(elements, s->points) > MAX_ELEMENTS)
            return too_large(r);
    return true;
}

bool sweep_parse(const char *text, Sweep *sweep, Pool *pool, Error *error) {
    int64_t most_ranges = NC_MAX_RANK;
    for (const char *at = text; *at; at++)
        most_ranges += *at == '/';
    Reader r = {text, text, pool_take(pool, most_ranges, sizeof(Range)), .error = error};
    *sweep = (Sweep){0};
    if (!r.next)
        return FAIL(error, "out of memory");
    const char *closer = take(&r, "torch.Size([") ? "])"
                         : take(&r, "(")          ? ")"
                         : take(&r, "[")          ? "]"
                                                  : NULL;
    for (bool more = true; more;) {
        if (sweep->rank == NC_MAX_RANK)
            return FAIL(error, "shape '%.200s' has more than %d axes; merge some of them", text,
                        NC_MAX_RANK);
        if (!read_dimension(&r, sweep))
            return false;
        more = take(&r, ",") || take(&r, "x") || take(&r, "X") || take(&r, "\u00d7");
        if (closer && take(&r, closer)) { /* Python writes (768,) */
            closer = NULL;
            more = false;
        }
    }
    take(&r, "");
    return closer || *r.at ? malformed(&r) : count_points(&r, sweep);
}

Shape sweep_point(const Sweep *sweep, int64_t number) {
    Shape shape = {.rank = sweep->rank};
    for (int axis = sweep->rank - 1; axis >= 0; axis--) {
        const Dimension *dim = &sweep->dims[axis];
        if (dim->copies >= 0)
            continue;
        int64_t value = number % dim->count;
        const Range *range = dim->ranges;
        for (; value >= range->count; range++)
            value -= range->count;
        shape.dims[axis] = range->first + value * range->step;
        number /= dim->count;
    }
    for (int axis = 0; axis < sweep->rank; axis++)
        if (sweep->dims[axis].copies >= 0)
            shape.dims[axis] = shape.dims[sweep->dims[axis].copies];
    return shape;
}

bool parse_shape(const char *text, Shape *shape, Error *error) {
    Pool pool = {0};
    Sweep sweep;
    bool parsed = sweep_parse(text, &sweep, &pool, error);
    pool_free(&pool);
    *shape = sweep.least;
    if (parsed && sweep.points > 1)
        return FAIL(error, "'%.200s' is a sweep, where one shape is due; write one such as 4,2,2,4",
                    text);
    return parsed;
}
