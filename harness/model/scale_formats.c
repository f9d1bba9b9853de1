#include "model/scale_formats.h"

const char *const SCALE_FORMAT_NAMES[SCALE_FORMAT_COUNT] = {"f32", "power-of-two", "e8m0",
                                                            "e8m0-floor", "e4m3"};

/* The blocks of DeepSeek's fp8, of the MX formats, and of nvfp4. */
const ScaleFormatInfo SCALE_FORMATS[SCALE_FORMAT_COUNT] = {[SCALE_F32] = {F32, 128, false},
                                                           [SCALE_POWER_OF_TWO] = {F32, 128, true},
                                                           [SCALE_E8M0] = {E8M0, 32, true},
                                                           [SCALE_E8M0_FLOOR] = {E8M0, 32, true},
                                                           [SCALE_E4M3] = {E4M3, 16, false}};
