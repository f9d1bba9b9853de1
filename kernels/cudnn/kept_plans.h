/* Plans from earlier runs, which load many times as fast as they build. */
#ifndef KERNELS_CUDNN_KEPT_PLANS_H
#define KERNELS_CUDNN_KEPT_PLANS_H

#include "cudnn/plan.h"

/* Where there is none for this operation and machine, it builds one and keeps that. */
Plan plan_kept_or_built(cudnnHandle_t handle, const Operation *operation);

#endif
