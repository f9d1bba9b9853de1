/* Turns a subject's failed cases into a few groups, each with its cause, its smallest case and its
 * boundary. It finds these out by handing the crew more cases. */
#ifndef EXPLAIN_EXPLAIN_H
#define EXPLAIN_EXPLAIN_H

#include "core/run.h"
#include "run/crew.h"

/* With no crew, only the cases that have run are used. False if memory runs out. */
bool explain_failures(SubjectRun *subject, Crew *crew, const Settings *settings, Pool *pool);

#endif
