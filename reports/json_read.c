/* The file may have been damaged, so whatever a
 * writer would use as an index is checked. */
#include "reports/json_read.h"

#include <math.h>
#include <stdlib.h>

#include "base/parse.h"
#include "model/case_id.h"
#include "model/case_tensors.h"

/* The first mistake is kept, and reading goes on with harmless values. */
typedef struct {
    Run *run;
    const char *bad_key;
} Reader;

static bool expect(Reader *r, bool sound, const char *key) {
    r->bad_key = r->bad_key || sound ? r->bad_key : key;
    return sound;
}

static const char *text_in(const json_t *object, const char *key) {
    const char *text = json_string_value(json_object_get(object, key));
    return text ? text : "";
}

static const char *kept_text(Reader *r, const json_t *object, const char *key) {
    return *text_in(object, key) ? pool_text(&r->run->pool, text_in(object, key)) : NULL;
}

static double number_of(const json_t *json) {
    return json_is_string(json) ? strtod(json_string_value(json), NULL) : json_number_value(json);
}

static double number_in(const json_t *object, const char *key) {
    return number_of(json_object_get(object, key));
}

static int64_t count_in(Reader *r, const json_t *object, const char *key, int64_t most) {
    const json_t *stored = json_object_get(object, key);
    json_int_t value = json_integer_value(stored);
    bool is_count = !stored || json_is_null(stored) || json_is_integer(stored);
    return expect(r, is_count && value >= 0 && value <= most, key) ? value : 0;
}

/* The names are `stride` bytes apart. An unknown one is a mistake, and gives 0. */
static int find_name(Reader *r, const char *key, const char *name, const char *const *names,
                     size_t stride, int count) {
    for (int i = 0; name && i < count; i++)
        if (strcmp(name, *(const char *const *)((const char *)names + (size_t)i * stride)) == 0)
            return i;
    return expect(r, false, key);
}

#define NAMED(r, object, key, names, count)                                                        \
    find_name(r, key, text_in(object, key), names, sizeof *(names), count)

static uint64_t set_in(Reader *r, const json_t *object, const char *key, const char *const *names,
                       size_t stride, int count) {
    const json_t *list = json_object_get(object, key);
    uint64_t set = 0;
    for (size_t i = 0; i < json_array_size(list); i++)
        set |= UINT64_C(1) << find_name(r, key, json_string_value(json_array_get(list, i)), names,
                                        stride, count);
    return set;
}

static uint64_t flags_in(Reader *r, const json_t *object, const char *key) {
    const json_t *list = json_object_get(object, key);
    uint64_t flags = 0;
    for (size_t i = 0; i < json_array_size(list); i++) {
        const char *name = json_string_value(json_array_get(list, i));
        if (expect(r, name && flag_named(name), key))
            flags |= flag_named(name);
    }
    return flags;
}

static TensorId tensor_in(Reader *r, const json_t *object, const char *key) {
    return *text_in(object, key) ? (TensorId)NAMED(r, object, key, TENSOR_NAMES, TENSOR_COUNT)
                                 : NO_TENSOR;
}

static Case case_in(Reader *r, const json_t *object, const char *key) {
    Case c;
    Error why;
    return expect(r, case_parse(text_in(object, key), &c, &why), key)
               ? c
               : case_plain(LAYER_NORM, F32, &(Shape){1, {1}});
}

static Element element_of(Reader *r, const json_t *json, const Case *c, TensorId tensor) {
    Shape shape = tensor_shape(c, tensor);
    Element e = {0, number_in(json, "got"), number_in(json, "want"), number_in(json, "budget"),
                 number_in(json, "score")};
    for (int axis = 0; axis < shape.rank; axis++) {
        json_int_t at =
            json_integer_value(json_array_get(json_object_get(json, "index"), (size_t)axis));
        e.index = expect(r, at >= 0 && at < MAX(shape.dims[axis], 1), "index")
                      ? e.index * shape.dims[axis] + at
                      : 0;
    }
    return e;
}

