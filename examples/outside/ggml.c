/* ggml's norms on the CPU. They have no gamma or beta, and only RMS norm has a backward.
 *     normcheck run examples/outside/ggml.c -- -lggml-base -lggml-cpu */
#include <ggml-cpu.h>
#include <normcheck.h>

/* A ggml tensor over our memory. Its sizes go innermost first. */
static struct ggml_tensor *view(struct ggml_context *context, const nc_call *c, void *data) {
    struct ggml_tensor *tensor =
        c->op == NC_GROUP_NORM
            ? ggml_new_tensor_4d(context, GGML_TYPE_F32, c->spatial, 1, c->channels, c->batch)
            : ggml_new_tensor_2d(context, GGML_TYPE_F32, c->cols, c->rows);
    tensor->data = data;
    return tensor;
}

static nc_status either_way(const nc_call *c) {
    struct ggml_context *context = ggml_init((struct ggml_init_params){1 << 20, NULL, true});
    struct ggml_tensor *x = view(context, c, c->x.data);
    float eps = (float)c->eps;
    struct ggml_tensor *result =
        c->dy.data               ? ggml_rms_norm_back(context, view(context, c, c->dy.data), x, eps)
        : c->op == NC_RMS_NORM   ? ggml_rms_norm(context, x, eps)
        : c->op == NC_LAYER_NORM ? ggml_norm(context, x, eps)
                                 : ggml_group_norm(context, x, (int)c->groups, eps);
    result->data = c->dy.data ? c->dx.data : c->y.data;
    struct ggml_cgraph *graph = ggml_new_graph(context);
    ggml_build_forward_expand(graph, result);
    struct ggml_cplan plan = ggml_graph_plan(graph, 1, NULL);
    plan.work_data = c->scratch(c, plan.work_size);
    enum ggml_status status = ggml_graph_compute(graph, &plan);
    ggml_free(context);
    return status == GGML_STATUS_SUCCESS ? NC_OK : NC_FAILED;
}

static nc_subject *add(nc_registry *r, const char *name, uint32_t ops) {
    nc_subject *s = r->add(r, name);
    s->ops = ops;
    s->dtypes = NC_F32;
    s->conventions = NC_NO_AFFINE | NC_NO_SAVED_STATS;
    s->forward = either_way;
    return s;
}

NC_SUBJECTS(r) {
    add(r, "ggml", NC_LAYER_NORM | NC_GROUP_NORM);
    add(r, "ggml-rms", NC_RMS_NORM)->backward = either_way;
}
