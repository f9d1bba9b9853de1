/* The user's CUDA compiler. */
#pragma once

#include "base/program.h"

/* $NVCC, or the one on PATH, in $CUDA_HOME or in /usr/local/cuda. As for command_from. */
int nvcc_command(Pool *pool, const char **words);

/* What it prints for one flag. */
bool nvcc_output(const char *flag, LongText *output);

/* Whether -lineinfo is safe in a build for a GPU. With it, the ptxas of CUDA 12.0 and 12.1 crashes
 * on some correct kernels for sm_90. */
bool nvcc_takes_line_info(void);

/* The newest that it builds for and that runs on a GPU of this one, if only through PTX. That is 0
 * if the GPU is older than them all, and the GPU's own if nvcc does not say. */
int nvcc_architecture_for(int gpu);