static void read_failure(Reader *r, const json_t *json, const Case *c, Failure *f) {
    f->check = NAMED(r, json, "check", CHECK_NAMES, CHECK_COUNT);
    f->tensor = tensor_in(r, json, "tensor");
    f->wrong =
        (TensorSet)set_in(r, json, "wrong", TENSOR_NAMES, sizeof *TENSOR_NAMES, TENSOR_COUNT);
    f->has_element = json_object_get(json, "index") && f->tensor != NO_TENSOR;
    SET_TEXT(f->message, "%s", text_in(json, "message"));
    Element e = f->has_element ? element_of(r, json, c, f->tensor) : (Element){0};
    f->index = e.index;
    f->got = e.got;
    f->want = e.want;
    f->budget = e.budget;
}

static void read_case(Reader *r, const json_t *json, int group_count, Case *c, Record *record) {
    CaseResult result = {.score = number_in(json, "score")};
    int groups[DIRECTION_COUNT];
    *c = case_in(r, json, "id");
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        const json_t *half = json_object_get(json, DIRECTION_NAMES[d]);
        const json_t *failure = json_object_get(half, "failure");
        PassResult *pass = &result.passes[d];
        for (Check check = 0; check < CHECK_COUNT; check++)
            if (json_object_get(half, CHECK_NAMES[check]))
                pass->outcomes[check] =
                    NAMED(r, half, CHECK_NAMES[check], OUTCOME_NAMES, OUTCOME_COUNT);
        SET_TEXT(pass->skipped, "%s", text_in(half, "skipped"));
        pass->declined = json_is_true(json_object_get(half, "declined"));
        groups[d] = failure ? (int)count_in(r, failure, "group", group_count - 1) : 0;
        if (expect(r, any_failed(pass->outcomes) == (failure != NULL), "failure") && failure)
            read_failure(r, failure, c, &pass->failure);
    }
    record_keep(r->run, record, &result);
    memcpy(record->groups, groups, sizeof groups);
    Verdict verdict = NAMED(r, json, "verdict", VERDICT_NAMES, VERDICT_COUNT);
    expect(r, verdict == record->verdict || (verdict == NOT_REACHED && record->verdict != FAILED),
           "verdict");
    record->verdict = verdict;
    if (json_object_get(json, "baseline"))
        record->baseline = NAMED(r, json, "baseline", BASELINE_STATUS_NAMES, BASELINE_STATUS_COUNT);
    expect(r,
           record->baseline == UNLISTED || verdict == (record->baseline == KNOWN ? FAILED : PASSED),
           "baseline");
}

static const ElementDetails *read_details(Reader *r, const json_t *json, const Case *c) {
    ElementDetails *details =
        json_is_object(json) ? pool_zeros(&r->run->pool, 1, sizeof *details) : NULL;
    if (!details)
        return NULL;
    const json_t *map = json_object_get(json, "map");
    const json_t *scores = json_object_get(map, "scores");
    details->map = (ErrorMap){tensor_in(r, map, "tensor"), count_in(r, map, "rows", MAX_ELEMENTS),
                              count_in(r, map, "cols", MAX_ELEMENTS), (int)json_array_size(scores),
                              .cell_cols = (int)json_array_size(json_array_get(scores, 0))};
    SET_TEXT(details->pattern, "%s", text_in(json, "pattern"));
    details_repair(details);
    for (int row = 0; row < details->map.cell_rows; row++)
        for (int col = 0; col < details->map.cell_cols; col++)
            details->map.scores[row][col] =
                (float)number_of(json_array_get(json_array_get(scores, (size_t)row), (size_t)col));
    FOR_EACH_TENSOR (tensor, ALL_TENSORS) {
        const json_t *listed =
            json_object_get(json_object_get(json, "tensors"), TENSOR_NAMES[tensor]);
        const json_t *elements = json_object_get(listed, "elements");
        Listing *listing = &details->of[tensor];
        listing->count = count_in(r, listed, "count", MAX_ELEMENTS);
        listing->wrong = count_in(r, listed, "wrong", MAX_ELEMENTS);
        listing->listed = (int)MIN(json_array_size(elements), MOST_LISTED);
        for (int i = 0; i < listing->listed; i++)
            listing->elements[i] = element_of(r, json_array_get(elements, (size_t)i), c, tensor);
    }
    return details;
}

