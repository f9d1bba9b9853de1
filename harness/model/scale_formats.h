/* The table of the ways in which a quantizer makes a scale from the largest |y| of a row or block.
 */
#pragma once

#include "model/dtypes.h"

/* In the order of nc_scale_format's bits. */
typedef enum {
    SCALE_F32,
    SCALE_POWER_OF_TWO,
    SCALE_E8M0,
    SCALE_E8M0_FLOOR,
    SCALE_E4M3,
    SCALE_FORMAT_COUNT
} ScaleFormat;

typedef struct {
    Dtype dtype;
    int32_t usual_block;
    bool is_power_of_two;
} ScaleFormatInfo;

extern const char *const SCALE_FORMAT_NAMES[SCALE_FORMAT_COUNT];
extern const ScaleFormatInfo SCALE_FORMATS[SCALE_FORMAT_COUNT];
