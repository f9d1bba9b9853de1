#include <stdlib.h>

#include "diagnose/diagnose.h"
#include "explain/lab.h"
#include "plan/plan.h"

/* A lone case has no suite round it to draw a boundary through, so a small one is run. */
static void survey_around(Lab *lab, int finding) {
    const Finding *f = &lab->findings[finding];
    const Case *c = &f->group.smallest;
    Request request = {.ops = 1U << c->op, .count = 400};
    Plan plan;
    Error why;
    if (!lab->crew || lab->run->count > 1)
        return;
    plan_make(lab->subject, &request, c->seed, &plan, &why);
    lab_allow(lab, 1);
    lab->settings.thorough = false;
    for (int64_t i = 0; i < plan.count; i++) {
        Trialled *t = lab_try(lab, plan.cases[i], f->group.direction);
        if (!t)
            continue;
        bool undiagnosed = t->failure && !direct_cause(t->failure) && !t->failure->evidence.taken;
        t->survey = true;
        t->finding =
            finding_covers(f, t->failure) || (undiagnosed && f->hypothesis != NO_HYPOTHESIS)
                ? finding
                : -1;
    }
    lab->settings.thorough = true;
    plan_free(&plan);
}

/* How well a case shows a fault: a few groups of a few dozen elements give the clearest picture. */
static double clarity(const Case *c) {
    View v = case_view(c);
    return (v.groups >= 4) + (v.group_size >= 12) + (c->shape.rank <= 4) * 0.6 +
           (c->fill == FILL_NORMAL || c->fill == FILL_VARIED) * 0.5 + !c->options * 0.2 -
           log2((double)v.elements + 1) / 16;
}

/* Picks the case to show and the one to shrink, from those that the cause accounts for. */
static void choose_cases(Lab *lab, int finding) {
    Finding *f = &lab->findings[finding];
    const Trialled *shown = NULL;
    const Trialled *least = NULL;
    for (const Trialled *t = lab->trials; t < lab->trials + lab->count; t++) {
        if (t->finding != finding || t->direction != f->group.direction ||
            !finding_covers(f, t->failure))
            continue;
        if (t->record >= 0 && (!shown || clarity(&t->c) > clarity(&shown->c)))
            shown = t;
        if (!least || case_elements(&t->c) < case_elements(&least->c))
            least = t;
    }
    f->group.shown = shown ? shown->record : f->group.shown;
    f->group.smallest = least ? least->c : lab->run->cases[f->group.shown];
}

static void write_evidence(const Lab *lab, Finding *f) {
    FailureGroup *group = &f->group;
    const Failure *failure = lab->run->records[group->shown].failures[group->direction];
    group->stage = first_stage(failure->wrong);
    if (f->hypothesis != NO_HYPOTHESIS)
        SET_TEXT(group->evidence, "%s matches %s",
                 ROLE_NAMES[group->stage == NO_ROLE ? Y : group->stage],
                 hypothesis_text(f->hypothesis, f->fitted).text);
    else if (group->cause == CAUSE_RACE)
        SET_TEXT(group->evidence, "the same inputs give results that differ by more than rounding");
    else if (group->cause == CAUSE_UNINITIALIZED_READ && !direct_cause(failure))
        SET_TEXT(group->evidence,
                 "the result depends on what scratch, outputs or borders held beforehand");
    else if (group->cause)
        SET_TEXT(group->evidence, "the %s check saw it", CHECK_NAMES[failure->check]);
    else if (f->blames_forward)
        SET_TEXT(group->evidence,
                 "the gradients are right, so the forward is wrong on inputs near these");
    else if (group->stage != NO_ROLE)
        SET_TEXT(group->evidence,
                 "no known fault reproduces it; %s is the first output to go wrong",
                 ROLE_NAMES[group->stage]);
    else
        SET_TEXT(group->evidence, "no known fault reproduces it");
}

static void take_a_look(Lab *lab, FailureGroup *group) {
    const Case *c = &lab->run->cases[group->shown];
    Case block = case_block(c);
    const Record *record = &lab->run->records[group->shown];
    if (!lab->crew || record->outcomes[group->direction][CHECK_REFERENCE] == NOT_RUN ||
        case_elements(&block) > 1 << 24 || case_elements(c) > 1 << 26)
        return;
    Inquiry *inquiry = pool_zeros(lab->pool, 1, sizeof *inquiry);
    Settings settings = lab->settings;
    Result result;
    settings.thorough = false;
    settings.repeat = MAX(settings.repeat, group->repeat / 16);
    if (inquiry && crew_try(lab->crew, c, &settings, &result, inquiry) &&
        *inquiry->closeups[group->direction].pattern)
        group->closeup = &inquiry->closeups[group->direction];
}

static void complete(Lab *lab, int finding) {
    Finding *f = &lab->findings[finding];
    lab->timeouts = 0;
    choose_cases(lab, finding);
    write_evidence(lab, f);
    if (!examine_overflow(lab, finding)) {
        lab_allow(lab, 2);
        shrink(lab, finding);
        lab_allow(lab, 1.5);
        if (f->symptom == SAW_STRAY_ACCESS)
            examine_device_fault(lab, finding);
        survey_around(lab, finding);
        examine_layout(lab, finding);
        find_boundary(lab, finding);
    }
    take_a_look(lab, &f->group);
    f->group.explained = f->explained;
    f->group.weighed = f->weighed;
}

/* A case that fails both ways is in two groups, and is reported under its forward's. */
static void publish(Lab *lab, int finding) {
    SubjectRun *run = lab->run;
    FailureGroup *group = &run->groups[run->group_count];
    *group = lab->findings[finding].group;
    group->count = 0;
    int64_t last = -1;
    for (const Trialled *t = lab->trials; t < lab->trials + lab->count; t++) {
        if (t->finding != finding || t->record < 0)
            continue;
        run->records[t->record].groups[t->direction] = run->group_count;
        group->count += t->record != last;
        last = t->record;
    }
    run->group_count++;
}

bool explain_failures(SubjectRun *run, Crew *crew, const Settings *settings, Pool *pool) {
    Lab lab = {run, &run->subject, crew, *settings, .pool = pool};
    lab.settings.thorough = true;
    for (int64_t i = 0; i < run->count; i++)
        for (Direction d = 0; d < DIRECTION_COUNT; d++)
            if (run->records[i].failures[d])
                lab_note(&lab,
                         (Trialled){run->cases[i], d, run->records[i].failures[d], i, -1, false});
    sort_failures(&lab);
    run->groups = pool_zeros(pool, lab.finding_count, sizeof *run->groups);
    for (int i = 0; i < lab.finding_count && !pool->exhausted; i++)
        if (lab.findings[i].merged_into < 0) {
            complete(&lab, i);
            publish(&lab, i);
        }
    free(lab.trials);
    free(lab.findings);
    return !pool->exhausted;
}
