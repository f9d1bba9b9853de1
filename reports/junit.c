#include "reports/junit.h"

#include <inttypes.h>

#include "reports/escape.h"
#include "reports/subject_notes.h"
#include "reports/xml.h"
#include "results/exit_status.h"

/* GitLab takes 30 MB. The rest is for the suites, and for one case of each failure group. */
enum { ROOM = 20 * 1000 * 1000 };

typedef struct {
    const Run *run;
    Pool pool;
    int64_t tests, failures, errors;
    int64_t room; /* bytes left for cases that need not be listed */
    bool folds;   /* so passes and skips are only counted */
} Document;

static void set_text(Document *doc, mxml_node_t *node, const char *name, const char *value) {
    mxmlElementSetAttr(node, name, cleaned(&doc->pool, value));
}

static void set_counts(mxml_node_t *node, int64_t tests, int64_t failures, int64_t errors,
                       double seconds) {
    mxmlElementSetAttrf(node, "tests", "%" PRId64, tests);
    mxmlElementSetAttrf(node, "failures", "%" PRId64, failures);
    mxmlElementSetAttrf(node, "errors", "%" PRId64, errors);
    mxmlElementSetAttrf(node, "time", "%.3f", seconds);
}

static mxml_node_t *add_suite(Document *doc, mxml_node_t *root, const char *name,
                              const char *unchecked) {
    mxml_node_t *suite = mxmlNewElement(root, "testsuite");
    set_text(doc, suite, "name", name);
    mxml_node_t *properties = mxmlNewElement(suite, "properties");
    Fact facts[FACT_COUNT];
    run_facts(doc->run, facts);
    for (int i = 0; i < FACT_COUNT + (*unchecked != '\0'); i++) {
        mxml_node_t *property = mxmlNewElement(properties, "property");
        set_text(doc, property, "name", i < FACT_COUNT ? facts[i].name : "unchecked");
        set_text(doc, property, "value", i < FACT_COUNT ? facts[i].value.text : unchecked);
    }
    return suite;
}

static mxml_node_t *add_test(mxml_node_t *suite, const char *name) {
    mxml_node_t *test = mxmlNewElement(suite, "testcase");
    mxmlElementSetAttr(test, "classname", mxmlElementGetAttr(suite, "name"));
    mxmlElementSetAttr(test, "name", name);
    return test;
}

static void add_line(Document *doc, mxml_node_t *parent, const char *name, const char *value) {
    mxmlNewOpaque(parent, name);
    mxmlNewOpaque(parent, ": ");
    mxmlNewOpaque(parent, cleaned(&doc->pool, value));
    mxmlNewOpaque(parent, "\n");
}

/* No fewer bytes than the text takes in XML. */
static int64_t size_of(const char *text) {
    int64_t size = 0;
    for (const unsigned char *at = (const unsigned char *)text; *at; at++)
        size += *at < ' ' || *at > '~' || strchr("<>&\"", *at) ? 6 : 1;
    return size;
}

static int64_t case_size(const SubjectRun *subject, int64_t index) {
    const Record *record = &subject->records[index];
    int64_t size =
        64 + size_of(subject->subject.name) + size_of(case_id(&subject->cases[index]).text);
    ReportLine lines[MOST_LINES];
    if (record->verdict != FAILED)
        return size +
               (record->verdict != PASSED || record->skipped[FORWARD] || record->skipped[BACKWARD]
                    ? 64 + size_of(record_reason(subject, record))
                    : 0);
    for (int i = 0, count = failure_lines(subject, index, lines); i < count; i++)
        size += 24 + size_of(lines[i].value) * (i ? 1 : 2);
    return size;
}

/* A verdict as JUnit has it: a known failure is a skip. */
static Verdict shown_as(const Record *record) {
    return record->baseline == KNOWN || record->verdict == NOT_REACHED ? SKIPPED : record->verdict;
}

static void add_case(Document *doc, mxml_node_t *suite, const SubjectRun *subject, int64_t index) {
    const Record *record = &subject->records[index];
    mxml_node_t *test = add_test(suite, case_id(&subject->cases[index]).text);
    const Failure *failure = record->failures[record_direction(record)];
    if (shown_as(record) == FAILED) {
        mxml_node_t *node = mxmlNewElement(test, "failure");
        set_text(doc, node, "type", CHECK_NAMES[failure->check]);
        set_text(doc, node, "message", failure->message);
        ReportLine lines[MOST_LINES];
        for (int i = 0, count = failure_lines(subject, index, lines); i < count; i++)
            if (*lines[i].value)
                add_line(doc, node, lines[i].name, lines[i].value);
    } else if (shown_as(record) == SKIPPED) {
        Error reason;
        error_set(&reason, "%s%s",
                  failure                      ? "known failure: "
                  : record->verdict == SKIPPED ? ""
                                               : "not run: ",
                  failure ? failure->message : record_reason(subject, record));
        set_text(doc, mxmlNewElement(test, "skipped"), "message", reason.text);
    } else if (record->skipped[FORWARD] || record->skipped[BACKWARD]) {
        add_line(doc, mxmlNewElement(test, "system-out"),
                 record->skipped[FORWARD] ? "forward not checked" : "backward not checked",
                 record_reason(subject, record));
    }
}

