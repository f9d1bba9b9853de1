/* Whether the masks that a kernel has drawn look like independent draws with the chance asked for.
 */
#pragma once

#include "oracle/case_data.h"
#include "results/case_result.h"

void check_dropout_masks(const CaseData *data, const Tensors *got, PassResult *pass);
