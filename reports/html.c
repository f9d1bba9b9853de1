#include "reports/html.h"

#include <string.h>

#include "base/embed.h"
#include "reports/charts.h"
#include "reports/console_bench.h"
#include "reports/escape.h"
#include "reports/subject_notes.h"
#include "results/exit_status.h"

EMBED_FILE(PAGE_STYLE, "reports/page.css");

static void put_text(FILE *file, const char *text) {
    Pool pool = {0};
    for (const char *at = cleaned(&pool, text); *at; at++)
        if (strchr("<>&\"'", *at))
            fprintf(file, "&#%d;", *at);
        else
            fputc(*at, file);
    pool_free(&pool);
}

static void put_between(FILE *file, const char *before, const char *text, const char *after) {
    fputs(before, file);
    put_text(file, text);
    fputs(after, file);
}

static void put_header(FILE *file, const Run *run) {
    LongText why;
    const char *verdict = CONCLUSIONS[run_conclusion(run, &why)];
    fprintf(file,
            "<!DOCTYPE html>\n<html lang=\"en\"><head><meta charset=\"utf-8\">\n"
            "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
            "<meta http-equiv=\"Content-Security-Policy\" content=\"default-src 'none'; style-src "
            "'unsafe-inline'\">\n"
            "<title>%s: normcheck</title>\n<style>\n%s</style></head>\n<body><header "
            "class=\"%s\"><h1>%s</h1>",
            verdict, PAGE_STYLE, verdict, verdict);
    put_between(file, "<p>", run_summary(run).text, "</p>\n");
    put_between(file, "<p class=\"faint\">", run_heading(run).text, "</p></header>\n");
}

static void put_contents(FILE *file, const Run *run) {
    fputs("<nav><ul>\n", file);
    for (int at = 0; at < run->subject_count; at++) {
        const SubjectRun *s = &run->subjects[at];
        Tally tally = subject_tally(s);
        fprintf(file, "<li><a href=\"#subject-%d\">", at);
        put_text(file, s->subject.name);
        fprintf(file, "</a> %s passed, %s failed", count_text(tally.of[PASSED]).text,
                count_text(tally.of[FAILED]).text);
        for (int g = 0; g < s->group_count; g++)
            fprintf(file, " <b class=\"bad\">%s</b>", CAUSES[s->groups[g].cause].name);
        fputs(s->skipped ? " (skipped)</li>\n" : "</li>\n", file);
    }
    fputs("</ul></nav>\n", file);
}

static void put_group(FILE *file, const SubjectRun *subject, const FailureGroup *group) {
    fprintf(file,
            "<article><h3><span class=\"bad\">%s</span> in %s "
            "case%s%s</h3>\n<dl><dt>case</dt><dd><code>%s</code></dd>\n",
            CAUSES[group->cause].name, count_text(group->count).text, group->count == 1 ? "" : "s",
            group_first_new(subject, group) < 0 ? ", all known" : "",
            case_id(&subject->cases[group->shown]).text);
    put_between(file, "<dt>seen</dt><dd>", group->message, "</dd>\n");
    ReportLine lines[MOST_LINES];
    for (int i = 0, count = group_lines(subject, group, lines); i < count; i++) {
        bool code = i >= count - 2; /* the smallest case and its replay */
        fprintf(file, "<dt>%s</dt>", lines[i].name);
        put_between(file, code ? "<dd><code>" : "<dd>", lines[i].value,
                    code ? "</code></dd>\n" : "</dd>\n");
    }
    fputs("</dl>\n", file);
    if (group->details) {
        const ErrorMap *map = &group->details->map;
        fprintf(file,
                "<figure><figcaption>Error over budget in %s, as %s by %s. Over 1 "
                "fails.</figcaption>\n",
                TENSOR_NAMES[map->tensor], count_text(map->rows).text, count_text(map->cols).text);
        chart_heat(file, map);
        fputs("</figure>", file);
    }
    fputs("</article>\n", file);
}

