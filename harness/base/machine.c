#include "base/machine.h"

#include <math.h>
#include <sched.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

#include "base/text.h"

/* The number in a file after `key`, counting `skip` numbers on; or `otherwise`. */
static double number_in(const char *path, const char *key, int skip, double otherwise) {
    char text[8192] = "";
    FILE *file = fopen(path, "re");
    if (!file)
        return otherwise;
    text[fread(text, 1, sizeof text - 1, file)] = '\0';
    fclose(file);
    char *at = strstr(text, key);
    if (!at)
        return otherwise;
    at += strlen(key);
    for (;; skip--) {
        char *end = NULL;
        double value = strtod(at, &end);
        if (end == at || skip == 0)
            return end == at ? otherwise : value;
        at = end;
    }
}

int usable_cores(void) {
    cpu_set_t set;
    int cores = sched_getaffinity(0, sizeof set, &set) ? 1 : CPU_COUNT(&set);
    const char *limit = "/sys/fs/cgroup/cpu.max";
    double share = number_in(limit, "", 0, INFINITY) / number_in(limit, "", 1, 1);
    return (int)MAX(MIN(cores, ceil(share)), 1);
}

double usable_memory(void) {
    double machine = number_in("/proc/meminfo", "MemAvailable:", 0, INFINITY) * 1024;
    double container = number_in("/sys/fs/cgroup/memory.max", "", 0, INFINITY) -
                       number_in("/sys/fs/cgroup/memory.stat", "anon ", 0, 0);
    double old_container =
        number_in("/sys/fs/cgroup/memory/memory.limit_in_bytes", "", 0, INFINITY) -
        number_in("/sys/fs/cgroup/memory/memory.stat", "total_rss ", 0, 0);
    return MIN(machine, MIN(container, old_container));
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
