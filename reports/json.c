#include "reports/json.h"

#include <inttypes.h>
#include <math.h>

#include "model/case_tensors.h"
#include "reports/escape.h"
#include "reports/subject_notes.h"
#include "reports/versioned_json.h"
#include "results/exit_status.h"
#include "results/task_verdict.h"

/* Nothing, or the empty string, is null. */
static json_t *text(const char *value) {
    Pool pool = {0};
    json_t *json = value && *value ? json_string(cleaned(&pool, value)) : json_null();
    pool_free(&pool);
    return json;
}

/* JSON has no NaN or infinity, so those are the strings "nan", "inf" and "-inf". */
static json_t *number(double value) {
    if (isnan(value))
        return json_string("nan");
    return isinf(value) ? json_string(value > 0 ? "inf" : "-inf") : json_real(value);
}

static json_t *hexadecimal(uint64_t value) {
    Text result = short_text("%016" PRIx64, value);
    return json_string(result.text);
}

static json_t *tensor_name(TensorId tensor) {
    return text(tensor == NO_TENSOR ? NULL : TENSOR_NAMES[tensor]);
}

static json_t *position(const Case *c, TensorId tensor, int64_t flat) {
    Shape at = tensor_position(c, tensor, flat);
    json_t *list = json_array();
    for (int axis = 0; axis < at.rank; axis++)
        json_array_append_new(list, json_integer(at.dims[axis]));
    return list;
}

static json_t *totals(const Tally *t) {
    return json_pack("{sI sI sI sI sI sI sI so}", "passed", (json_int_t)t->of[PASSED], "failed",
                     (json_int_t)t->of[FAILED], "skipped", (json_int_t)t->of[SKIPPED], "not_run",
                     (json_int_t)t->of[NOT_REACHED], "passed_one_direction", (json_int_t)t->partly,
                     "known", (json_int_t)t->known, "fixed", (json_int_t)t->fixed, "worst_score",
                     number(t->worst));
}

static json_t *failure_json(const Case *c, const Failure *f, int group) {
    json_t *wrong = json_array();
    FOR_EACH_TENSOR (tensor, f->wrong)
        json_array_append_new(wrong, tensor_name(tensor));
    json_t *json =
        json_pack("{ss so so so si}", "check", CHECK_NAMES[f->check], "message", text(f->message),
                  "tensor", tensor_name(f->tensor), "wrong", wrong, "group", group);
    if (f->has_element && f->tensor != NO_TENSOR)
        json_object_update_new(
            json, json_pack("{so so so so}", "index", position(c, f->tensor, f->index), "got",
                            number(f->got), "want", number(f->want), "budget", number(f->budget)));
    return json;
}

static json_t *case_json(const Case *c, const Record *record) {
    json_t *json = json_pack("{ss ss so}", "id", case_id(c).text, "verdict",
                             VERDICT_NAMES[record->verdict], "score", number(record->score));
    if (record->baseline)
        json_object_set_new(json, "baseline", json_string(BASELINE_STATUS_NAMES[record->baseline]));
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        json_t *pass = json_object();
        for (Check check = 0; check < CHECK_COUNT; check++)
            if (record->outcomes[d][check] != OUTCOME_NOT_RUN)
                json_object_set_new(pass, CHECK_NAMES[check],
                                    json_string(OUTCOME_NAMES[record->outcomes[d][check]]));
        if (record->skipped[d])
            json_object_set_new(pass, "skipped", text(record->skipped[d]));
        if (record->declined[d])
            json_object_set_new(pass, "declined", json_true());
        const Timing *t = record->timings ? &record->timings[d] : NULL;
        if (t && t->seconds > 0)
            json_object_set_new(pass, "timing",
                                json_pack("{so so so so so}", "seconds", number(t->seconds),
                                          "lower_quartile", number(t->low), "upper_quartile",
                                          number(t->high), "bytes", number(t->bytes),
                                          "copy_bytes_per_second", number(t->copy_speed)));
        if (record->failures[d])
            json_object_set_new(pass, "failure",
                                failure_json(c, record->failures[d], record->groups[d]));
        json_object_set_new(json, DIRECTION_NAMES[d], pass);
    }
    return json;
}

