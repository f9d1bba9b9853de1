/* A correct subject, with whatever -DDECLARE=... adds to its declaration. */
#include "plain.h"

#ifndef DECLARE
#define DECLARE
#endif

#ifdef ABI
#undef NC_ABI
#define NC_ABI ABI
#endif

NC_SUBJECTS(r) {
    nc_subject *s = add(r, "declared", plain);
    DECLARE;
    (void)s;
}
