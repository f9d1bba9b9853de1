#include "cli/shard_and_device.h"

#include <stdlib.h>
#include <string.h>

#include "base/parse.h"

static bool number_in(const char *variable, int64_t *value) {
    const char *text = getenv(variable);
    return text && parse_integer(text, value) && *value >= 0;
}

/* The innermost launcher comes first: mpirun may run under Slurm, and either under GitLab. */
static bool find_rank(int64_t *index, int64_t *count) {
    static const struct {
        const char *rank, *size;
        int first;
    } SCHEDULERS[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", 0},
                      {"PMI_RANK", "PMI_SIZE", 0},
                      {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS", 0},
                      {"SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_COUNT", -1},
                      {"SLURM_PROCID", "SLURM_NTASKS", 0},
                      {"CI_NODE_INDEX", "CI_NODE_TOTAL", 1}};
    bool alone = false;
    for (int i = 0; i < COUNT_OF(SCHEDULERS); i++) {
        if (!number_in(SCHEDULERS[i].rank, index) || !number_in(SCHEDULERS[i].size, count))
            continue;
        int64_t first = MAX(SCHEDULERS[i].first, 0);
        int64_t step = 1;
        if (SCHEDULERS[i].first < 0) { /* an array has its own start and step */
            number_in("SLURM_ARRAY_TASK_MIN", &first);
            number_in("SLURM_ARRAY_TASK_STEP", &step);
        }
        *index = (*index - first) / MAX(step, 1) + 1;
        if (*count != 1) /* a lone task may be one of an array */
            return true;
        alone = true;
    }
    *index = *count = 1;
    return alone;
}

bool shard_parse(const char *text, Shard *shard, Error *error) {
    int64_t index = 0;
    int64_t count = 0;
    Text first = short_text("%.*s", (int)strcspn(text, "/"), text);
    if (strcmp(text, "auto") == 0) {
        if (!find_rank(&index, &count))
            return FAIL(error, "no rank from MPI, Slurm or GitLab is in the environment; give one "
                               "as I/N, such as 2/8");
    } else if (!strchr(text, '/') || !parse_integer(first.text, &index) ||
               !parse_integer(strchr(text, '/') + 1, &count)) {
        return FAIL(error, "'%s' is not a shard; write I/N, such as 2/8, or auto", text);
    }
    *shard = (Shard){(int)index, (int)count};
    return (index >= 1 && index <= count && count <= MOST_SHARDS) ||
           FAIL(error, "there is no shard %s of %s; I runs from 1 to N, and N up to %s",
                count_text(index).text, count_text(count).text, count_text(MOST_SHARDS).text);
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
