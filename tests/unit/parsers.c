/* Each parser takes its samples, and survives seeded damage to them. */
#include <glob.h>

#include "../fuzz/targets.h"
#include "base/random.h"
#include "unit.h"

static void damage_and_parse(const FuzzTarget *target, Bytes sample, Random *random, Pool *pool) {
    static const char USEFUL[] = "0123456789,/x=.:-[]{}\"'\n *&";
    char *copy = pool_zeros(pool, 1, sample.size + 1);
    memcpy(copy, sample.data, sample.size);
    ck_assert_msg(target->parse((Bytes){copy, sample.size}), "%s refuses a sample", target->name);
    for (int round = 0; round < 300; round++) {
        size_t size = round % 10 ? sample.size : 1 + random_below(random, (uint32_t)sample.size);
        memcpy(copy, sample.data, size);
        copy[size] = '\0';
        for (int change = 0; change <= round % 3; change++)
            copy[random_below(random, (uint32_t)size)] =
                USEFUL[random_below(random, sizeof USEFUL)];
        target->parse((Bytes){copy, size});
    }
}

START_TEST(samples_parse_and_damage_does_no_harm) {
    const FuzzTarget *target = &FUZZ_TARGETS[_i];
    Random random = random_start(1, _i);
    Pool pool = {0};
    Text pattern;
    glob_t found;
    SET_TEXT(pattern.text, "tests/samples/%s/*", target->name);
    ck_assert_int_eq(glob(pattern.text, 0, NULL, &found), 0);
    for (size_t i = 0; i < found.gl_pathc; i++) {
        Bytes sample;
        Error error;
        ck_assert(file_read(found.gl_pathv[i], 1 << 20, &pool, &sample, &error));
        damage_and_parse(target, sample, &random, &pool);
    }
    globfree(&found);
    pool_free(&pool);
}
END_TEST

void add_parser_tests(TCase *tests) {
    tcase_add_loop_test(tests, samples_parse_and_damage_does_no_harm, 0, FUZZ_TARGET_COUNT);
}