static json_t *map_json(const ErrorMap *map) {
    json_t *rows = json_array();
    for (int row = 0; row < map->cell_rows; row++) {
        json_t *cells = json_array();
        for (int col = 0; col < map->cell_cols; col++)
            json_array_append_new(cells, number(map->scores[row][col]));
        json_array_append_new(rows, cells);
    }
    return json_pack("{so sI sI so}", "tensor", tensor_name(map->tensor), "rows",
                     (json_int_t)map->rows, "cols", (json_int_t)map->cols, "scores", rows);
}

static json_t *details_json(const Case *c, const ElementDetails *details) {
    if (!details || !details->map.cell_rows)
        return json_null();
    json_t *listings = json_object();
    FOR_EACH_TENSOR (tensor, ALL_TENSORS) {
        const Listing *listing = &details->of[tensor];
        if (!listing->count)
            continue;
        json_t *elements = json_array();
        for (const Element *e = listing->elements; e < listing->elements + listing->listed; e++)
            json_array_append_new(
                elements, json_pack("{so so so so so}", "index", position(c, tensor, e->index),
                                    "got", number(e->got), "want", number(e->want), "budget",
                                    number(e->budget), "score", number(e->score)));
        json_object_set_new(listings, TENSOR_NAMES[tensor],
                            json_pack("{sI sI so}", "count", (json_int_t)listing->count, "wrong",
                                      (json_int_t)listing->wrong, "elements", elements));
    }
    return json_pack("{so so so}", "pattern", text(details->pattern), "map",
                     map_json(&details->map), "tensors", listings);
}

static json_t *group_json(const SubjectRun *subject, const FailureGroup *g) {
    const Case *shown = &subject->cases[g->shown];
    return json_pack("{ss so ss sI sI sI ss so ss so so ss so so sb so so*}", "cause",
                     CAUSES[g->cause].name, "evidence", text(g->evidence), "advice",
                     CAUSES[g->cause].advice, "count", (json_int_t)g->count, "explained",
                     (json_int_t)g->explained, "tested", (json_int_t)g->weighed, "direction",
                     DIRECTION_NAMES[g->direction], "stage", tensor_name(g->first_wrong), "case",
                     case_id(shown).text, "message", text(g->message), "boundary",
                     text(g->boundary), "smallest", case_id(&g->smallest).text, "sequence",
                     text(g->sequence_text), "replay", text(g->replay), "replay_repeats",
                     g->replay_repeats, "closeup", details_json(shown, g->details), "emulated",
                     g->emulated ? text(g->emulated) : NULL);
}

static json_t *flag_names(uint64_t bits) {
    json_t *list = json_array();
    for (; bits; bits &= bits - 1)
        json_array_append_new(list, json_string(flag_name(bits)));
    return list;
}

static json_t *names_json(uint32_t set, const char *const *names) {
    json_t *list = json_array();
    for (; set; set &= set - 1)
        json_array_append_new(list, json_string(names[__builtin_ctz(set)]));
    return list;
}

static json_t *dtypes_json(uint32_t set) {
    json_t *list = json_array();
    for (; set; set &= set - 1)
        json_array_append_new(list, json_string(DTYPES[__builtin_ctz(set)].name));
    return list;
}

static void add_fusion_choices(json_t *json, const FusionChoices *choices) {
    json_t *blocks = json_array();
    for (uint32_t rest = choices->scale_blocks; rest; rest &= rest - 1)
        json_array_append_new(blocks, json_integer(rest & -rest));
    json_object_set_new(json, "y_dtype", dtypes_json(choices->y_dtypes));
    json_object_set_new(json, "y_limit", json_real(choices->y_limit));
    json_object_set_new(json, "scale_format",
                        names_json(choices->scale_formats, SCALE_FORMAT_NAMES));
    json_object_set_new(json, "scale_block", blocks);
    FOR_EACH_TENSOR (operand, CHOSEN_BROADCASTS)
        json_object_set_new(json, BROADCAST_FIELDS[operand],
                            names_json(choices->broadcasts[operand], BROADCAST_NAMES));
}

