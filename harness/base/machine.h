/* What this machine has. The limits of a container are heeded. */
#pragma once

int usable_cores(void);
double usable_memory(void); /* in bytes */

double seconds_now(void); /* monotonic, and the same in every process */
