#include "filter/suits.h"

#include "base/embed.h"
#include "filter/job.h"
#include "model/sequence.h"

#ifdef FILTER_IMAGE_PATH
EMBED_FILE(FILTER_IMAGE, FILTER_IMAGE_PATH);
#endif

const char *filter_image(void) {
#ifdef FILTER_IMAGE_PATH
    return FILTER_IMAGE;
#else
    return NULL;
#endif
}

/* In narrower rows the CPU's share of each row is most of the work. Past the others, there are too
 * few rows or parts to keep a GPU busy. */
enum { FEWEST_COLS = 8 * STRIP_COLUMNS, MOST_COLS = 1 << 16, FEWEST_ROWS = 64 };

/* These leave a call's values as they are, or only take a tensor away. */
#define PLAIN_OPTIONS                                                                              \
    (OPTIONS_FROM(OPT_NO_GAMMA, OPT_INFERENCE) | OPTION(OPT_GUARD_START) |                         \
     OPTION(OPT_FORWARD_ONLY) | OPTION(OPT_VIEW))

/* These bring a bound that the steps lack, or a check that reads whole tensors. */
#define UNFILTERED_CONVENTIONS                                                                     \
    (NC_ADDS_TO_DX | NC_ADDS_TO_DPARAMS | NC_BATCH_INVARIANT | NC_STOCHASTIC_ROUNDING |            \
     NC_BACKWARD_FROM_Y)

static bool settings_suit(const Settings *s) {
    FOR_EACH_TENSOR (tensor, ALL_OUTPUTS)
        if (s->of[tensor].rule.set || s->of[tensor].slack > 0)
            return false;
    return !s->no_gpu_filter && s->depth == EVERY_CHECK && !s->fd_full && !s->details &&
           !s->second_order && !s->has_between && !s->timed;
}

bool filter_suits(const CaseData *data) {
    const Case *c = &data->c;
    FOR_EACH_TENSOR (tensor, data->tensors & X_SHAPED_TENSORS)
        if (tensor_dtype(c, data->conventions, tensor) != c->dtype)
            return false;
    return filter_image() && settings_suit(&data->settings) && OPS[c->op].by_rows &&
           !(c->options & ~PLAIN_OPTIONS) && !c->tile && !case_patterned(c) &&
           c->fill != FILL_GIVEN && !history_is_stacked(c->history) &&
           !(data->conventions & UNFILTERED_CONVENTIONS) && data->view.groups >= FEWEST_ROWS &&
           data->view.D >= FEWEST_COLS && data->view.D <= MOST_COLS;
}
