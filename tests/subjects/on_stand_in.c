/* The example LayerNorm for the stand-in driver, with the ways in which a machine can get in its
 * way. */
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define normcheck_describe describe_example
#include "../../examples/my_kernel.c" // NOLINT(bugprone-suspicious-include)
#undef normcheck_describe

NC_EXPORT const char *normcheck_launch_error(void) {
    return getenv("LAUNCH_ERROR");
}

NC_EXPORT int normcheck_toolkit(void) {
    return 13020;
}

static nc_status as_the_environment_says(const nc_call *c) {
    if (getenv("FAILS_WITH"))
        return c->because(c, NC_FAILED, getenv("FAILS_WITH"));
    if (getenv("DECLINES_WITH"))
        return c->because(c, NC_UNSUPPORTED, getenv("DECLINES_WITH"));
    if (getenv("WRITES_PAST_Y"))
        F32(y)[c->rows * c->cols] = 0;
    pid_t child = getenv("FORKS") ? fork() : -1;
    if (child == 0)
        return NC_OK;
    if (child > 0)
        waitpid(child, NULL, 0);
    return forward(c);
}

NC_EXPORT void normcheck_describe(nc_registry *r) {
    nc_subject *s = r->add(r, "on-stand-in");
    s->device = NC_CUDA;
    s->ops = NC_LAYER_NORM;
    s->dtypes = NC_F32;
    s->forward = as_the_environment_says;
    s->backward = backward;
}
