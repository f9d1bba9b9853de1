#include "base/machine.h"

#include <limits.h>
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

static double number_of(const char *group, const char *file, const char *key, int skip,
                        double otherwise) {
    char path[PATH_MAX];
    SET_TEXT(path, "%s/%s", group, file);
    return number_in(path, key, skip, otherwise);
}

/* Each file is of one version of cgroups, and absent in the other. No quota is "max" or -1. */
static void heed_group(const char *group, GroupLimits *limits) {
    double quota =
        number_of(group, "cpu.max", "", 0, INFINITY) / number_of(group, "cpu.max", "", 1, 1);
    double old_quota = number_of(group, "cpu.cfs_quota_us", "", 0, -1) /
                       number_of(group, "cpu.cfs_period_us", "", 0, 1);
    limits->cores = MIN(limits->cores, old_quota > 0 ? old_quota : quota);
    double room = number_of(group, "memory.max", "", 0, INFINITY) -
                  number_of(group, "memory.stat", "anon ", 0, 0);
    double old_room = number_of(group, "memory.limit_in_bytes", "", 0, INFINITY) -
                      number_of(group, "memory.stat", "total_rss ", 0, 0);
    limits->bytes = MIN(limits->bytes, MIN(room, old_room));
}

GroupLimits group_limits(const char *memberships, const char *mount) {
    GroupLimits limits = {INFINITY, INFINITY};
    FILE *file = fopen(memberships, "re");
    for (char line[PATH_MAX]; file && fgets(line, sizeof line, file);) {
        char *rest = line; /* NUMBER:CONTROLLERS:PATH */
        strsep(&rest, ":");
        const char *controllers = strsep(&rest, ":");
        if (!rest ||
            (*controllers && !strstr(controllers, "cpu") && !strstr(controllers, "memory")))
            continue;
        /* A container may see only the top of this path, which is then its own group. */
        for (char *end = rest + strcspn(rest, "\n"); end; end = strrchr(rest, '/')) {
            char group[PATH_MAX];
            *end = '\0';
            SET_TEXT(group, "%s/%s%s", mount, controllers, rest);
            heed_group(group, &limits);
        }
    }
    if (file)
        fclose(file);
    return limits;
}

static GroupLimits own_limits(void) {
    return group_limits("/proc/self/cgroup", "/sys/fs/cgroup");
}

int usable_cores(void) {
    cpu_set_t set;
    int cores = sched_getaffinity(0, sizeof set, &set) ? 1 : CPU_COUNT(&set);
    double quota = ceil(own_limits().cores);
    return (int)MAX(MIN(cores, quota), 1);
}

double usable_memory(void) {
    double machine = number_in("/proc/meminfo", "MemAvailable:", 0, INFINITY) * 1024;
    return fmin(machine, own_limits().bytes);
}

double seconds_now(void) {
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec + (double)now.tv_nsec * 1e-9;
}
