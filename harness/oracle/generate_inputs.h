/* Draws a case's inputs. Each tensor has its own PCG stream and each element one draw from it,
 * so a value depends on the case and its index alone. */
#pragma once

#include "base/random.h"
#include "oracle/case_data.h"
#include "oracle/recipe.h"

/* Fills every input but those that a forward saves. */
void generate_inputs(CaseData *data);

/* Its two halves. The first makes x and dy in some runs of D * S elements, which in an op on rows
 * are the rows. The second makes every other input, and applies the patterns. */
void generate_runs(const CaseData *data, int64_t first_run, int64_t end_run);
void generate_other_inputs(CaseData *data);

/* What it takes to make x and dy elsewhere: a tensor's stream, which has a draw for each element,
 * and the recipes of every run. */
Random input_stream(const CaseData *data, uint64_t stream);
void recipes_of_runs(const CaseData *data, Recipes *recipes);
