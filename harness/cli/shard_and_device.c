#include "cli/shard_and_device.h"

#include <stdlib.h>
#include <string.h>

#include "base/parse.h"
#include "device/gpu_survey.h"

static bool number_in(const char *variable, int64_t *value) {
    const char *text = getenv(variable);
    return text && parse_integer(text, value) && *value >= 0;
}

/* A process's place among those that one scheduler has started, from 0. */
typedef struct {
    int64_t index, count; /* 0 of 0 if there is no such scheduler */
} Rank;

static Rank rank_from(const char *index, const char *count, int first) {
    Rank rank;
    if (!number_in(index, &rank.index) || !number_in(count, &rank.count))
        return (Rank){0};
    return (Rank){rank.index - first, rank.count};
}

/* The innermost comes first, as mpirun may run under Slurm. */
static Rank launcher_rank(void) {
    Rank rank = rank_from("OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", 0);
    if (!rank.count)
        rank = rank_from("PMI_RANK", "PMI_SIZE", 0);
    if (!rank.count)
        rank = rank_from("SLURM_PROCID", "SLURM_STEP_NUM_TASKS", 0);
    if (rank.count)
        return rank;
    /* A batch script is rank 0 of all its tasks, though without srun it is the only one. */
    return getenv("SLURM_JOB_ID") ? (Rank){0, 1} : rank_from("SLURM_PROCID", "SLURM_NTASKS", 0);
}

/* Slurm gives the step of 0-8:2, but not that of 0,2,4. */
static bool array_rank(Rank *rank, Error *error) {
    int64_t first = 0;
    int64_t last = 0;
    int64_t step = 1;
    number_in("SLURM_ARRAY_TASK_MIN", &first);
    number_in("SLURM_ARRAY_TASK_STEP", &step);
    *rank = rank_from("SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_COUNT", 0);
    if (!rank->count)
        return true;
    int64_t gaps = MAX(rank->count - 1, 1);
    bool has_last = number_in("SLURM_ARRAY_TASK_MAX", &last);
    step = MAX(has_last ? (last - first) / gaps : step, 1);
    bool is_even = (rank->index - first) % step == 0 && (!has_last || (last - first) % gaps == 0);
    rank->index = (rank->index - first) / step;
    return is_even || FAIL(error, "this Slurm array is not evenly spaced; give the shard as I/N");
}

/* Each task of an array, and each of GitLab's parallel jobs, may start several processes. */
static bool find_rank(int64_t *index, int64_t *count, Error *error) {
    Rank levels[] = {rank_from("CI_NODE_INDEX", "CI_NODE_TOTAL", 1), {0}, launcher_rank()};
    if (!array_rank(&levels[1], error))
        return false;
    Rank all = {0};
    for (const Rank *level = levels; level < levels + COUNT_OF(levels); level++) {
        if (level->count > MOST_SHARDS || level->index < 0 ||
            level->index >= MAX(level->count, 1)) {
            all = *level; /* for the caller to refuse */
            break;
        }
        if (level->count)
            all = (Rank){all.index * level->count + level->index, MAX(all.count, 1) * level->count};
    }
    *index = all.index + 1;
    *count = all.count;
    return all.count || FAIL(error, "no rank from MPI, Slurm or GitLab is in the environment; give "
                                    "one as I/N, such as 2/8");
}

bool shard_parse(const char *text, Shard *shard, Error *error) {
    int64_t index = 0;
    int64_t count = 0;
    Text first = short_text("%.*s", (int)strcspn(text, "/"), text);
    if (strcmp(text, "auto") == 0) {
        if (!find_rank(&index, &count, error))
            return false;
    } else if (!strchr(text, '/') || !parse_integer(first.text, &index) ||
               !parse_integer(strchr(text, '/') + 1, &count)) {
        return FAIL(error, "'%s' is not a shard; write I/N, such as 2/8, or auto", text);
    }
    *shard = (Shard){(int)index, (int)count};
    return (index >= 1 && index <= count && count <= MOST_SHARDS) ||
           FAIL(error, "there is no shard %s of %s; I runs from 1 to N, and N up to %s",
                count_text(index).text, count_text(count).text, count_text(MOST_SHARDS).text);
}

static int count_entries(const char *list) {
    int count = 1;
    for (; *list; list++)
        count += *list == ',';
    return count;
}

bool device_choose(const char *text, Error *error) {
    const char *visible = getenv("CUDA_VISIBLE_DEVICES");
    bool automatic = strcmp(text, "auto") == 0;
    int64_t index = 0;
    if (!automatic && !parse_whole(text, 0, 1023, &index, error))
        return false;
    if (automatic && !number_in("OMPI_COMM_WORLD_LOCAL_RANK", &index) &&
        !number_in("MPI_LOCALRANKID", &index))
        number_in("SLURM_LOCALID", &index);
    if (automatic && visible && !strchr(visible, ','))
        return true; /* the scheduler has chosen */
    if (automatic)   /* with more ranks than GPUs, they take turns */
    {
        int gpus = visible ? count_entries(visible) : survey_gpus().count;
        index %= MAX(gpus, 1);
    }
    const char *at = visible;
    for (int64_t skipped = 0; at && skipped < index; skipped++)
        at = strchr(at, ',') ? strchr(at, ',') + 1 : NULL;
    if (visible && !at)
        return FAIL(error, "CUDA_VISIBLE_DEVICES=%s has no GPU number %d; count its entries from 0",
                    visible, (int)index);
    Text chosen;
    if (at)
        SET_TEXT(chosen.text, "%.*s", (int)strcspn(at, ","), at);
    else
        SET_TEXT(chosen.text, "%d", (int)index);
    return !setenv("CUDA_VISIBLE_DEVICES", chosen.text, 1) || FAIL(error, "out of memory");
}
