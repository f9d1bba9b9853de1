/* What a subject declares about its fusions beyond their flags: y's dtypes, the formats of its
 * scales, and the shapes of its operands. */
#pragma once

#include "model/case.h"

/* Each is a set, as in nc_subject, and is empty where the subject says nothing. */
typedef struct {
    uint32_t y_dtypes, scale_formats, scale_blocks;
    uint32_t broadcasts[TENSOR_COUNT];
    double y_limit;
} FusionChoices;

/* The operands whose shapes a subject may choose. */
#define CHOSEN_BROADCASTS                                                                          \
    (TENSOR(MOD_SCALE) | TENSOR(PRE_SCALE) | TENSOR(PRE_BIAS) | TENSOR(PRE_SKIP))

extern const char *const BROADCAST_FIELDS[TENSOR_COUNT]; /* as nc_subject names them */

FusionChoices choices_of(const nc_subject *subject);

/* These three are never empty. */
uint32_t choices_scale_formats(const FusionChoices *choices);
uint32_t choices_scale_blocks(const FusionChoices *choices, ScaleFormat format);
uint32_t choices_broadcasts(const FusionChoices *choices, TensorId operand);

/* `flags` are all that the subject declares. */
bool choices_validate(const FusionChoices *choices, uint64_t flags, Error *error);

bool choices_admit(const FusionChoices *choices, const Case *c, Error *why);

/* What every width must be a multiple of, in a subject that has these flags in every call. */
int64_t choices_width_multiple(const FusionChoices *choices, uint64_t always);

/* Those that are not empty, as in "y_dtype e4m3 int8, mod_broadcast token". */
LongText choices_text(const FusionChoices *choices);
