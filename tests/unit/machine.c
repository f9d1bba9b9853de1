#include "base/machine.h"

#include <stdio.h>
#include <sys/stat.h>

#include "base/temp_folder.h"
#include "unit.h"

typedef struct {
    const char *name, *text; /* a folder has no text */
} File;

/* Under Slurm the limits are on the job, above the task's own group. */
static const File TREES[][9] = {
    {{"self", "0::/job/task\n"},
     {"job", NULL},
     {"job/cpu.max", "250000 100000\n"},
     {"job/memory.max", "5000\n"},
     {"job/memory.stat", "anon 1000\nfile 3000\n"},
     {"job/task", NULL},
     {"job/task/cpu.max", "max 100000\n"},
     {"job/task/memory.max", "max\n"}},
    {{"self", "5:pids:/other\n4:cpu,cpuacct:/docker/unseen\n3:memory:/job\n"},
     {"cpu,cpuacct", NULL},
     {"cpu,cpuacct/cpu.cfs_quota_us", "250000\n"},
     {"cpu,cpuacct/cpu.cfs_period_us", "100000\n"},
     {"memory", NULL},
     {"memory/job", NULL},
     {"memory/job/memory.limit_in_bytes", "5000\n"},
     {"memory/job/memory.stat", "rss 5\ntotal_rss 1000\n"}},
};

START_TEST(limits_come_from_the_groups_above_too) {
    char root[PATH_MAX];
    char path[PATH_MAX];
    Error error;
    ck_assert(temp_folder_make(root, &error));
    for (const File *file = TREES[_i]; file->name; file++) {
        SET_TEXT(path, "%s/%s", root, file->name);
        FILE *out = file->text ? fopen(path, "we") : NULL;
        ck_assert(out ? fputs(file->text, out) >= 0 && !fclose(out) : !mkdir(path, S_IRWXU));
    }
    SET_TEXT(path, "%s/self", root);
    GroupLimits limits = group_limits(path, root);
    ck_assert_double_eq(limits.cores, 2.5);
    ck_assert_double_eq(limits.bytes, 4000);
    ck_assert_double_infinite(group_limits(path, "/nowhere").cores);
    temp_folder_remove(root);
}
END_TEST

void add_machine_tests(TCase *tests) {
    tcase_add_loop_test(tests, limits_come_from_the_groups_above_too, 0, COUNT_OF(TREES));
}