static json_t *declarations(const Subject *s) {
    json_t *ops = json_array();
    for (unsigned rest = s->ops; rest; rest &= rest - 1)
        json_array_append_new(ops, json_string(OPS[__builtin_ctz(rest)].name));

    json_t *json = json_pack("{ss so so sb sb so so so sf sI sI so}", "device",
                             s->device == NC_CUDA ? "cuda" : "host", "ops", ops, "dtypes",
                             dtypes_json(s->dtypes), "forward", s->has[FORWARD], "backward",
                             s->has[BACKWARD], "accepts", flag_names(s->accepts), "always",
                             flag_names(s->always), "conventions", flag_names(s->conventions),
                             "eps", s->eps, "cols_multiple", (json_int_t)s->cols_multiple,
                             "max_cols", (json_int_t)s->max_cols, "caveat", text(s->caveat));
    for (SizeListId axis = 0; axis < SIZE_LIST_COUNT; axis++) {
        json_t *sizes = json_array();
        for (int i = 0; i < s->sizes[axis].count; i++)
            json_array_append_new(sizes, json_integer(s->sizes[axis].sizes[i]));
        json_object_set_new(json, SIZE_LIST_NAMES[axis], sizes);
    }
    if (subject_has_fusions(s))
        add_fusion_choices(json, &s->choices);
    return json;
}

static json_t *table_json(const SubjectRun *subject) {
    Tally table[OP_COUNT][X_DTYPE_COUNT];
    json_t *rows = json_array();
    subject_table(subject, table);
    for (Op op = 0; op < OP_COUNT; op++)
        for (Dtype dtype = 0; dtype < X_DTYPE_COUNT; dtype++)
            if (tally_total(&table[op][dtype]))
                json_array_append_new(rows, json_pack("{ss ss so}", "op", OPS[op].name, "dtype",
                                                      DTYPES[dtype].name, "totals",
                                                      totals(&table[op][dtype])));
    return rows;
}

static json_t *explanation_json(const SubjectRun *s) {
    json_t *debug = json_array();
    for (int i = 0; i < MOST_DEBUGGERS && s->debug[i]; i++)
        json_array_append_new(debug, text(s->debug[i]));
    return json_pack("{ss so so so}", "gradients", gradient_reading(s->records), "debug", debug,
                     "forward", details_json(s->cases, &s->details[FORWARD]), "backward",
                     details_json(s->cases, &s->details[BACKWARD]));
}

static json_t *inferred_json(const SubjectRun *s) {
    const Inferred *inferred = &s->subject.inferred;
    TaskVerdict task;
    if (!is_inferred(inferred))
        return NULL;
    json_t *json = json_pack("{so so so}", "judged_as", text(inferred->reading), "pin",
                             text(inferred->declaration), "fallback", text(inferred->fallback));
    if (task_verdict(s, &task))
        json_object_update_new(json, json_pack("{so ss ss}", "task_call", text(inferred->task_call),
                                               "own_shape", task_word(&task, OWN_SHAPE),
                                               "other_shapes", task_word(&task, OTHER_SHAPES)));
    return json;
}

static json_t *remedy_json(const Remedy *remedy) {
    if (!remedy->passed)
        return NULL;
    return json_pack("{ss so so sf sI}", "flags", remedy_flags(remedy).text, "add",
                     flag_names(remedy->change.added), "remove", flag_names(remedy->change.removed),
                     "eps", remedy->eps, "passed", (json_int_t)remedy->passed);
}

static json_t *emulation_json(const SubjectRun *s) {
    if (!subject_is_emulated(&s->subject))
        return NULL;
    return json_pack("{si sI}", "sm", s->subject.emulated_architecture, "cases_left_out",
                     (json_int_t)s->too_dear);
}

