/* The norm itself as a stage, with gamma and beta. Its state starts with a Norm. */
#pragma once

#include "oracle/stages/normalize_backward.h"
#include "oracle/stages/normalize_forward.h"

extern const StageKind NORMALIZE;

/* Moves to a group, and undoes what a fault did to the form in the last one. */
void norm_enter(Norm *norm, const Group *group);
