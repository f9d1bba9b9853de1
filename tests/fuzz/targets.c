#include "targets.h"

#include <stdlib.h>

#include "emulator/emulator.h"
#include "model/case_tensors.h"
#include "model/npy_read.h"
#include "model/npy_write.h"
#include "plan/suite.h"
#include "reports/baseline.h"
#include "reports/console.h"
#include "reports/github_summary.h"
#include "reports/html.h"
#include "reports/json.h"
#include "reports/json_read.h"
#include "reports/junit.h"
#include "reports/report.h"
#include "reports/tap.h"
#include "reports/versioned_json.h"

static void require(bool holds) {
    if (!holds)
        abort();
}

static bool parse_id(Bytes input) {
    Case c;
    Case again;
    Error error;
    if (!case_parse(input.data, &c, &error))
        return false;
    CaseId id = case_id(&c);
    require(case_parse(id.text, &again, &error) && case_compare(&c, &again) == 0);
    FOR_EACH_TENSOR (tensor, case_tensors(&c, 0)) {
        nc_tensor layout = tensor_layout(&c, 0, tensor);
        require(layout_span(&layout) >= tensor_elements(&c, tensor));
    }
    return true;
}

static void require_sound(const Sweep *sweep) {
    const int64_t numbers[] = {0, sweep->points / 3, sweep->points - 1};
    for (int i = 0; i < COUNT_OF(numbers); i++) {
        Shape shape = sweep_point(sweep, numbers[i]);
        Shape again;
        Error error;
        require(parse_shape(shape_text(&shape).text, &again, &error) && again.rank == shape.rank);
        for (int axis = 0; axis < shape.rank; axis++)
            require(again.dims[axis] == shape.dims[axis] &&
                    shape.dims[axis] >= sweep->least.dims[axis] &&
                    shape.dims[axis] <= sweep->greatest.dims[axis]);
    }
}

static bool parse_sweep(Bytes input) {
    Pool pool = {0};
    Sweep sweep;
    Error error;
    bool parsed = sweep_parse(input.data, &sweep, &pool, &error);
    if (parsed)
        require_sound(&sweep);
    pool_free(&pool);
    return parsed;
}

static bool parse_case_file(Bytes input) {
    Pool pool = {0};
    Suite suite;
    Error error;
    bool parsed = suite_parse(input.data, input.size, &suite, &pool, &error);
    require(parsed ? suite_apply(&suite, &(Request){0}, &error) : strtol(error.text, NULL, 10) > 0);
    for (const Request *entry = parsed ? suite.entries : NULL; entry; entry = entry->next)
        for (int64_t i = 0; i < entry->sweep_count; i++)
            require_sound(&entry->sweeps[i]);
    pool_free(&pool);
    return parsed;
}

static bool parse_npy(Bytes input) {
    Pool pool = {0};
    NpyArray array;
    Error error;
    bool parsed = npy_parse(input, &pool, &array, &error);
    if (parsed) { /* however they were reordered, the bytes are the file's */
        size_t size =
            (size_t)shape_product(&array.shape, 0, array.shape.rank) * DTYPES[array.dtype].size;
        int64_t difference = 0;
        for (size_t i = 0; i < size; i++)
            difference += ((const char *)array.data)[i] - input.data[input.size - 1 - i];
        require(difference == 0);
    }
    pool_free(&pool);
    return parsed;
}

static Bytes written(Writer *write, const Run *run) {
    char *text = NULL;
    size_t size = 0;
    FILE *file = open_memstream(&text, &size);
    require(file && write(file, run) && !fclose(file));
    return (Bytes){text, size};
}

/* What is read can go through every writer, and reads back with the same counts. */
static bool parse_report(Bytes input) {
    Writer *const writers[] = {write_console, write_tap, write_junit, write_html, write_summary};
    Run run;
    Run again = {0};
    Error error;
    bool parsed = report_parse(input, &run, &error);
    for (int i = 0; parsed && i < COUNT_OF(writers); i++)
        free((char *)written(writers[i], &run).data);
    if (parsed) {
        Bytes json = written(write_json, &run);
        require(report_parse(json, &again, &error));
        Tally tallies[] = {run_tally(&run), run_tally(&again)};
        require(memcmp(tallies[0].of, tallies[1].of, sizeof tallies[0].of) == 0);
        free((char *)json.data);
    }
    run_free(&run);
    run_free(&again);
    return parsed;
}

static bool parse_baseline(Bytes input) {
    Error error;
    Baseline *baseline = baseline_parse(input, &error);
    Case c = case_plain(LAYER_NORM, F32, &(Shape){2, {2, 8}});
    Record record = {FAILED, .failures[BACKWARD] = &(Failure){.wrong = TENSOR(DX)}};
    baseline_mark(baseline,
                  &(SubjectRun){.subject.name = "faulty/zero-dx", .cases = &c, .records = &record},
                  0);
    require(record.baseline != FIXED);
    baseline_free(baseline);
    return baseline != NULL;
}

/* It runs the kernel `k` too, which must not be able to touch any memory but its own. */
static bool parse_ptx(Bytes input) {
    enum { MOST_PARAMETERS = 1 << 15, BUFFER_BYTES = 1 << 10, STEPS = 1 << 11 };
    static uint64_t parameter[MOST_PARAMETERS / sizeof(uint64_t)];
    static void *arguments[MOST_PARAMETERS];
    Emulator *emulator = emulator_open();
    require(emulator);
    const EmulatorCalls *calls = emulator_calls(emulator);
    emulator_begin_call(emulator, &(EmulatedCall){.options = {STEPS, .most_steps = 2 * STEPS}});
    parameter[0] = (uintptr_t)calls->allocate(emulator, BUFFER_BYTES);
    for (size_t i = 0; i < MIN(input.size, MOST_PARAMETERS); i++) /* it has no more than these */
        arguments[i] = parameter;
    calls->launch(emulator, &(EmulatedLaunch){{input.data, "k"},
                                              {2, 1, 1},
                                              {40, 1, 1},
                                              .shared_bytes = BUFFER_BYTES,
                                              .arguments = arguments});
    const Findings *found = emulator_findings(emulator);
    require(!found->kind == !*found->message);
    bool is_clean = !found->kind && !found->has_stopped;
    emulator_close(emulator);
    return is_clean;
}

const FuzzTarget FUZZ_TARGETS[FUZZ_TARGET_COUNT] = {
    {"id", parse_id},   {"shape", parse_sweep},   {"case-file", parse_case_file},
    {"npy", parse_npy}, {"report", parse_report}, {"baseline", parse_baseline},
    {"ptx", parse_ptx}};
