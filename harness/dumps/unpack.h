/* Turns .npz, .safetensors and .pt files into .npy files, through python/normcheck/_unpack.py. */
#pragma once

#include <limits.h>

#include "base/text.h"

bool is_archive(const char *path);

/* Writes the tensors of archives[i] as FOLDER/i/NAME.npy. */
bool unpack_archives(const char *python, const char *const *archives, int count, const char *folder,
                     Error *error);