static void read_group(Reader *r, const json_t *json, const SubjectRun *subject, FailureGroup *g) {
    Case shown = case_in(r, json, "case");
    const char *replay = kept_text(r, json, "replay");
    *g = (FailureGroup){.direction = NAMED(r, json, "direction", DIRECTION_NAMES, DIRECTION_COUNT),
                        .count = count_in(r, json, "count", subject->count),
                        .smallest = case_in(r, json, "smallest"),
                        .cause = find_name(r, "cause", text_in(json, "cause"), &CAUSES[0].name,
                                           sizeof *CAUSES, CAUSE_COUNT),
                        .first_wrong = tensor_in(r, json, "stage"),
                        .explained = count_in(r, json, "explained", INT32_MAX),
                        .weighed = count_in(r, json, "tested", INT32_MAX),
                        .details = read_details(r, json_object_get(json, "closeup"), &shown),
                        .sequence_text = kept_text(r, json, "sequence"),
                        .emulated = kept_text(r, json, "emulated"),
                        .replay = replay ? replay : "",
                        .replay_repeats = json_is_true(json_object_get(json, "replay_repeats"))};
    SET_TEXT(g->message, "%s", text_in(json, "message"));
    SET_TEXT(g->evidence, "%s", text_in(json, "evidence"));
    SET_TEXT(g->boundary, "%s", text_in(json, "boundary"));
    while (g->shown < subject->count && !(subject->records[g->shown].failures[g->direction] &&
                                          case_compare(&subject->cases[g->shown], &shown) == 0))
        g->shown++;
    expect(r, g->shown < subject->count, "case");
}

static void read_fusion_choices(Reader *r, const json_t *json, FusionChoices *choices) {
    const json_t *blocks = json_object_get(json, "scale_block");
    for (size_t i = 0; i < json_array_size(blocks); i++)
        choices->scale_blocks |= (uint32_t)json_integer_value(json_array_get(blocks, i));
    choices->y_dtypes =
        (uint32_t)set_in(r, json, "y_dtype", &DTYPES[0].name, sizeof *DTYPES, DTYPE_COUNT);
    choices->y_limit = json_number_value(json_object_get(json, "y_limit"));
    choices->scale_formats = (uint32_t)set_in(r, json, "scale_format", SCALE_FORMAT_NAMES,
                                              sizeof(char *), SCALE_FORMAT_COUNT);
    FOR_EACH_TENSOR (operand, CHOSEN_BROADCASTS)
        choices->broadcasts[operand] = (uint32_t)set_in(
            r, json, BROADCAST_FIELDS[operand], BROADCAST_NAMES, sizeof(char *), BROADCAST_COUNT);
}

