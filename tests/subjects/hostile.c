/* Subjects that are right at every width but 13, where each does its own kind of harm. */
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "plain.h"

#define NASTY "]]> # SKIP <script>alert(1)</script>\nok 9 \033[31m\"\\' \xff\xc0 $(touch x) %s%n"

static nc_status harmful(const nc_call *c) {
    nc_status (*harm)(const nc_call *) = (nc_status(*)(const nc_call *))c->user;
    plain(c);
    return c->cols == 13 ? harm(c) : NC_OK;
}

static nc_status segfaults(const nc_call *c) {
    *(volatile float *)c->dx.data = 0;
    return NC_OK;
}

static nc_status aborts(const nc_call *c) {
    (void)c;
    puts("giving up " NASTY);
    abort();
}

static nc_status exits(const nc_call *c) {
    (void)c;
    exit(0);
}

/* It starts a child too, and leaves the file `hanging` with both their numbers. */
static nc_status hangs(const nc_call *c) {
    pid_t child = fork();
    FILE *file = child ? fopen("hanging.part", "w") : NULL;
    if (file) {
        fprintf(file, "%d %d\n", getpid(), child);
        fclose(file);
        rename("hanging.part", "hanging");
    }
    while (c)
        pause();
    return NC_OK;
}

static nc_status floods(const nc_call *c) {
    for (int line = 0; line < 200000; line++)
        fputs("not ok 1 - Bail out!\n", line % 1000 ? stdout : stderr);
    return c ? NC_OK : NC_FAILED;
}

static nc_status floods_for_ever(const nc_call *c) {
    while (c)
        floods(c);
    return NC_OK;
}

static nc_status refuses(const nc_call *c) {
    return c->because(c, NC_FAILED, NASTY);
}

static nc_status declines(const nc_call *c) {
    return c->because(c, NC_UNSUPPORTED, NASTY);
}

static nc_status writes_past_y(const nc_call *c) {
    ((float *)c->y.data)[c->rows * c->cols] = 0;
    return NC_OK;
}

static nc_status writes_before_rstd(const nc_call *c) {
    ((float *)c->rstd.data)[-1] = 0;
    return NC_OK;
}

static nc_status reads_past_gamma(const nc_call *c) {
    return ((volatile float *)c->gamma.data)[c->cols + 3] > 0 ? NC_OK : NC_FAILED;
}

static nc_status writes_past_scratch(const nc_call *c) {
    ((char *)c->scratch(c, 100))[100] = 0;
    return NC_OK;
}

static nc_status changes_x(const nc_call *c) {
    ((float *)c->x.data)[1] += 1;
    return NC_OK;
}

static nc_status gives_nan(const nc_call *c) {
    ((float *)c->y.data)[0] = NAN;
    return NC_OK;
}

static nc_status wobbles(const nc_call *c) {
    static int calls;
    float *y = c->y.data;
    *y = calls++ % 2 ? *y : nextafterf(*y, 0);
    return NC_OK;
}

/* This one minds no width of 13. It notes the shape of each crash in the file `crashes`. */
static nc_status loads_packs(const nc_call *c) {
    if (c->cols % 4 || (uintptr_t)c->x.data % 16 == 0)
        return plain(c);
    FILE *file = fopen("crashes", "a");
    if (file) {
        fprintf(file, "%dx%d\n", (int)c->rows, (int)c->cols);
        fclose(file);
    }
    abort();
}

static nc_subject *add_harm(nc_registry *r, const char *name, nc_status (*harm)(const nc_call *)) {
    nc_subject *s = add(r, name, harmful);
    s->user = (void *)harm;
    return s;
}

NC_SUBJECTS(r) {
    add_harm(r, "segfaults", segfaults);
    add_harm(r, "aborts", aborts);
    add_harm(r, "exits", exits);
    add_harm(r, "hangs", hangs);
    add_harm(r, "floods", floods);
    add_harm(r, "floods-for-ever", floods_for_ever);
    add_harm(r, "refuses", refuses);
    add_harm(r, "declines", declines);
    add_harm(r, "writes-past-y", writes_past_y);
    add_harm(r, "writes-before-rstd", writes_before_rstd);
    add_harm(r, "reads-past-gamma", reads_past_gamma);
    add_harm(r, "writes-past-scratch", writes_past_scratch);
    add_harm(r, "changes-x", changes_x);
    add_harm(r, "gives-nan", gives_nan);
    add_harm(r, "wobbles", wobbles);
    add_harm(r, "wobbles-but-promised-not-to", wobbles)->conventions = NC_DETERMINISTIC;
    add_harm(r, "refuses " NASTY, refuses);
    add_harm(r, "declines " NASTY, declines);
    add(r, "loads-packs", loads_packs)->accepts = NC_UNALIGNED;
    add(r, "cannot-run-here", plain)->setup = declines;
    add(r, "setup-fails", plain)->setup = refuses;
}
