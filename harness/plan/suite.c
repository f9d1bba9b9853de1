#include "plan/suite.h"

#include <string.h>

#include "base/embed.h"
#include "base/file.h"
#include "plan/yaml_tree.h"

EMBED_FILE(QUICK_SUITE, "cases/quick.yaml");
EMBED_FILE(FULL_SUITE, "cases/full.yaml");
EMBED_FILE(HUGE_SUITE, "cases/huge.yaml");
EMBED_FILE(MODELS_SUITE, "cases/models.yaml");
EMBED_FILE(BENCH_SUITE, "cases/bench.yaml");
EMBED_FILE(SMALL_BENCH_SUITE, "cases/bench-small.yaml");
EMBED_FILE(REGRESSIONS_SUITE, "cases/regressions.yaml");

const char *const SUITE_NAMES[SUITE_COUNT] = {"quick",       "full",  "huge",       "models",
                                              "regressions", "bench", "bench-small"};

bool suite_load(const char *name, Suite *suite, Pool *pool, Error *error) {
    const char *const texts[SUITE_COUNT] = {QUICK_SUITE,      FULL_SUITE,        HUGE_SUITE,
                                            MODELS_SUITE,     REGRESSIONS_SUITE, BENCH_SUITE,
                                            SMALL_BENCH_SUITE};
    int index = 0;
    Bytes file = {0};
    if (parse_name(name, "suite", SUITE_NAMES, SUITE_COUNT, &index, error))
        file = (Bytes){texts[index], strlen(texts[index])};
    else if (!file_read(name, MOST_FILE_BYTES, pool, &file, error))
        return FAIL(error,
                    "%s; --suite takes a case file, or quick, full, huge, models or regressions",
                    error->text);
    return suite_parse(file.data, file.size, suite, pool, error) ||
           FAIL(error, "%s:%s", name, error->text);
}

/* An id is a whole case, so flags can only choose among them. */
static void choose_listed(Request *entry, const Request *flags) {
    int64_t kept = 0;
    for (int64_t i = 0; i < entry->case_count && !flags->sweep_count; i++) {
        const Case *c = &entry->cases[i];
        if ((!flags->ops || has_bit(flags->ops, c->op)) &&
            (!flags->dtypes || has_bit(flags->dtypes, c->dtype)) &&
            (!flags->fills || has_bit(flags->fills, c->fill)))
            entry->cases[kept++] = *c;
    }
    entry->case_count = kept;
}

/* An op that some entries name goes to those alone: a ResNet's shapes are for batch norm. */
static bool override(Request *entry, const Request *flags, uint32_t named_ops) {
    if (entry->case_count) {
        choose_listed(entry, flags);
        return entry->case_count > 0;
    }
    if (flags->sweep_count) {
        entry->count = entry->draw ? 0 : entry->count;
        entry->draw = DRAW_UNSAID;
        entry->sweeps = flags->sweeps;
        entry->sweep_count = flags->sweep_count;
    }
    if (flags->eps_count) {
        memcpy(entry->eps, flags->eps, sizeof entry->eps);
        entry->eps_count = flags->eps_count;
    }
    entry->dtypes = flags->dtypes ? flags->dtypes : entry->dtypes;
    entry->fills = flags->fills ? flags->fills : entry->fills;
    entry->groups = flags->groups ? flags->groups : entry->groups;
    entry->axis = flags->has_axis ? flags->axis : entry->axis;
    entry->has_axis |= flags->has_axis;
    if (flags->ops)
        entry->ops = flags->ops & (entry->ops ? entry->ops | ~named_ops : ~0U);
    return entry->ops || !flags->ops;
}

bool suite_apply(Suite *suite, const Request *flags, Error *error) {
    uint32_t named_ops = 0;
    int64_t kept = 0;
    for (int64_t i = 0; i < suite->count; i++)
        named_ops |= suite->entries[i].case_count ? 0 : suite->entries[i].ops;
    for (int64_t i = 0; i < suite->count; i++) {
        if (flags->sweep_count && suite->entries[i].draw == DRAW_HUGE)
            return FAIL(error, "--suite huge has shapes of its own; leave out --shape or --suite");
        if (override(&suite->entries[i], flags, named_ops))
            suite->entries[kept++] = suite->entries[i];
    }
    if (flags->case_count || (flags->sweep_count && !kept)) {
        suite->entries[0] = *flags;
        kept = 1;
    }
    suite->count = flags->count ? MIN(kept, flags->count) : kept;
    for (int64_t i = 0; i < suite->count; i++) {
        Request *entry = &suite->entries[i];
        entry->next = i + 1 < suite->count ? entry + 1 : NULL;
        entry->exact = flags->count > 0;

        if (flags->count)
            entry->count = (flags->count + i) / suite->count;
    }
    return kept ||
           FAIL(error, "the flags leave none of the suite's cases; drop --op, --dtype or --fill");
}
