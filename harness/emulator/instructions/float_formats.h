/* Between the bits of a floating type and a double, as a GPU reads and rounds them. */
#pragma once

#include "emulator/instructions/spelling.h"

/* One element of a value. Of the modifiers it heeds FLUSHES. */
__attribute__((const)) double float_read(Type type, uint64_t bits, int element, uint32_t modifiers);

/* The bits of that element, in its place, rounded and limited as the modifiers say. Below f64
 * every NaN becomes the same one. */
uint64_t float_write(Type type, double value, int element, uint32_t modifiers);

/* Rounds to a whole number in the modifiers' direction, or to the nearest even one. */
double float_to_whole(double value, uint32_t modifiers);
