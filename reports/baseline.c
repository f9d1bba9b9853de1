#include "reports/baseline.h"

#include <unistd.h>

#include "model/case_id.h"
#include "reports/escape.h"
#include "reports/versioned_json.h"

static const StoredFormat FORMAT = {"normcheck-baseline", 1, "baseline"};

/* A race fails other cases from run to run, so its marks are kept under this key too. */
static const char RACE[] = "race";

static json_t *subjects_of(const Baseline *baseline) {
    return json_object_get(baseline, "subjects");
}

int baseline_edition(const Baseline *baseline) {
    const json_t *edition = json_object_get(baseline, "edition");
    return edition ? (int)json_integer_value(edition) : FIRST_EDITION;
}

static Text check_mark(Direction direction, Check check) {
    return short_text("%s:%s", DIRECTION_NAMES[direction], CHECK_NAMES[check]);
}

static bool is_mark(const char *word) {
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        if (strcmp(word, TENSOR_NAMES[tensor]) == 0)
            return true;
    for (Direction d = 0; d < DIRECTION_COUNT; d++)
        for (Check check = 0; check < CHECK_COUNT; check++)
            if (strcmp(word, check_mark(d, check).text) == 0)
                return true;
    return false;
}

/* A misspelt one would match nothing, and its failure would count as new with no reason given. */
static bool has_sound_marks(const char *id, const json_t *marks, Error *error) {
    if (!json_is_string(marks))
        return FAIL(error, "the entry for %s is not a string", id);
    LongText words = long_text("%s", json_string_value(marks));
    for (char *rest = words.text; rest;) {
        const char *word = strsep(&rest, " ");
        if (*word && !is_mark(word))
            return FAIL(error,
                        "the entry for %s has '%s', which is no output, such as dx, and no check, "
                        "such as forward:status",
                        id, word);
    }
    return true;
}

static bool is_sound(const Baseline *baseline, Error *error) {
    const char *name = NULL;
    const char *id = NULL;
    json_t *cases = NULL;
    json_t *marks = NULL;
    Case c;
    if (!json_is_object(subjects_of(baseline)))
        return FAIL(error, "it has no object `subjects`");
    if (!stored_edition(baseline, error))
        return false;
    json_object_foreach (subjects_of(baseline), name, cases) {
        if (!json_is_object(cases))
            return FAIL(error, "subject '%s' is not an object of cases", name);
        json_object_foreach (cases, id, marks)
            if ((strcmp(id, RACE) != 0 && !case_parse(id, &c, error)) ||
                !has_sound_marks(id, marks, error))
                return false;
    }
    return true;
}

Baseline *baseline_parse(Bytes text, Error *error) {
    Baseline *baseline = stored_parse(text, &FORMAT, error);
    if (baseline && is_sound(baseline, error))
        return baseline;
    json_decref(baseline);
    return NULL;
}

Baseline *baseline_load(const char *path, bool may_be_new, Error *error) {
    if (may_be_new && access(path, F_OK))
        return json_pack("{ss si si s{}}", "format", FORMAT.name, "format_version", FORMAT.version,
                         "edition", 0, "subjects");
    Pool pool = {0};
    Bytes text;
    Baseline *baseline = NULL;
    if (!file_read(path, MOST_STORED_BYTES, &pool, &text, error))
        APPEND(error->text, "; --update-baseline makes a new baseline");
    else if ((baseline = baseline_parse(text, error)) == NULL)
        error_set(error, "%s: %s", path, error->text);
    pool_free(&pool);
    return baseline;
}

void baseline_free(Baseline *baseline) {
    json_decref(baseline);
}

static bool has_word(const char *words, const char *word, size_t length) {
    for (const char *at = words; *at; at += strcspn(at, " "), at += strspn(at, " "))
        if (strcspn(at, " ") == length && strncmp(at, word, length) == 0)
            return true;
    return false;
}

/* Adds those of `words` that `list` lacks, and says whether there were any. */
static bool add_words(LongText *list, const char *words) {
    bool added = false;
    for (const char *at = words; *at; at += strcspn(at, " "), at += strspn(at, " "))
        if (!has_word(list->text, at, strcspn(at, " "))) {
            APPEND(list->text, "%s%.*s", *list->text ? " " : "", (int)strcspn(at, " "), at);
            added = true;
        }
    return added;
}

