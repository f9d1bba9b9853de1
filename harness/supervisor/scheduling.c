#include "supervisor/scheduling.h"

#include "filter/suits.h"
#include "model/emulation_cost.h"
#include "worker/shared_state.h"

/* Processes share a GPU by taking turns, and a change of turn costs more than a small case does.
 * So small cases get one worker, and more join in as the reference's share of the work grows. */
enum { ELEMENTS_PER_GPU_JOB = 8192, MOST_GPU_JOBS = 6, MOST_DEFAULT_JOBS = 32 };

/* A case this large keeps many threads busy, so workers need only cover each other's transfers. */
enum { THREADED_ELEMENTS = 1 << 24, MOST_THREADED_GPU_JOBS = 4 };

/* The filter keeps the GPU busy for two thirds of such a case, so a third worker would only wait.
 */
enum { MOST_FILTERED_GPU_JOBS = 2 };

/* On the host, a trip to a worker is a large part of a case this small, so several go at once. */
enum { MOST_BATCHED_ELEMENTS = 1024 };

/* The most that cases take of a GPU together, and what a worker's context and libraries may take.
 */
static const double SHARED_GPU_BYTES = 6e9, CONTEXT_BYTES = 1e9;

/* Elements a second, far below what the slowest honest kernel, and the checks, get through. */
static const double SLOWEST_CALL = 2e6, SLOWEST_CHECK = 2e5, SLOWEST_EMULATION = 5e3;
enum { LEAST_CHECKING_SECONDS = 60 };

bool shares_gpu(const Subject *subject) {
    return subject_needs_gpu(subject) && !(subject->conventions & NC_COMPILES_PER_SHAPE);
}

int default_jobs(const Subject *subject) {
    return MIN(usable_cores(), shares_gpu(subject) ? MOST_GPU_JOBS : MOST_DEFAULT_JOBS);
}

int64_t most_workers_on_gpu(const Subject *subject, const Settings *settings, const Case *c) {
    int64_t elements = case_elements(c);
    if (elements < THREADED_ELEMENTS)
        return 1 + elements / ELEMENTS_PER_GPU_JOB;
    CaseData data = case_data_describe(c, subject->conventions, settings);
    return filter_suits(&data) ? MOST_FILTERED_GPU_JOBS : MOST_THREADED_GPU_JOBS;
}

bool fit_together(Footprint need, int workers, double host_memory, const Machine *machine) {
    double contexts = (workers - 1) * CONTEXT_BYTES; /* the first was there when it was measured */
    bool fits_free =
        !(machine->free_gpu_bytes > 0) || need.device + contexts < machine->free_gpu_bytes;
    return need.host < host_memory / 2 && need.device < SHARED_GPU_BYTES && fits_free;
}

int cases_per_trip(const Subject *subject, const Case *cases, int64_t count) {
    if (subject_needs_gpu(subject) || (subject->conventions & NC_COMPILES_PER_SHAPE))
        return 1;
    int small = 0;
    while (small < MIN(count, MOST_JOBS) && case_elements(&cases[small]) <= MOST_BATCHED_ELEMENTS)
        small++;
    return MAX(small, 1);
}

double call_seconds(const Subject *subject, double asked, const Case *c) {
    int factor = subject->conventions & NC_COMPILES_PER_SHAPE ? SLOW_FACTOR : 1;
    if (asked == 0 && subject_is_emulated(subject)) /* which ends a kernel itself, well before */
        return SLOW_FACTOR * DEFAULT_TIMEOUT + emulation_cost(c) / SLOWEST_EMULATION;
    return asked > 0 ? asked : DEFAULT_TIMEOUT * factor + (double)case_elements(c) / SLOWEST_CALL;
}

double checking_seconds(const Settings *settings, const Case *c) {
    double differences = settings->fd_full ? (double)case_view(c).group_size : 1;
    return LEAST_CHECKING_SECONDS + differences * (double)case_elements(c) / SLOWEST_CHECK;
}
