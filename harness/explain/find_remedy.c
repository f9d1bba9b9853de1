/* A few failed cases are the witnesses. Steps are taken while they mend some, and steps that turn
 * out needless are taken back. Then the whole suite is run, and what fails there joins them. */
#include "explain/find_remedy.h"

#include "diagnose/hypotheses.h"
#include "explain/remedy_steps.h"
#include "model/tidy_case.h"

enum {
    MOST_WITNESSES = 48,
    FIRST_WITNESSES = 8, /* beside the smallest case of each finding */
    WITNESSES_PER_ROUND = 4,
    MOST_ROUNDS = 8,
    SMALL_WITNESS = 1 << 14, /* elements; each is run some hundred times */
    CASES_AT_ONCE = 512      /* of the suite, so that a wrong guess is found out early */
};

/* For the tries on witnesses, of which a subject that crashes or compiles affords few. */
static const double SEARCH_SECONDS = 20;

/* The steps that are taken, by their places in the list. */
typedef uint32_t StepSet;
_Static_assert(MOST_REMEDY_STEPS <= 32, "a StepSet has a bit for each step");

typedef struct {
    const SubjectRun *run;
    WorkerPool *workers;
    Settings settings;
    RemedyStep steps[MOST_REMEDY_STEPS];
    int step_count;
    Case witnesses[MOST_WITNESSES];
    int witness_count;
    double seconds_left;
} Search;

static Remedy remedy_of(const Search *s, StepSet taken) {
    Remedy remedy = {0};
    for (; taken; taken &= taken - 1) {
        const RemedyStep *step = &s->steps[__builtin_ctz(taken)];
        remedy.change.added |= step->convention & ~s->run->subject.conventions;
        remedy.change.removed |= step->convention & s->run->subject.conventions;
        remedy.eps = step->eps != 0 ? step->eps : remedy.eps;
    }
    return remedy;
}

static Settings settings_with(const Search *s, ConventionChange change) {
    Settings settings = s->settings;
    settings.conventions.added = (settings.conventions.added | change.added) & ~change.removed;
    settings.conventions.removed = (settings.conventions.removed | change.removed) & ~change.added;
    return settings;
}

/* The nearest call that a subject with this remedy is given. */
static Case adapted(Case c, const Remedy *remedy) {
    if (remedy->change.added & (NC_NO_BETA | NC_NO_AFFINE))
        c.options = (c.options | OPTION(OPT_NO_BETA)) & ~OPTION(OPT_RMS_BETA);
    if (remedy->change.added & NC_NO_AFFINE)
        c.options |= OPTION(OPT_NO_GAMMA);
    if (remedy->change.added & NC_ADDS_TO_DX)
        c.options &= ~OPTION(OPT_IN_PLACE_GRAD);
    if (remedy->eps != 0)
        c.eps = remedy->eps;
    case_tidy(&c);
    return c;
}

/* Counts each failed direction and each wrong output, so that mending a part shows. */
static bool add_wrongs(void *context, int64_t index, const CaseResult *result) {
    enum { WRONGS_OF_NO_RESULT = TENSOR_COUNT };
    int *wrongs = context;
    for (const PassResult *pass = result->passes; pass < result->passes + DIRECTION_COUNT; pass++) {
        if (!any_failed(pass->outcomes))
            continue;
        bool has_result = pass->outcomes[CHECK_REFERENCE] != OUTCOME_NOT_RUN;
        wrongs[index] +=
            has_result ? 1 + __builtin_popcountll(pass->failure.wrong) : WRONGS_OF_NO_RESULT;
    }
    return true; /* a witness may well crash, and must not use up --max-crashes */
}

enum { NOT_TRIED = 1 << 20 };

/* Over `count` witnesses from `first` on. `each` takes the number for each of them. */
static int wrongs_of(Search *s, StepSet taken, int first, int count, int *each) {
    Remedy remedy = remedy_of(s, taken);
    Settings settings = settings_with(s, remedy.change);
    Case cases[MOST_WITNESSES];
    int wrongs[MOST_WITNESSES] = {0};
    Error why;
    for (int i = 0; i < count; i++)
        cases[i] = adapted(s->witnesses[first + i], &remedy);
    double started = seconds_now();
    if (s->seconds_left <= 0 ||
        workers_run(s->workers, cases, count, &settings, add_wrongs, wrongs, &why) != RAN_ALL)
        return NOT_TRIED;
    s->seconds_left -= seconds_now() - started;
    int total = 0;
    for (int i = 0; i < count; i++) {
        total += wrongs[i];
        if (each)
            each[i] = wrongs[i];
    }
    return total;
}

static int all_wrongs(Search *s, StepSet taken) {
    return wrongs_of(s, taken, 0, s->witness_count, NULL);
}

/* The step of the earliest rank that mends most, or none. */
static StepSet best_step(Search *s, StepSet taken, int wrongs) {
    StepSet best = 0;
    for (StepRank rank = 0; rank < STEP_RANK_COUNT && !best; rank++)
        for (int i = 0; i < s->step_count && wrongs; i++) {
            int left = s->steps[i].rank == rank ? all_wrongs(s, taken ^ 1U << i) : NOT_TRIED;
            if (left < wrongs) {
                wrongs = left;
                best = 1U << i;
            }
        }
    return best;
}

/* Two conventions that both change y mend nothing apart. Pairs are many, so each is tried on one
 * witness before it is tried on all. */
static StepSet first_pair(Search *s, StepSet taken, int wrongs, const int *each) {
    int witness = 0;
    while (!each[witness])
        witness++;
    for (int second = 1; second < s->step_count; second++)
        for (int first = 0; first < second; first++) {
            StepSet pair = 1U << first | 1U << second;
            if (wrongs_of(s, taken ^ pair, witness, 1, NULL) < each[witness] &&
                all_wrongs(s, taken ^ pair) < wrongs)
                return pair;
        }
    return 0;
}

