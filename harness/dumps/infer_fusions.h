/* What the files of a fused call add to the words of --fusion. */
#pragma once

#include "dumps/read.h"

bool has_row_groups(const char *parts);

/* Adds the fusions to the dump's case, with the shapes of operands and blocks that its files show.
 */
bool add_fusions(Dump *dump, const char *parts, Error *error);

/* Gives codes, masks and their like the dtype that the case has for them, whether a file holds
 * their bytes or their values. No other tensor may be of one byte. */
bool settle_one_byte_tensors(Dump *dump, Error *error);

bool has_files_of_fusions(const Dump *dump, Error *error);
