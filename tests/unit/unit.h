/* The unit tests, a file for each subject matter. */
#pragma once

/* Check and the planner each have a Suite. */
#define Suite CheckSuite
#include <check.h>
#undef Suite

#include "checks/compare.h"
#include "model/subject.h"

void add_dtype_tests(TCase *tests);
void add_fill_tests(TCase *tests);
void add_reference_tests(TCase *tests);
void add_judge_tests(TCase *tests);
void add_case_tests(TCase *tests);
void add_plan_tests(TCase *tests);
void add_parser_tests(TCase *tests);
void add_pin_tests(TCase *tests);
void add_hypothesis_tests(TCase *tests);
void add_stage_tests(TCase *tests);
void add_one_byte_tests(TCase *tests);
void add_curve_tests(TCase *tests);
void add_machine_tests(TCase *tests);
void add_plan_file_tests(TCase *tests);

/* The case with this id, which must be a valid one. */
Case case_named(const char *id);

/* A case with its inputs, and outputs as a right subject stores them. */
typedef struct {
    CaseData data;
    Kept budgets; /* of dgamma and dbeta */
    Tensors outputs;
} Solved;

void solve(Solved *solved, const char *id, const Settings *settings);
void solve_under(Solved *solved, const char *id, uint64_t conventions, const Settings *settings);

/* A subject that takes every kind of call that has no fusion. */
#define TAKES_ALL                                                                                  \
    ((Subject){"all", NC_HOST, ops_in(ANY_OP), 15, option_flags(ALL_OPTIONS & ~FUSIONS),           \
               .has = {true, true}})
