/* Turns a subject's failed cases into a few groups. */
#ifndef EXPLAIN_EXPLAIN_H
#define EXPLAIN_EXPLAIN_H

#include "core/run.h"

/* False if memory runs out. */
bool group_failures(SubjectRun *subject, Pool *pool);

#endif
