/* What the CUDA driver says of this machine's GPUs. A child process asks, as a process that has
 * started the driver cannot choose its GPU again, and holds some of its memory. */
#pragma once

#include "base/text.h"

enum { MOST_SURVEYED = 16 };

typedef struct {
    char name[128];
    int architecture; /* 90 for sm_90 */
    double bytes;
    bool is_exclusive, has_guards;
} SurveyedGpu;

typedef struct {
    Text driver; /* its version, or empty */
    int count;   /* of which the first MOST_SURVEYED are described */
    SurveyedGpu gpus[MOST_SURVEYED];
    Error why_none;
} GpuSurvey;

/* Of those that CUDA_VISIBLE_DEVICES shows now. */
GpuSurvey survey_gpus(void);

/* Of the first of them, or 0 if there is none. It is asked once. */
int gpu_architecture(void);

static inline bool has_gpu(void) {
    return gpu_architecture() > 0;
}
