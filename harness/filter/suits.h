/* Which cases the GPU filter can take, as far as that is known without the GPU. */
#pragma once

#include "oracle/case_data.h"

/* The filter's kernels; NULL if the program was built without nvcc. */
const char *filter_image(void);

bool filter_suits(const CaseData *data);
