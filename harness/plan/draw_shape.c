#include "plan/draw_shape.h"

#include "base/portable_math.h"

static const int64_t MODEL_WIDTHS[] = {
    49,   80,   96,   192,  196,  320,  384,  640,   768,   784,   1152,  1280,  1536,  1600, 2304,
    2560, 3072, 3136, 3584, 5120, 6144, 7168, 11008, 12288, 12544, 14336, 18432, 20480, 40960};

/* Multiprocessors in a T4, a V100, an A100, a 4090, an H100, a B200 and a 5090. */
static const int64_t PROCESSORS[] = {40, 80, 108, 128, 132, 148, 170};

/* A size of that kind in the band, or 0 if there is none. The top band is cut short. */
static int64_t draw_size(Space *s, int band, int kind, bool top) {
    int64_t low = INT64_C(1) << band;
    int64_t any = low + space_below(s, top ? low / 14 : low);
    int64_t fitting[COUNT_OF(MODEL_WIDTHS)] = {0};
    int count = 0;
    switch (kind) {
    case AT_POWER:
        return low;
    case ABOVE_POWER:
        return low + 1;
    case BELOW_POWER:
        return top ? 0 : 2 * low - 1;
    case ANY_ODD:
        return any | 1;
    case ANY_EVEN:
        return space_below(s, 2) ? any / 4 * 4 + 2 : any / 8 * 8 + 4;
    case VECTOR_MULTIPLE: {
        int64_t multiple = INT64_C(8) << space_below(s, MIN(band - 3, 6));
        int64_t edge = space_below(s, 4); /* a vectorized path has thresholds of its own */
        if (edge < 2 && band > 3)
            return edge || top ? low + 8 : 2 * low - 8;
        return any / multiple * multiple;
    }
    default:
        for (int i = 0; i < COUNT_OF(MODEL_WIDTHS); i++)
            if (floor_log2(MODEL_WIDTHS[i]) == band)
                fitting[count++] = MODEL_WIDTHS[i];
        return fitting[space_below(s, count)];
    }
}

/* One of the list's sizes in the band, or 0 if there is none. */
static int64_t draw_listed(Space *s, const SizeList *list, int band) {
    int first = 0;
    int count = 0;
    for (int i = 0; i < list->count; i++) {
        first += floor_log2(list->sizes[i]) < band;
        count += floor_log2(list->sizes[i]) == band;
    }
    return count ? list->sizes[first + space_below(s, count)] : 0;
}

static int64_t draw_width(Space *s, const Levels *levels, Op op) {
    int band = levels->of[F_WIDTH];
    int kind = levels->of[F_WIDTH_KIND];
    if (s->subject->sizes[COLS_LIST].count && subject_limits_width(s->subject, op))
        return draw_listed(s, &s->subject->sizes[COLS_LIST], band);
    int64_t width = draw_size(s, band, kind, band == floor_log2(s->levels[F_WIDTH]));
    if (!width || !subject_limits_width(s->subject, op))
        return width;
    int64_t multiple = MAX(s->subject->cols_multiple, 1);
    int64_t most = s->subject->max_cols ? s->subject->max_cols : INT64_MAX;
    if (INT64_C(1) << band > most)
        return 0;
    int64_t steps = (width + (kind == BELOW_POWER ? 0 : multiple - 1)) / multiple;
    return MAX(MIN(steps, most / multiple), 1) * multiple;
}

static int64_t draw_rows(Space *s, const Levels *levels) {
    int level = levels->of[F_ROWS];
    if (level == ROWS_NEAR_PROCESSORS)
        return PROCESSORS[space_below(s, COUNT_OF(PROCESSORS))] * (1 + space_below(s, 2)) - 1 +
               space_below(s, 3);
    if (level == ROWS_NONE)
        return 1 + space_below(s, 8); /* an outer axis is zeroed afterwards */
    int64_t rows = draw_size(s, level, levels->of[F_ROWS_KIND], level == TOP_ROWS);
    /* Whatever fails at 65,536 rows fails past them too, so the dearest cases all go past. */
    return rows == 1 << TOP_ROWS ? rows + 256 : rows;
}

/* Each prime factor is taken with a chance of one in `odds`. */
static int64_t draw_divisor(Space *s, int64_t size, int odds) {
    int64_t divisor = 1;
    for (int64_t prime = 2; size > 1; prime++) {
        prime = prime * prime > size ? size : prime;
        for (; size % prime == 0; size /= prime)
            divisor *= space_below(s, odds) ? 1 : prime;
    }
    return divisor;
}

static void spread_over(Space *s, int64_t size, int64_t *dims, int count) {
    for (int axis = 0; axis < count; axis++) {
        dims[axis] = draw_divisor(s, size, count - axis);
        size /= dims[axis];
    }
}

static int asked_axis(const Request *request, int rank) {
    return request->axis < 0 ? rank + request->axis : request->axis;
}

typedef struct {
    int64_t rows, width;
    bool tall;  /* the first axis should be long, for tiling */
    bool split; /* a group should span several axes */
} Sizes;

static bool shape_rows(Space *s, Case *c, Sizes sizes) {
    int64_t rows = sizes.rows;
    int64_t width = sizes.width;
    bool tall = sizes.tall;
    int rank = c->shape.rank;
    c->axis = sizes.split ? (int)space_below(s, rank - 1) : rank - 1;
    if (s->request->has_axis)
        c->axis = asked_axis(s->request, rank);
    if (c->axis < 0 || c->axis >= rank || (c->axis == 0 && rows > 1))
        return false;
    spread_over(s, tall ? 1 : rows, c->shape.dims, c->axis);
    spread_over(s, width, c->shape.dims + c->axis, rank - c->axis);
    c->shape.dims[0] *= tall ? rows : 1;
    return true;
}

