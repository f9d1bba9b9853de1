/* ptxas fuses a product with the sum or the difference that takes it, unless either says how it
 * rounds. Where the two nearly cancel, as in a variance, that changes the result wholly. */
#pragma once

#include "emulator/ptx/program.h"

void fuse_products(Program *program, Pool *scratch);
