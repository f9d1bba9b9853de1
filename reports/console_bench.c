#include "reports/console_bench.h"

#include "reports/console.h"
#include "reports/escape.h"

/* What a subject's declarations force on a call does not make it another. */
static bool same_work(const Case *a, const Case *b) {
    OptionSet forced = OPTION(OPT_STREAM) | OPTION(OPT_NO_GAMMA) | OPTION(OPT_NO_BETA);
    return a->op == b->op && a->dtype == b->dtype && a->axis == b->axis && a->groups == b->groups &&
           a->channels_last == b->channels_last && (a->options | forced) == (b->options | forced) &&
           strcmp(shape_text(&a->shape).text, shape_text(&b->shape).text) == 0;
}

int64_t timing_rows(const Run *run, Pool *pool, TimingRow **rows) {
    int64_t count = 0;
    int64_t capacity = 0;
    *rows = NULL;
    for (const SubjectRun *s = run->subjects; s < run->subjects + run->subject_count; s++)
        for (int64_t i = 0; i < s->count; i++)
            for (Direction d = 0; s->records[i].timings && d < DIRECTION_COUNT; d++) {
                TimingRow row = {s, &s->cases[i], d, &s->records[i].timings[d], true, 1};
                if (row.timing->seconds == 0)
                    continue;
                TimingRow *all = *rows = pool_grow(pool, *rows, count, &capacity, sizeof row);
                if (!all)
                    return 0;
                int64_t at = 0;
                while (at < count && !(all[at].direction == d && same_work(all[at].c, row.c)))
                    at++;
                row.leads = at == count;
                row.ratio = row.leads ? 1 : all[at].timing->seconds / row.timing->seconds;
                while (at < count && all[at].direction == d && same_work(all[at].c, row.c))
                    at++;
                memmove(all + at + 1, all + at, (size_t)(count++ - at) * sizeof row);
                all[at] = row;
            }
    return count;
}

Text timing_label(const TimingRow *row) {
    Case c = case_block(row->c);
    c.shape = row->c->shape;
    c.options &= ~OPTION(OPT_STREAM);
    CaseId id = case_id(&c);
    Text label = short_text("%.*s %s", (int)(strstr(id.text, "/fill=") - id.text), id.text,
                            DIRECTION_NAMES[row->direction]);
    return label;
}

static void put_means(FILE *file, const Run *run, const TimingRow *rows, int64_t count) {
    for (const SubjectRun *s = run->subjects; s < run->subjects + run->subject_count; s++) {
        double logs = 0;
        double copy = 0;
        int64_t shared = 0;
        for (const TimingRow *row = rows; row < rows + count; row++) {
            logs += row->subject == s ? log(row->ratio) : 0;
            copy = row->subject == s ? row->timing->copy_speed : copy;
            shared += row->subject == s && !row->leads;
        }
        if (copy == 0)
            continue;
        put_clean(file, s->subject.name, "");
        fprintf(file, ": a copy moves %.0f GB/s", copy / 1e9);
        if (shared)
            fprintf(file, "; the geometric mean of its %s ratios is %.2f", count_text(shared).text,
                    exp(logs / (double)shared));
        fputc('\n', file);
    }
}

bool write_timings(FILE *file, const Run *run) {
    Pool pool = {0};
    Palette color = palette_for(file);
    TimingRow *rows = NULL;
    int64_t count = timing_rows(run, &pool, &rows);
    int widths[] = {4, 7};
    for (int64_t i = 0; i < count; i++) {
        widths[0] = MAX(widths[0], (int)strlen(timing_label(&rows[i]).text));
        widths[1] = MAX(widths[1], (int)strlen(cleaned(&pool, rows[i].subject->subject.name)));
    }
    console_heading(file, run);
    fprintf(file, "\n%s%-*s  %-*s %11s %7s %8s %8s %6s%s\n", color.strong, widths[0], "call",
            widths[1], "subject", "median us", "spread", "GB/s", "of copy", "ratio", color.plain);
    for (int64_t i = 0; i < count; i++) {
        const Timing *t = rows[i].timing;
        fprintf(file, "%-*s  %-*s %11.1f %6.1f%% %8.1f %7.0f%% %6.2f\n", widths[0],
                rows[i].leads ? timing_label(&rows[i]).text : "", widths[1],
                cleaned(&pool, rows[i].subject->subject.name), t->seconds * 1e6,
                100 * (t->high - t->low) / t->seconds, t->bytes / t->seconds / 1e9,
                100 * t->bytes / t->seconds / t->copy_speed, rows[i].ratio);
    }
    fputc('\n', file);
    if (count)
        put_means(file, run, rows, count);
    console_findings(file, run, &color);
    bool whole = !pool.exhausted;
    pool_free(&pool);
    return whole;
}
