/* Looks at a direction's outputs element by element. */
#pragma once

#include "checks/compare.h"
#include "results/element_details.h"

/* With a `folder`, the tensors are also written there as .npy files. */
bool inspect_elements(const CaseData *data, Direction direction, const Tensors *got,
                      const char *folder, ElementDetails *details, Error *error);

/* Writes the inputs alone, so that they are there even if the call never returns. */
bool dump_inputs(const CaseData *data, const char *folder, Error *error);