static LongText stored_marks(const json_t *cases, const char *key) {
    const char *stored = json_string_value(json_object_get(cases, key));
    LongText marks = {""};
    add_words(&marks, stored ? stored : "");
    return marks;
}

/* The wrong tensors, and the checks that broke where no tensor's values are to blame. */
static LongText marks_of(const Record *record) {
    LongText marks = {""};
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        const Failure *failure = record->failures[d];
        if (!failure)
            continue;
        add_words(&marks, tensors_text(failure->wrong, " ").text);
        if (!failure->wrong || failure->check == CHECK_MEMORY || failure->check == CHECK_STATUS)
            add_words(&marks, check_mark(d, failure->check).text);
    }
    return marks;
}

static bool is_race(const SubjectRun *subject, const Record *record) {
    return subject->groups &&
           !subject_is_emulated(&subject->subject) && /* which sees a race in every run */
           subject->groups[record->groups[record_direction(record)]].cause == CAUSE_RACE;
}

static json_t *cases_of(const Baseline *baseline, const SubjectRun *subject, bool make) {
    Pool pool = {0};
    const char *name = cleaned(&pool, subject->subject.name);
    if (make && !json_object_get(subjects_of(baseline), name))
        json_object_set_new(subjects_of(baseline), name, json_object());
    json_t *cases = json_object_get(subjects_of(baseline), name);
    pool_free(&pool);
    return cases;
}

void baseline_mark(const Baseline *baseline, const SubjectRun *subject, int64_t index) {
    Record *record = &subject->records[index];
    if (!baseline)
        return;
    const json_t *cases = cases_of(baseline, subject, false);
    LongText known = stored_marks(cases, case_id(&subject->cases[index]).text);
    bool whole = !record->skipped[FORWARD] && !record->skipped[BACKWARD];
    record->baseline = record->verdict == PASSED && whole && *known.text ? FIXED : UNLISTED;
    if (record->verdict != FAILED)
        return;
    if (is_race(subject, record))
        add_words(&known, stored_marks(cases, RACE).text);
    record->baseline = add_words(&known, marks_of(record).text) ? UNLISTED : KNOWN;
}

void baseline_mark_all(const Baseline *baseline, const Run *run) {
    for (int s = 0; s < run->subject_count; s++)
        for (int64_t i = 0; i < run->subjects[s].count; i++)
            baseline_mark(baseline, &run->subjects[s], i);
}

static bool take_in(json_t *cases, const SubjectRun *subject) {
    LongText racing = {""};
    bool whole = cases != NULL;
    for (int64_t i = 0; whole && i < subject->count; i++) {
        const Record *record = &subject->records[i];
        CaseId id = case_id(&subject->cases[i]);
        if (record->baseline == FIXED)
            json_object_del(cases, id.text);
        if (record->verdict != FAILED)
            continue;
        if (is_race(subject, record))
            add_words(&racing, marks_of(record).text);
        else
            whole = !json_object_set_new(cases, id.text, json_string(marks_of(record).text));
    }
    if (*racing.text)
        add_words(&racing, stored_marks(cases, RACE).text);
    return whole && (!*racing.text || !json_object_set_new(cases, RACE, json_string(racing.text)));
}

static bool write_baseline(FILE *file, const void *baseline) {
    return !json_dumpf(baseline, file, JSON_INDENT(1) | JSON_SORT_KEYS) && fputc('\n', file) != EOF;
}

bool baseline_update(Baseline *baseline, const Run *run, const char *path, Error *error) {
    baseline_mark_all(baseline, run);
    if (json_object_set_new(baseline, "edition", json_integer(run->edition)))
        return FAIL(error, "out of memory");
    for (const SubjectRun *s = run->subjects; s < run->subjects + run->subject_count; s++)
        if (s->count && !take_in(cases_of(baseline, s, true), s))
            return FAIL(error, "out of memory");
    return file_save(path, write_baseline, baseline, error);
}
