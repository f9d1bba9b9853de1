/* What this machine has. The limits of a container are heeded. */
#pragma once

int usable_cores(void);
double usable_memory(void); /* in bytes */

/* The tightest of a process's control groups and of all those above them; infinite if none. */
typedef struct {
    double cores, bytes;
} GroupLimits;
GroupLimits group_limits(const char *memberships, const char *mount);

double seconds_now(void); /* monotonic, and the same in every process */
