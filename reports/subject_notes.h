/* The lines on a whole subject: what it was judged as, and what it would pass with. */
#pragma once

#include "reports/report.h"

typedef struct {
    const char *name;
    LongText value;
} Note;

enum { MOST_NOTES = 8 + CONVENTION_COUNT };

/* Each takes room for MOST_NOTES, and returns how many there are. */
int reading_notes(const SubjectRun *subject, Note *notes);
int remedy_notes(const SubjectRun *subject, Note *notes);
int subject_notes(const SubjectRun *subject, Note *notes); /* both */

/* The flags of `run` that try the subject's remedy, or an empty text. */
LongText remedy_flags(const Remedy *remedy);