static void read_declarations(Reader *r, const json_t *json, Subject *s) {
    s->device = strcmp(text_in(json, "device"), "cuda") == 0 ? NC_CUDA : NC_HOST;
    s->ops = (uint32_t)set_in(r, json, "ops", &OPS[0].name, sizeof *OPS, OP_COUNT);
    s->dtypes = (uint32_t)set_in(r, json, "dtypes", &DTYPES[0].name, sizeof *DTYPES, X_DTYPE_COUNT);
    s->accepts = flags_in(r, json, "accepts");
    s->always = flags_in(r, json, "always");
    s->conventions = flags_in(r, json, "conventions");
    s->eps = json_number_value(json_object_get(json, "eps"));
    s->cols_multiple = count_in(r, json, "cols_multiple", INT64_MAX);
    s->max_cols = count_in(r, json, "max_cols", INT64_MAX);
    for (SizeListId axis = 0; axis < SIZE_LIST_COUNT; axis++) {
        const json_t *sizes = json_object_get(json, SIZE_LIST_NAMES[axis]);
        Error why;
        for (size_t i = 0; i < json_array_size(sizes); i++)
            expect(
                r,
                size_list_add(&s->sizes[axis], json_integer_value(json_array_get(sizes, i)), &why),
                SIZE_LIST_NAMES[axis]);
    }
    read_fusion_choices(r, json, &s->choices);
    SET_TEXT(s->caveat, "%s", text_in(json, "caveat"));
    for (Direction d = 0; d < DIRECTION_COUNT; d++)
        s->has[d] = json_is_true(json_object_get(json, DIRECTION_NAMES[d]));
}

static void read_inferred(const json_t *json, Inferred *inferred) {
    SET_TEXT(inferred->reading, "%s", text_in(json, "judged_as"));
    SET_TEXT(inferred->declaration, "%s", text_in(json, "pin"));
    SET_TEXT(inferred->task_call, "%s", text_in(json, "task_call"));
    SET_TEXT(inferred->fallback, "%s", text_in(json, "fallback"));
}

static Remedy remedy_of(Reader *r, const json_t *json) {
    if (!json)
        return (Remedy){0};
    return (Remedy){
        .change = {.added = flags_in(r, json, "add"), .removed = flags_in(r, json, "remove")},
        .eps = number_in(json, "eps"),
        .passed = count_in(r, json, "passed", INT64_MAX)};
}

static void read_emulation(Reader *r, const json_t *json, SubjectRun *s) {
    if (!json)
        return;
    s->subject.emulated_architecture = (int)count_in(r, json, "sm", INT32_MAX);
    s->too_dear = count_in(r, json, "cases_left_out", INT64_MAX);
}

static double seconds_in(const json_t *object) {
    return MIN(json_number_value(json_object_get(object, "seconds")), 1e9);
}

static void read_subject(Reader *r, const json_t *json, SubjectRun *s) {
    const json_t *cases = json_object_get(json, "cases");
    const json_t *groups = json_object_get(json, "groups");
    *s = (SubjectRun){
        .named = json_is_true(json_object_get(json, "named")),
        .skipped = kept_text(r, json, "skipped"),
        .in_trouble = json_is_true(json_object_get(json, "in_trouble")),
        .cut_short = kept_text(r, json, "cut_short"),
        .cases = calloc(json_array_size(cases) + 1, sizeof(Case)),
        .records = calloc(json_array_size(cases) + 1, sizeof(Record)),
        .groups = pool_zeros(&r->run->pool, (int64_t)json_array_size(groups), sizeof(FailureGroup)),
        .edition = r->run->edition,
        .plan_hash = strtoull(text_in(json, "plan_hash"), NULL, 16),
        .is_sweep = json_is_true(json_object_get(json, "sweep")),
        .shapes_asked = count_in(r, json, "shapes_asked", INT64_MAX),
        .shapes_left_out = count_in(r, json, "shapes_left_out", INT64_MAX),
        .remedy = remedy_of(r, json_object_get(json, "passes_with")),
        .seconds = seconds_in(json)};
    SET_TEXT(s->subject.name, "%s", text_in(json, "name"));
    read_declarations(r, json_object_get(json, "declares"), &s->subject);
    read_inferred(json_object_get(json, "inferred"), &s->subject.inferred);
    read_emulation(r, json_object_get(json, "emulated"), s);
    const json_t *uses_cudnn = json_object_get(json, "uses_cudnn"); /* the first release had none */
    s->uses_cudnn = uses_cudnn ? json_is_true(uses_cudnn) : *r->run->machine.cudnn;
    if (!expect(r,
                json_is_array(cases) && s->cases && s->records && s->groups &&
                    !(s->skipped && json_array_size(cases)),
                "cases"))
        return;
    for (; (size_t)s->count < json_array_size(cases) && !r->bad_key; s->count++)
        read_case(r, json_array_get(cases, (size_t)s->count), (int)json_array_size(groups),
                  &s->cases[s->count], &s->records[s->count]);
    for (; (size_t)s->group_count < json_array_size(groups) && !r->bad_key; s->group_count++)
        read_group(r, json_array_get(groups, (size_t)s->group_count), s,
                   &s->groups[s->group_count]);
}

