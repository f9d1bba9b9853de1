/* Where files can be read in two ways, a kernel is not blamed for the reading that it fails. */
#pragma once

#include "dumps/infer_case.h"
#include "model/settings.h"

/* Whether a dump that has not passed could be of a right kernel. If so, `error` says what to give.
 * `unread` is the dump as it was before it was read. */
bool dump_is_in_doubt(const Dump *dump, const Dump *unread, const DumpHints *hints,
                      const Settings *settings, Error *error);

/* Those files of unknown names that could be tensors of the call, as a list; or empty. */
LongText dump_passed_over(const Dump *dump);
