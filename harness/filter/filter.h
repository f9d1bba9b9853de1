/* Draws and judges a large case on the GPU, so that its tensors need not cross the bus. The GPU
 * does the oracle's arithmetic in the oracle's order. The CPU does a sample again, and wants the
 * same bits. The filter can only find that a call passes: anything else is handed to the CPU. */
#pragma once

#include "checks/central_difference.h"
#include "filter/job.h"
#include "memory/tensor_buffers.h"

typedef struct {
    Region work;        /* on the GPU, for all but the tensors */
    DeviceCopy right_y; /* which the backward is offered */

    /* Of the current case. */
    Buffers *buffers;
    CaseData *data;
    FilterJob job;
    double *gamma, *beta; /* these and the statistics as the job has them, on the host */
    RowStatistics *statistics;
    ParameterProbe probes[TENSOR_COUNT];
    Text disagreement; /* with the CPU, if there has been one */
} Filter;

/* Makes a case's inputs, on the GPU if that suits the case. */
void filter_begin(Filter *filter, Buffers *buffers, CaseData *data);

/* While it is, the host has only those rows of x, y, dy and dx that the CPU has judged. */
bool filter_is_on(const Filter *filter);

/* Gives the host all of them, and leaves the rest of the case to the CPU. */
void filter_hand_over(Filter *filter);

/* Drops the subject's y, which has passed, and offers the backward the right one. */
void filter_end_forward(Filter *filter);

void filter_free(Filter *filter, Device *device);

/* Queues one of FILTER_STEPS. False if it cannot run here. */
bool filter_run(Filter *filter, const char *step, int64_t threads);

/* Copies from the GPU, and waits. */
void filter_read(const Filter *filter, void *to, const void *from, size_t bytes);