static bool is_listed(Document *doc, const SubjectRun *subject, int64_t index,
                      const int64_t *first_new) {
    const Record *record = &subject->records[index];
    for (Direction d = 0; d < DIRECTION_COUNT; d++)
        if (record->failures[d] && (subject->groups[record->groups[d]].shown == index ||
                                    first_new[record->groups[d]] == index))
            return true;
    if (doc->folds && shown_as(record) == FAILED && doc->room > 0)
        doc->room -= case_size(subject, index);
    return !doc->folds || (shown_as(record) == FAILED && doc->room > 0);
}

/* One test stands for all the unlisted cases of a verdict. */
static void add_folded(mxml_node_t *suite, Verdict verdict, int64_t count) {
    static const char *const WORDS[] = {
        [PASSED] = "passed", [FAILED] = "failed", [SKIPPED] = "skipped"};
    Text name = short_text("%s more cases %s", count_text(count).text, WORDS[verdict]);
    mxml_node_t *test = add_test(suite, name.text);
    if (verdict != PASSED)
        mxmlElementSetAttr(mxmlNewElement(test, verdict == FAILED ? "failure" : "skipped"),
                           "message", "too many to list; --json and --tap have each one");
}

/* Of two tests with one name, GitLab shows only the first. */
static LongText distinct_name(const Run *run, const SubjectRun *subject) {
    const char *name = subject->subject.name;
    int namesakes = 0;
    for (const SubjectRun *earlier = run->subjects; earlier < subject; earlier++)
        namesakes += strcmp(earlier->subject.name, name) == 0;
    if (!namesakes)
        return long_text("%s", name);
    if (subject->argument)
        return long_text("%s (%s)", name, subject->argument);
    return long_text("%s (%d)", name, namesakes + 1);
}

static void add_subject(Document *doc, mxml_node_t *root, const SubjectRun *subject) {
    LongText gaps[MOST_GAPS];
    LongText unchecked = {""};
    for (int i = subject_gaps(subject, gaps) - 1; i >= 0; i--)
        APPEND(unchecked.text, "%s%s", gaps[i].text, i ? "; " : "");
    mxml_node_t *suite =
        add_suite(doc, root, distinct_name(doc->run, subject).text, unchecked.text);
    Note notes[MOST_NOTES];
    for (int i = 0, count = subject_notes(subject, notes); i < count; i++) {
        mxml_node_t *property = mxmlNewElement(mxmlGetFirstChild(suite), "property");
        set_text(doc, property, "name", notes[i].name);
        set_text(doc, property, "value", notes[i].value.text);
    }
    Tally listed = {.of[SKIPPED] = subject->skipped != NULL};
    Tally folded = {0};
    if (subject->skipped)
        set_text(doc, mxmlNewElement(add_test(suite, "all cases"), "skipped"), "message",
                 subject->skipped);
    int64_t *first_new = pool_take(&doc->pool, subject->group_count, sizeof *first_new);
    for (int g = 0; first_new && g < subject->group_count; g++)
        first_new[g] = group_first_new(subject, &subject->groups[g]);
    for (int64_t i = 0; first_new && i < subject->count; i++) {
        bool lists = is_listed(doc, subject, i, first_new);
        (lists ? &listed : &folded)->of[shown_as(&subject->records[i])]++;
        if (lists)
            add_case(doc, suite, subject, i);
    }
    for (Verdict verdict = PASSED; verdict < VERDICT_COUNT; verdict++)
        if (folded.of[verdict]) {
            add_folded(suite, verdict, folded.of[verdict]);
            listed.of[verdict]++;
        }
    set_counts(suite, tally_total(&listed), listed.of[FAILED], 0, subject->seconds);
    mxmlElementSetAttrf(suite, "skipped", "%" PRId64, listed.of[SKIPPED]);
    doc->tests += tally_total(&listed);
    doc->failures += listed.of[FAILED];
}

/* Or a reader that never sees the exit code would take the run for a pass. */
static void add_incomplete(Document *doc, mxml_node_t *root) {
    LongText why;
    run_conclusion(doc->run, &why);
    mxml_node_t *suite = add_suite(doc, root, "normcheck", "");
    set_text(doc, mxmlNewElement(add_test(suite, "the run is complete"), "error"), "message",
             why.text);
    set_counts(suite, 1, 0, 1, 0);
    doc->tests++;
    doc->errors++;
}

static bool holds_text(const char *element) {
    return strcmp(element, "failure") == 0 || strcmp(element, "system-out") == 0;
}

bool write_junit(FILE *file, const Run *run) {
    Document doc = {.run = run, .room = ROOM};
    int64_t size = 0;
    for (int s = 0; s < run->subject_count; s++)
        for (int64_t i = 0; i < run->subjects[s].count && size <= ROOM; i++)
            size += case_size(&run->subjects[s], i);
    doc.folds = size > ROOM;
    mxml_node_t *xml = mxmlNewXML("1.0");
    mxml_node_t *root = mxmlNewElement(xml, "testsuites");
    mxmlElementSetAttr(root, "name", "normcheck");
    for (int s = 0; s < run->subject_count; s++)
        add_subject(&doc, root, &run->subjects[s]);
    if (run_is_incomplete(run))
        add_incomplete(&doc, root);
    set_counts(root, doc.tests, doc.failures, doc.errors, run->seconds);
    bool whole = root && !doc.pool.exhausted && xml_save(xml, file, holds_text);
    mxmlDelete(xml);
    pool_free(&doc.pool);
    return whole;
}