static bool mend_witnesses(Search *s, StepSet *taken) {
    for (;;) {
        int each[MOST_WITNESSES] = {0};
        int wrongs = wrongs_of(s, *taken, 0, s->witness_count, each);
        if (wrongs == 0 || wrongs == NOT_TRIED)
            return wrongs == 0;
        StepSet steps = best_step(s, *taken, wrongs);
        if (!steps)
            steps = first_pair(s, *taken, wrongs, each);
        if (!steps)
            return false;
        *taken ^= steps;
    }
}

static StepSet without_needless(Search *s, StepSet taken) {
    for (int i = s->step_count - 1; i >= 0; i--)
        if (has_bit(taken, i) && all_wrongs(s, taken & ~(1U << i)) == 0)
            taken &= ~(1U << i);
    return taken;
}

static void add_witness(Search *s, const Case *c) {
    if (s->witness_count < MOST_WITNESSES)
        s->witnesses[s->witness_count++] = *c;
}

typedef struct {
    Search *search;
    const Case *cases;
    int64_t passed, failed;
} SuiteTry;

static bool note_result(void *context, int64_t index, const CaseResult *result) {
    SuiteTry *t = context;
    Verdict verdict = result_verdict(result);
    t->passed += verdict == PASSED;
    if (verdict == FAILED && t->failed++ < WITNESSES_PER_ROUND)
        add_witness(t->search, &t->cases[index]);
    return false;
}

/* Returns how many cases passed, or 0 unless all did. */
static int64_t try_suite(Search *s, const Remedy *remedy, const Request *request, uint64_t seed) {
    Subject subject = s->run->subject;
    subject.conventions = changed_conventions(subject.conventions, remedy->change);
    subject.eps = remedy->eps != 0 ? remedy->eps : subject.eps;
    Settings settings = settings_with(s, remedy->change);
    SuiteTry t = {s, NULL, 0, 0};
    Plan plan;
    Error why;
    bool ran = plan_make(&subject, request, seed, s->run->edition, &plan, &why);
    int64_t admitted = 0;
    for (int64_t i = 0; ran && i < plan.count; i++)
        if (subject_admits(&subject, &plan.cases[i], &why))
            plan.cases[admitted++] = plan.cases[i];
    for (int64_t first = 0; ran && !t.failed && first < admitted; first += CASES_AT_ONCE) {
        t.cases = plan.cases + first;
        ran = workers_run(s->workers, t.cases, MIN(admitted - first, CASES_AT_ONCE), &settings,
                          note_result, &t, &why) == RAN_ALL;
    }
    plan_free(&plan);
    return ran && !t.failed ? t.passed : 0;
}

static bool is_small_failure(const SubjectRun *run, int64_t index) {
    return run->records[index].verdict == FAILED &&
           case_elements(&run->cases[index]) <= SMALL_WITNESS;
}

static void choose_witnesses(Search *s) {
    const SubjectRun *run = s->run;
    for (int g = 0; g < MIN(run->group_count, FIRST_WITNESSES); g++)
        add_witness(s, &run->groups[g].smallest);
    if (run->cut_short) /* by crashes, each of which costs a new process */
        return;
    int64_t small = 0;
    for (int64_t i = 0; i < run->count; i++)
        small += is_small_failure(run, i);
    for (int64_t i = 0, seen = 0; i < run->count; i++)
        if (is_small_failure(run, i) && seen++ % (small / FIRST_WITNESSES + 1) == 0)
            add_witness(s, &run->cases[i]);
}

static bool count_wrong_affine(void *context, int64_t index, const CaseResult *result) {
    (void)index;
    const Evidence *evidence = &result->passes[FORWARD].failure.evidence;
    bool fits = false;
    for (int number = 0; evidence->taken && number < hypothesis_count(); number++)
        fits |= hypothesis_cause(number) == CAUSE_WRONG_AFFINE && set_has(&evidence->fits, number);
    *(int *)context += fits;
    return false;
}

/* Values get no cause while mean and rstd are unwritten, so the witnesses run without those. */
static bool hides_wrong_affine(Search *s) {
    bool is_unwritten = false;
    for (int g = 0; g < s->run->group_count; g++)
        is_unwritten |= s->run->groups[g].cause == CAUSE_UNWRITTEN;
    if (!is_unwritten)
        return false;
    Settings settings = settings_with(s, (ConventionChange){.added = NC_NO_SAVED_STATS});
    settings.undiagnosed = false;
    int fitting = 0;
    Error why;
    return workers_run(s->workers, s->witnesses, s->witness_count, &settings, count_wrong_affine,
                       &fitting, &why) == RAN_ALL &&
           2 * fitting > s->witness_count;
}

Remedy find_remedy(const SubjectRun *run, WorkerPool *workers, const Settings *settings,
                   const Request *request, uint64_t seed) {
    Search s = {run, workers, *settings, .seconds_left = SEARCH_SECONDS};
    s.settings.undiagnosed = true;
    choose_witnesses(&s);
    s.step_count = remedy_steps(run, hides_wrong_affine(&s), s.steps);
    StepSet taken = 0;
    for (int round = 0; s.step_count && round < MOST_ROUNDS && mend_witnesses(&s, &taken);
         round++) {
        taken = without_needless(&s, taken);
        if (!taken) /* the failures do not repeat */
            break;
        Remedy remedy = remedy_of(&s, taken);
        int witnesses = s.witness_count;
        remedy.passed = try_suite(&s, &remedy, request, seed);
        if (remedy.passed)
            return remedy;
        if (s.witness_count == witnesses)
            break;
    }
    return (Remedy){0};
}
