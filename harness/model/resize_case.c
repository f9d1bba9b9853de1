#include "model/resize_case.h"

#include "base/portable_math.h"

Case case_resized(const Case *c, int64_t rows, int64_t width) {
    Case like = *c;
    View view = case_view(c);
    like.tile = 0;
    if (OPS[c->op].by_rows) {
        /* These fusions differ from plainer ones only where there are two outer axes. */
        OptionSet outer = OPTION(OPT_ROW_GROUPS) | OPTION(OPT_HEAD_VIEW) | OPTION(OPT_MODULATE) |
                          OPTION(OPT_PRE_SKIP);
        like.shape = (Shape){2, {rows, width}};
        if (c->channels_last || case_has_any(c, outer))
            like.shape = (Shape){3, {rows, 2, width}};
        like.axis = like.shape.rank - 1;
    } else if (c->op == BATCH_NORM) {
        int64_t batch = width % 2 ? 1 : 2;
        like.shape = (Shape){3, {batch, rows, width / batch}};
    } else {
        like.groups = MIN(view.G, rows) > 1 ? 2 : 1;
        int64_t inner = c->op == GROUP_NORM && width % 2 == 0 ? 2 : 1;
        like.shape = (Shape){
            3, {(rows + like.groups - 1) / like.groups, like.groups * inner, width / inner}};
    }
    return like;
}

void fit_channels(const Subject *subject, Case *c) {
    const SizeList *channels = &subject->sizes[CHANNELS_LIST];
    if (!subject_lists_channels(subject, c->op))
        return;
    int64_t wanted = c->shape.dims[1];
    c->shape.dims[1] = size_list_nearest(channels, wanted);
    if (c->op != GROUP_NORM)
        return;
    const SizeList *groups = &subject->sizes[GROUPS_LIST];
    int64_t in_group = MAX(wanted / c->groups, 1);
    c->groups = groups->count ? size_list_nearest(groups, c->groups)
                              : common_divisor(c->shape.dims[1], c->groups);
    if (!channels->count)
        c->shape.dims[1] = c->groups * in_group;
    for (int i = 0; i < groups->count && c->shape.dims[1] % c->groups; i++)
        c->groups = groups->sizes[i];
}

Case case_resized_for(const Subject *subject, const Case *c, int64_t rows, int64_t width) {
    Case like = case_resized(c, rows, subject_nearest_width(subject, c->op, width));
    fit_channels(subject, &like);
    return like;
}