static json_t *subject_json(const SubjectRun *s) {
    Tally tally = subject_tally(s);
    LongText gaps[MOST_GAPS];
    json_t *unchecked = json_array();
    json_t *groups = json_array();
    for (int i = 0, count = subject_gaps(s, gaps); i < count; i++)
        json_array_append_new(unchecked, text(gaps[i].text));
    for (int g = 0; g < s->group_count; g++)
        json_array_append_new(groups, group_json(s, &s->groups[g]));
    return json_pack(
        "{so sb sb sb so so so so sb sI sI sf so so so so so* so* so* so*}", "name",
        text(s->subject.name), "named", s->named, "in_trouble", s->in_trouble, "uses_cudnn",
        s->uses_cudnn, "declares", declarations(&s->subject), "skipped", text(s->skipped),
        "cut_short", text(s->cut_short), "plan_hash", hexadecimal(s->plan_hash), "sweep",
        s->is_sweep, "shapes_asked", (json_int_t)s->shapes_asked, "shapes_left_out",
        (json_int_t)s->shapes_left_out, "seconds", s->seconds, "totals", totals(&tally), "table",
        table_json(s), "unchecked", unchecked, "groups", groups, "explanation",
        s->details && s->count ? explanation_json(s) : NULL, "inferred", inferred_json(s),
        "passes_with", remedy_json(&s->remedy), "emulated", emulation_json(s));
}

static json_t *rule_json(const Rule *rule) {
    return rule->set ? json_pack("{sf sf}", "atol", rule->atol, "rtol", rule->rtol) : json_null();
}

static json_t *run_json(const Run *run) {
    static const char *const VERDICTS[] = {[EXIT_PASSED] = "pass",
                                           [EXIT_FAILED] = "fail",
                                           [EXIT_USAGE] = "incomplete",
                                           [EXIT_INCOMPLETE] = "incomplete"};
    const Settings *s = &run->settings;
    LongText why;
    ExitCode code = run_conclusion(run, &why);
    Tally tally = run_tally(run);
    Fact facts[FACT_COUNT];
    json_t *json = json_pack(
        "{ss si ss si so so so sb sf so s{sf so so sf sb si si so so}}", "format",
        REPORT_FORMAT.name, "format_version", REPORT_FORMAT.version, "verdict", VERDICTS[code],
        "exit_code", (int)code, "incomplete", text(why.text), "missing", text(run->missing),
        "shard",
        run->shard.count
            ? json_pack("{si si}", "index", run->shard.index, "count", run->shard.count)
            : json_null(),
        "interrupted", run->interrupted, "seconds", run->seconds, "totals", totals(&tally),
        "settings", "slack", s->flags.slack > 0 ? s->flags.slack : 1, "rule",
        rule_json(&s->flags.rule), "fd_rule", rule_json(&s->flags.fd_rule), "fd_step",
        s->flags.fd_step, "fd_full", s->fd_full, "repeat", s->repeat, "order", 1 + s->second_order,
        "tolerances_from", text(run->tolerances), "hash", hexadecimal(run->settings_hash));
    run_facts(run, facts);
    for (int i = 0; i < FACT_COUNT; i++)
        json_object_set_new(json, facts[i].name, text(facts[i].value.text));
    json_object_set_new(json, "edition", json_integer(run->edition));
    return json;
}

/* With JSON_EMBED the braces are left out, so that more members can follow. Frees the value. */
static bool put(FILE *file, const char *before, json_t *json, size_t flags) {
    fputs(before, file);
    bool whole = json && json_dumpf(json, file, flags | JSON_COMPACT) == 0;
    json_decref(json);
    return whole;
}

bool write_json(FILE *file, const Run *run) {
    bool whole = put(file, "{", run_json(run), JSON_EMBED);
    fputs(",\"subjects\":[", file);
    for (int at = 0; at < run->subject_count; at++) {
        const SubjectRun *s = &run->subjects[at];
        whole = whole && put(file, at ? ",\n{" : "\n{", subject_json(s), JSON_EMBED);
        fputs(",\"cases\":[", file);
        for (int64_t i = 0; whole && i < s->count; i++)
            whole = put(file, i ? ",\n" : "\n", case_json(&s->cases[i], &s->records[i]), 0);
        fputs("]}", file);
    }
    fputs("]}\n", file);
    return whole;
}
