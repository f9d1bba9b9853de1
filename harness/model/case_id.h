/* A case as one shell-safe word, and back. Users store ids, so the grammar only ever grows. */
#pragma once

#include "model/case.h"

typedef struct {
    char text[1024];
} CaseId;

CaseId case_id(const Case *c);
bool case_parse(const char *id, Case *c, Error *error);

/* Options as an id has them, such as "inference/no-gamma". Adding fails if one has no meaning. */
bool options_are_known(const char *options, Error *error);
bool case_add_options(Case *c, const char *options, Error *error);

/* As options_are_known, for the parts that fusions bring. */
bool fusions_are_known(const char *parts, Error *error);

/* From a valid list such as "gamma:zero,beta:zero", those of the tensors that the call has. */
void case_add_patterns(Case *c, const char *patterns);

uint64_t case_hash(const Case *c); /* of its id */