static bool shape_channels(Space *s, Case *c, Sizes sizes) {
    int64_t rows = sizes.rows;
    int64_t width = sizes.width;
    int64_t *dims = c->shape.dims;
    int rank = c->shape.rank;
    if (rank < OPS[c->op].least_rank)
        return false;
    int64_t inner = c->op == INSTANCE_NORM ? 1 : draw_divisor(s, width, rank == 2 ? 1 : 3);
    int64_t groups = draw_divisor(s, rows, sizes.tall ? 4 : 2);
    if (c->op == GROUP_NORM) {
        groups = s->request->groups ? s->request->groups : groups;
        c->groups = groups;
    }
    dims[0] = c->op == BATCH_NORM ? inner : MAX(rows / groups, 1);
    dims[1] = c->op == BATCH_NORM ? rows : groups * inner;
    spread_over(s, width / inner, dims + 2, rank - 2);
    return true;
}

/* For a subject that lists its channels or groups. The other axes come as near to the sizes as
 * those leave room for. */
static bool shape_listed_channels(Space *s, Case *c, Sizes sizes) {
    const SizeList *channels = &s->subject->sizes[CHANNELS_LIST];
    const SizeList *groups = &s->subject->sizes[GROUPS_LIST];
    int64_t *dims = c->shape.dims;
    if (!shape_channels(s, c, sizes))
        return false;
    if (channels->count)
        dims[1] = channels->sizes[space_below(s, channels->count)];
    if (c->op == GROUP_NORM && groups->count && !s->request->groups) {
        int64_t in_group = MAX(dims[1] / c->groups, 1);
        c->groups = groups->sizes[space_below(s, groups->count)];
        dims[1] = channels->count ? dims[1] : c->groups * in_group;
    } else if (c->op == GROUP_NORM && !s->request->groups) {
        c->groups = draw_divisor(s, dims[1], 2);
    }
    if (c->op == BATCH_NORM)
        return true;
    int64_t in_sample = c->op == GROUP_NORM ? c->groups : dims[1];
    dims[0] = MAX(sizes.rows / in_sample, 1);
    spread_over(s, MAX(sizes.width / MAX(dims[1] / in_sample, 1), 1), dims + 2, c->shape.rank - 2);
    return dims[1] % in_sample == 0;
}

bool tile_case(Case *c, int64_t most) {
    int64_t outer = c->shape.dims[0];
    int64_t sample = shape_product(&c->shape, 1, c->shape.rank);
    /* An odd period shares no factor with 2^32, so an offset that wraps lands on other data. */
    int64_t period = MAX((most / sample - 1) | 1, 3);
    if (period >= outer || (OPS[c->op].by_rows && c->axis == 0))
        return false;
    c->tile = period;
    return true;
}

static bool is_split(const Case *c) {
    int long_axes =
        c->op == GROUP_NORM ? case_view(c).D > 1 : c->op == BATCH_NORM && c->shape.dims[0] > 1;
    for (int axis = OPS[c->op].by_rows ? c->axis : 2; axis < c->shape.rank; axis++)
        long_axes += c->shape.dims[axis] > 1;
    return long_axes > 1;
}

bool draw_shape(Space *s, Levels *levels, Case *c) {
    uint8_t *of = levels->of;
    if (s->subject->always & NC_EMPTY)
        of[F_ROWS] = ROWS_NONE;
    int64_t width = draw_width(s, levels, c->op);
    int64_t rows = draw_rows(s, levels);
    bool tall = rows * width > s->most_drawn;
    c->shape.rank = of[F_RANK];
    if (!width || !rows || rows * width > s->most_elements)
        return false;
    Sizes sizes = {rows, width, tall, of[F_SPLIT]};
    if (subject_lists_channels(s->subject, c->op)) {
        if (!shape_listed_channels(s, c, sizes) || case_elements(c) > s->most_elements)
            return false;
        tall = case_elements(c) > s->most_drawn;
        width = MIN(case_view(c).group_size, INT64_C(1) << floor_log2(s->levels[F_WIDTH]));
    } else if (!(OPS[c->op].by_rows ? shape_rows(s, c, sizes) : shape_channels(s, c, sizes))) {
        return false;
    }
    if (tall && (!tile_case(c, s->most_drawn / 4) ||
                 case_elements(c) / c->shape.dims[0] * c->tile > s->most_drawn))
        return false;
    if (of[F_ROWS] == ROWS_NONE)
        c->shape.dims[OPS[c->op].by_rows ? space_below(s, c->axis) : 0] = 0;
    else if (of[F_ROWS] <= TOP_ROWS)
        of[F_ROWS] = (uint8_t)MIN(floor_log2(case_view(c).groups), TOP_ROWS);
    of[F_WIDTH] = (uint8_t)floor_log2(width);
    of[F_SPLIT] = is_split(c);
    return true;
}

void draw_axis_and_groups(Space *s, Case *c) {
    if (OPS[c->op].by_rows && s->request->has_axis)
        c->axis = asked_axis(s->request, c->shape.rank);
    if (c->op == GROUP_NORM && c->shape.rank >= 2)
        c->groups =
            s->request->groups ? s->request->groups : draw_divisor(s, MAX(c->shape.dims[1], 1), 2);
}
