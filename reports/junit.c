/* JUnit XML that also fits Jenkins' schema: no properties in a case, no `skipped` on the root. */
#include <inttypes.h>
#include <mxml.h>

#include "reports/clean.h"
#include "reports/report.h"

typedef struct {
    const Run *run;
    Pool pool;
    int64_t tests, failures, errors;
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

static void add_case(Document *doc, mxml_node_t *suite, const SubjectRun *subject, int64_t index) {
    const Record *record = &subject->records[index];
    mxml_node_t *test = add_test(suite, case_id(&subject->cases[index]).text);
    if (record->verdict == FAILED) {
        const Failure *failure = record->failures[record_direction(record)];
        mxml_node_t *node = mxmlNewElement(test, "failure");
        set_text(doc, node, "type", CHECK_NAMES[failure->check]);
        set_text(doc, node, "message", failure->message);
        Detail details[MOST_DETAILS];
        int count = failure_details(subject, index, details);
        for (int i = 0; i < count; i++)
            if (*details[i].value)
                add_line(doc, node, details[i].name, details[i].value);
    } else if (record->verdict != PASSED) {
        Error reason;
        error_set(&reason, "%s%s",
                  record->verdict == SKIPPED ? "" : "not run: ", record_reason(subject, record));
        set_text(doc, mxmlNewElement(test, "skipped"), "message", reason.text);
    } else if (record->skipped[FORWARD] || record->skipped[BACKWARD]) {
        add_line(doc, mxmlNewElement(test, "system-out"),
                 record->skipped[FORWARD] ? "forward not checked" : "backward not checked",
                 record_reason(subject, record));
    }
}

static void add_subject(Document *doc, mxml_node_t *root, const SubjectRun *subject) {
    mxml_node_t *suite =
        add_suite(doc, root, subject->subject.name,
                  subject->skipped ? "" : subject_unchecked(&subject->subject).text);
    Tally tally = subject_tally(subject);
    if (subject->skipped) {
        set_text(doc, mxmlNewElement(add_test(suite, "all cases"), "skipped"), "message",
                 subject->skipped);
        tally.of[SKIPPED] = 1;
    }
    for (int64_t i = 0; i < subject->count; i++)
        add_case(doc, suite, subject, i);
    set_counts(suite, tally_total(&tally), tally.of[FAILED], 0, subject->seconds);
    mxmlElementSetAttrf(suite, "skipped", "%" PRId64, tally.of[SKIPPED] + tally.of[NOT_REACHED]);
    doc->tests += tally_total(&tally);
    doc->failures += tally.of[FAILED];
}

/* Or a reader that never sees the exit code would take the run for a pass. */
static void add_broken_off(Document *doc, mxml_node_t *root) {
    Error why;
    run_conclusion(doc->run, &why);
    mxml_node_t *suite = add_suite(doc, root, "normcheck", "");
    set_text(doc, mxmlNewElement(add_test(suite, "the run is complete"), "error"), "message",
             why.text);
    set_counts(suite, 1, 0, 1, 0);
    doc->tests++;
    doc->errors++;
}

static const char *line_breaks(mxml_node_t *node, int where) {
    const char *name = mxmlGetElement(node);
    bool holds_text = strcmp(name, "failure") == 0 || strcmp(name, "system-out") == 0;
    return where == MXML_WS_AFTER_CLOSE || (where == MXML_WS_AFTER_OPEN && !holds_text) ? "\n"
                                                                                        : NULL;
}

bool write_junit(FILE *file, const Run *run) {
    Document doc = {.run = run};
    mxml_node_t *xml = mxmlNewXML("1.0");
    mxml_node_t *root = mxmlNewElement(xml, "testsuites");
    mxmlElementSetAttr(root, "name", "normcheck");
    for (int s = 0; s < run->subject_count; s++)
        add_subject(&doc, root, &run->subjects[s]);
    if (run_broke_off(run))
        add_broken_off(&doc, root);
    set_counts(root, doc.tests, doc.failures, doc.errors, run->seconds);
    mxmlSetWrapMargin(0);
    bool whole = root && !doc.pool.exhausted && mxmlSaveFile(xml, file, line_breaks) == 0;
    mxmlDelete(xml);
    pool_free(&doc.pool);
    return whole;
}
