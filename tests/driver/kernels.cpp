// The filter's own steps, with teams of one thread. STAND_IN_FILTER_FAULT plants a fault in them.
#include "tests/driver/kernels.h"

#include <cstdio>
#include <cstdlib>
#include <cstring>

#include "filter/job.h"

#define METHOD
#define UNROLLED

constexpr int TEAM = 1;

template <class T>
FORMULA T from_teammate(T value, int /*distance*/) {
    return value;
}

FORMULA double load_element(const FilterJob &job, const void *tensor, int64_t index) {
    if (job.dtype == F32) // for speed
        return static_cast<const float *>(tensor)[index];
    double value = 0;
    job.format.load(static_cast<const char *>(tensor) + index * job.format.size, &value, 1);
    return value;
}

FORMULA void store_element(const FilterJob &job, void *tensor, int64_t index, double value) {
    job.format.store(&value, static_cast<char *>(tensor) + index * job.format.size, 1);
}

#include "filter/gpu/steps.hpp"

namespace {

// Each is a typo that a step could have, made by changing the job that the step sees.
struct Fault {
    const char *name, *step;
    void (*plant)(FilterJob &job);
};

const Fault FAULTS[] = {
    {"other-x", "draw_inputs", [](FilterJob &job) { job.x_random.state++; }},
    {"other-dy", "draw_inputs", [](FilterJob &job) { job.dy_random = job.x_random; }},
    {"wide-statistics", "find_statistics", [](FilterJob &job) { job.form.precision.u *= 2; }},
    {"wide-y", "score_y", [](FilterJob &job) { job.form.precision.few = 1; }},
    {"y-never-wrong", "score_y", [](FilterJob &job) { job.format.roundoff = 1e9; }},
    {"y-not-kept", "score_y", [](FilterJob &job) { job.right_y = nullptr; }},
    {"wide-dx", "score_dx", [](FilterJob &job) { job.form.precision.few = 1; }},
    {"last-dx-unscored", "score_dx", [](FilterJob &job) { job.rows--; }},
    {"wide-dgamma", "sum_parts", [](FilterJob &job) { job.form.precision.few = 1; }},
    {"wide-differences", "sum_parts",
     [](FilterJob &job) { job.form_in_float64.precision.few = 1; }},
    {"part-dropped", "merge_parts", [](FilterJob &job) { job.parts--; }},
};

template <void STEP(const FilterJob &, int64_t)>
void run_step(const char *name, void **arguments, int64_t threads) {
    FilterJob job = *static_cast<FilterJob *>(arguments[0]);
    const char *wanted = std::getenv("STAND_IN_FILTER_FAULT");
    for (const Fault &fault : FAULTS)
        if (wanted && !std::strcmp(wanted, fault.name) && !std::strcmp(name, fault.step))
            fault.plant(job);
    stand_in_log(name, size_t(threads));
    for (int64_t thread = 0; thread < threads; thread++)
        STEP(job, thread);
}

void compare(void **arguments, int64_t /*threads*/) {
    if (std::memcmp(*static_cast<void **>(arguments[0]), *static_cast<void **>(arguments[1]),
                    *static_cast<size_t *>(arguments[2])) != 0)
        **static_cast<uint16_t **>(arguments[3]) = 1;
}

#define KERNEL(name)                                                                               \
    {#name,                                                                                        \
     [](void **arguments, int64_t threads) { run_step<steps::name>(#name, arguments, threads); }},

const StandInKernel KERNELS[] = {{"compare", compare}, FILTER_STEPS(KERNEL)};

} // namespace

const StandInKernel *stand_in_kernel(const char *name) {
    for (const StandInKernel &kernel : KERNELS)
        if (!std::strcmp(name, kernel.name))
            return &kernel;
    return nullptr;
}

void stand_in_log(const char *what, size_t amount) {
    const char *path = std::getenv("STAND_IN_LOG");
    std::FILE *log = path ? std::fopen(path, "a") : nullptr;
    if (!log)
        return;
    std::fprintf(log, "%s %zu\n", what, amount);
    std::fclose(log);
}
