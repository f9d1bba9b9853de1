/* Looks at a direction's outputs element by element. */
#ifndef DIAGNOSE_CLOSEUP_H
#define DIAGNOSE_CLOSEUP_H

#include "core/closeup.h"
#include "oracle/judge.h"

/* With a `folder`, the tensors are also written there as .npy files. */
bool take_closeup(Oracle *o, Direction direction, const Tensors *got, const char *folder,
                  Closeup *closeup, Error *error);

/* Writes the inputs alone, so that they are there even if the call never returns. */
bool dump_inputs(const Problem *p, const char *folder, Error *error);

/* Says where the scores over 1 lie among `rows` by `cols` of them. */
Word describe_pattern(const double *scores, int64_t rows, int64_t cols, const char *row,
                      const char *col);

#endif
