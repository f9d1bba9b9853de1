#include "cudnn/plan_files.h"

#include <fcntl.h>
#include <glob.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#include "base/temp_folder.h"
#include "unit.h"

static const PlanKey FIRST = {"1st", 3}, SECOND = {"2nd", 3}, THIRD = {"3rd", 3};
static const char TEXT[] = "{\"engine\": 1}";

/* The folder of the files is not there yet. */
static PlanFiles enter_new_folder(char root[PATH_MAX]) {
    Error error = {""};
    ck_assert(temp_folder_make(root, &error));
    ck_assert_int_eq(chdir(root), 0);
    return (PlanFiles){"new/plans", 2};
}

static bool has(const PlanFiles *files, PlanKey key, const char *wanted) {
    char *text = plan_files_read(files, key);
    bool is_there = text != NULL;
    if (is_there)
        ck_assert_str_eq(text, wanted);
    free(text);
    return is_there;
}

static void find_only_file(char path[PATH_MAX]) {
    glob_t found;
    ck_assert_int_eq(glob("new/plans/*", 0, NULL, &found), 0);
    ck_assert_uint_eq(found.gl_pathc, 1);
    snprintf(path, PATH_MAX, "%s", found.gl_pathv[0]);
    globfree(&found);
}

START_TEST(text_comes_back_under_its_own_key_only) {
    char root[PATH_MAX];
    const PlanFiles files = enter_new_folder(root);
    ck_assert(!has(&files, FIRST, TEXT));
    plan_files_write(&files, FIRST, "replaced");
    plan_files_write(&files, FIRST, TEXT);
    ck_assert(has(&files, FIRST, TEXT));
    ck_assert(!has(&files, SECOND, TEXT));
    temp_folder_remove(root);
}
END_TEST

START_TEST(a_file_that_is_changed_or_cut_anywhere_is_not_used) {
    char root[PATH_MAX];
    char path[PATH_MAX];
    const PlanFiles files = enter_new_folder(root);
    plan_files_write(&files, FIRST, TEXT);
    find_only_file(path);
    struct stat whole;
    ck_assert_int_eq(stat(path, &whole), 0);
    for (off_t place = 0; place < whole.st_size; place++) {
        plan_files_write(&files, FIRST, TEXT);
        ck_assert(has(&files, FIRST, TEXT));
        int file = open(path, O_RDWR);
        unsigned char byte = 0;
        ck_assert_int_eq(pread(file, &byte, 1, place), 1);
        byte ^= 1;
        ck_assert_int_eq(pwrite(file, &byte, 1, place), 1);
        ck_assert(!has(&files, FIRST, TEXT));
        ck_assert_int_eq(ftruncate(file, place), 0);
        ck_assert(!has(&files, FIRST, TEXT));
        close(file);
    }
    temp_folder_remove(root);
}
END_TEST

static void make_all_old(time_t seconds) {
    const struct timespec then[] = {{seconds, 0}, {seconds, 0}};
    glob_t found;
    ck_assert_int_eq(glob("new/plans/*", 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++)
        ck_assert_int_eq(utimensat(AT_FDCWD, found.gl_pathv[i], then, 0), 0);
    globfree(&found);
}

START_TEST(the_plan_that_was_used_longest_ago_makes_room) {
    const PlanKey used = _i ? FIRST : SECOND, unused = _i ? SECOND : FIRST;
    char root[PATH_MAX];
    const PlanFiles files = enter_new_folder(root);
    plan_files_write(&files, FIRST, TEXT);
    plan_files_write(&files, SECOND, TEXT);
    close(creat("new/plans/the-users-own", S_IRUSR));
    make_all_old(1);
    ck_assert(has(&files, used, TEXT));
    plan_files_write(&files, THIRD, TEXT);
    ck_assert(has(&files, used, TEXT));
    ck_assert(has(&files, THIRD, TEXT));
    ck_assert(!has(&files, unused, TEXT));
    ck_assert_int_eq(access("new/plans/the-users-own", F_OK), 0);
    temp_folder_remove(root);
}
END_TEST

START_TEST(a_folder_that_cannot_be_made_keeps_nothing) {
    const PlanFiles files = {"/dev/null/plans", 2};
    plan_files_write(&files, FIRST, TEXT);
    ck_assert(!has(&files, FIRST, TEXT));
}
END_TEST

static const struct {
    const char *chosen, *caches, *home, *folder;
} PLACES[] = {
    {"mine", "/caches", "/home", "mine"},
    {"", "/caches", "/home", NULL},
    {NULL, "/caches", "/home", "/caches/normcheck/cudnn-plans"},
    {NULL, "relative", "/home", "/home/.cache/normcheck/cudnn-plans"},
    {NULL, NULL, "/home", "/home/.cache/normcheck/cudnn-plans"},
    {NULL, NULL, NULL, NULL},
};

static void set_or_unset(const char *name, const char *value) {
    ck_assert_int_eq(value ? setenv(name, value, 1) : unsetenv(name), 0);
}

START_TEST(the_environment_chooses_the_folder) {
    set_or_unset("NORMCHECK_CUDNN_PLANS", PLACES[_i].chosen);
    set_or_unset("XDG_CACHE_HOME", PLACES[_i].caches);
    set_or_unset("HOME", PLACES[_i].home);
    PlanFiles files;
    ck_assert_pstr_eq(plan_files_find(&files) ? files.folder : NULL, PLACES[_i].folder);
}
END_TEST

void add_plan_file_tests(TCase *tests) {
    tcase_add_test(tests, text_comes_back_under_its_own_key_only);
    tcase_add_test(tests, a_file_that_is_changed_or_cut_anywhere_is_not_used);
    tcase_add_loop_test(tests, the_plan_that_was_used_longest_ago_makes_room, 0, 2);
    tcase_add_test(tests, a_folder_that_cannot_be_made_keeps_nothing);
    tcase_add_loop_test(tests, the_environment_chooses_the_folder, 0, COUNT_OF(PLACES));
}