static void put_table(FILE *file, const SubjectRun *subject) {
    Tally table[OP_COUNT][X_DTYPE_COUNT];
    subject_table(subject, table);
    fputs("<table><tr><th>op</th><th>dtype</th><th>passed</th><th>failed</th><th>skipped</"
          "th><th>worst share</th></tr>\n",
          file);
    for (Op op = 0; op < OP_COUNT; op++)
        for (Dtype dtype = 0; dtype < X_DTYPE_COUNT; dtype++) {
            const Tally *t = &table[op][dtype];
            if (tally_total(t))
                fprintf(file,
                        "<tr><td>%s</td><td>%s</td><td>%s</td><td "
                        "class=\"%s\">%s</td><td>%s</td><td>%s</td></tr>\n",
                        OPS[op].name, DTYPES[dtype].name, count_text(t->of[PASSED]).text,
                        t->of[FAILED] ? "bad" : "", count_text(t->of[FAILED]).text,
                        count_text(t->of[SKIPPED] + t->of[NOT_REACHED]).text, worst_text(t).text);
        }
    fputs("</table>\n", file);
}

static void put_figures(FILE *file, const SubjectRun *subject) {
    fputs("<div class=\"figures\"><figure><figcaption><b>Where it breaks.</b> Rows are the number "
          "of groups and cols their size. "
          "Red is the share that failed; grey was skipped.</figcaption>\n",
          file);
    chart_grid(file, subject);
    fputs("</figure><div><figure><figcaption><b>Headroom.</b> Passing cases, by the share of its "
          "budget that their worst element used.</figcaption>\n",
          file);
    chart_headroom(file, subject);
    fputs("</figure>", file);
    put_table(file, subject);
    fputs("</div></div>\n", file);
}

static void put_subject(FILE *file, const SubjectRun *subject, int number) {
    fprintf(file, "<section id=\"subject-%d\">", number);
    put_between(file, "<h2>", subject->subject.name, "</h2>\n");
    Note notes[MOST_NOTES];
    for (int i = 0, count = subject_notes(subject, notes); i < count; i++) {
        fprintf(file, "%s<dt>%s</dt>", i ? "" : "<dl>", notes[i].name);
        put_between(file, "<dd>", notes[i].value.text, i == count - 1 ? "</dd></dl>\n" : "</dd>\n");
    }
    for (int g = 0; g < subject->group_count; g++)
        put_group(file, subject, &subject->groups[g]);
    if (subject->count)
        put_figures(file, subject);
    LongText gaps[MOST_GAPS];
    for (int i = 0, count = subject_gaps(subject, gaps); i < count; i++)
        put_between(file, i ? "<li>" : "<h3>Not checked</h3><ul>\n<li>", gaps[i].text,
                    i == count - 1 ? "</li></ul>\n" : "</li>\n");
    fputs("</section>\n", file);
}

/* A bar for each subject on each call, as a share of a copy's speed. */
static void put_timings(FILE *file, const Run *run) {
    Pool pool = {0};
    TimingRow *rows = NULL;
    int64_t count = timing_rows(run, &pool, &rows);
    if (count)
        fputs("<section><h2>Speed</h2><table "
              "class=\"speed\"><tr><th>call</th><th>subject</th><th>median &#181;s</th>"
              "<th>GB/s</th><th>ratio</th><th>share of a copy's speed</th></tr>\n",
              file);
    for (int64_t i = 0; i < count; i++) {
        const Timing *t = rows[i].timing;
        fprintf(file, "<tr><td>%s</td>", rows[i].leads ? timing_label(&rows[i]).text : "");
        put_between(file, "<td>", rows[i].subject->subject.name, "</td>");
        fprintf(file, "<td>%.1f</td><td>%.0f</td><td>%.2f</td><td>", t->seconds * 1e6,
                t->bytes / t->seconds / 1e9, rows[i].ratio);
        chart_speed(file, t, (int)(rows[i].subject - run->subjects));
        fputs(i + 1 < count ? "</td></tr>\n" : "</td></tr></table></section>\n", file);
    }
    pool_free(&pool);
}

bool write_html(FILE *file, const Run *run) {
    put_header(file, run);
    if (run->subject_count > 1)
        put_contents(file, run);
    put_timings(file, run);
    for (int at = 0; at < run->subject_count; at++)
        put_subject(file, &run->subjects[at], at);
    fputs("</body></html>\n", file);
    return true;
}
