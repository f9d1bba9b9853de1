#include <stdlib.h>

#include "model/case_id.h"
#include "oracle/generate_inputs.h"
#include "unit.h"

Case case_named(const char *id) {
    Case c;
    Error error = {""};
    bool parsed = case_parse(id, &c, &error);
    ck_assert_msg(parsed, "%s", error.text);
    return c;
}

void solve_under(Solved *s, const char *id, uint64_t conventions, const Settings *settings) {
    Case c = case_named(id);
    ck_assert(case_data_open(&s->data, &c, conventions, settings));
    generate_inputs(&s->data);
    ck_assert(save_forward(&s->data));
    ck_assert(case_data_allocate(&s->data, s->data.tensors, &s->outputs));
    if (case_has(&c, OPT_QUANT_STATIC))
        s->outputs.of[Y_SCALE] = s->data.inputs.of[Y_SCALE];
    s->budgets = kept_for_later(&s->data, BACKWARD);
    Computation right = computation_of(&s->data);
    Kept kept = {s->outputs, s->budgets.budget};
    for (Direction d = 0; d < DIRECTION_COUNT; d++)
        if (case_access(&c, conventions, d).writes)
            ck_assert_int_eq(oracle_walk(&right, d, keep_expected, &kept), WALK_DONE);
}

void solve(Solved *s, const char *id, const Settings *settings) {
    solve_under(s, id, 0, settings);
}

int main(void) {
    static const struct {
        const char *name;
        void (*add)(TCase *tests);
    } PARTS[] = {{"dtype", add_dtype_tests},
                 {"fill", add_fill_tests},
                 {"reference", add_reference_tests},
                 {"judge", add_judge_tests},
                 {"case", add_case_tests},
                 {"plan", add_plan_tests},
                 {"parsers", add_parser_tests},
                 {"pins", add_pin_tests},
                 {"hypotheses", add_hypothesis_tests},
                 {"stages", add_stage_tests},
                 {"one-byte", add_one_byte_tests},
                 {"curves", add_curve_tests},
                 {"machine", add_machine_tests},
                 {"plan-files", add_plan_file_tests}};
    CheckSuite *suite = suite_create("normcheck");
    for (int i = 0; i < COUNT_OF(PARTS); i++) {
        TCase *tests = tcase_create(PARTS[i].name);
        tcase_set_timeout(tests, 0);
        PARTS[i].add(tests);
        suite_add_tcase(suite, tests);
    }
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_ENV);
    bool passed = srunner_ntests_run(runner) > 0 && srunner_ntests_failed(runner) == 0;
    srunner_free(runner);
    return passed ? EXIT_SUCCESS : EXIT_FAILURE;
}