static Rule rule_in(const json_t *settings, const char *key) {
    const json_t *rule = json_object_get(settings, key);
    return (Rule){json_is_object(rule), json_number_value(json_object_get(rule, "atol")),
                  json_number_value(json_object_get(rule, "rtol"))};
}

static const char *fact_in(const json_t *json, const char *key) {
    return strcmp(text_in(json, key), "none") ? text_in(json, key) : "";
}

static void read_run(Reader *r, const json_t *json) {
    Run *run = r->run;
    const json_t *settings = json_object_get(json, "settings");
    const json_t *shard = json_object_get(json, "shard");
    const json_t *subjects = json_object_get(json, "subjects");
    run->version = kept_text(r, json, "version");
    run->suite = kept_text(r, json, "suite");
    run->missing = kept_text(r, json, "missing");
    run->tolerances = kept_text(r, settings, "tolerances_from");
    run->settings_hash = strtoull(text_in(settings, "hash"), NULL, 16);
    run->settings = (Settings){{json_number_value(json_object_get(settings, "slack")),
                                rule_in(settings, "rule"), rule_in(settings, "fd_rule"),
                                json_number_value(json_object_get(settings, "fd_step"))},
                               .second_order = count_in(r, settings, "order", 2) == 2,
                               .fd_full = json_is_true(json_object_get(settings, "fd_full")),
                               .repeat = (int)count_in(r, settings, "repeat", INT32_MAX)};
    run->shard.count = (int)count_in(r, shard, "count", MOST_SHARDS);
    run->shard.index = (int)count_in(r, shard, "index", run->shard.count);
    run->interrupted = json_is_true(json_object_get(json, "interrupted"));
    run->seconds = seconds_in(json);
    SET_TEXT(run->machine.card, "%s", fact_in(json, "card"));
    SET_TEXT(run->machine.driver, "%s", fact_in(json, "driver"));
    SET_TEXT(run->machine.cudnn, "%s", fact_in(json, "cudnn"));
    expect(r, !run->shard.count || run->shard.index, "shard");
    expect(r, run->version && run->suite && parse_unsigned(text_in(json, "seed"), &run->seed),
           "seed");
    run->subjects = pool_zeros(&run->pool, (int64_t)json_array_size(subjects), sizeof(SubjectRun));
    expect(r, json_is_array(subjects) && run->subjects, "subjects");
    for (; (size_t)run->subject_count < json_array_size(subjects) && !r->bad_key;
         run->subject_count++)
        read_subject(r, json_array_get(subjects, (size_t)run->subject_count),
                     &run->subjects[run->subject_count]);
}

bool report_parse(Bytes text, Run *run, Error *error) {
    *run = (Run){0};
    json_t *json = stored_parse(text, &REPORT_FORMAT, error);
    if (!json)
        return false;
    Reader r = {run, NULL};
    run->edition = stored_edition(json, error);
    if (run->edition)
        read_run(&r, json);
    json_decref(json);
    if (!run->edition)
        return false;
    if (run->pool.exhausted)
        return FAIL(error, "out of memory");
    return !r.bad_key ||
           FAIL(error, "the report is damaged: a value of `%s` is not one that normcheck writes",
                r.bad_key);
}
