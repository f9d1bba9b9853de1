// oneDNN's layer, RMS, group and batch norm on the CPU:
//     normcheck run examples/outside/onednn.cpp -- -ldnnl
// It saves a variance and not rstd, so the backward runs the forward again for its statistics.
#include <normcheck.h>
#include <oneapi/dnnl/dnnl.hpp>

using namespace dnnl;
using Arguments = std::unordered_map<int, memory>;

static const engine &cpu() {
    static engine one(engine::kind::cpu, 0);
    return one;
}

static memory::desc floats(const memory::dims &dims) {
    using tag = memory::format_tag;
    return {dims, memory::data_type::f32,
            dims.size() == 1   ? tag::a
            : dims.size() == 2 ? tag::ab
                               : tag::abc};
}

// `extra` is group norm's number of groups.
template <class Forward, class Backward, class... Extra>
static void run(const nc_call *c, const memory::desc &x, normalization_flags flags,
                Extra... extra) {
    typename Forward::primitive_desc forward(cpu(), prop_kind::forward_training, x, x, extra...,
                                             float(c->eps), flags);
    memory::desc parameters = floats({x.get_dims()[1]});
    Arguments arguments = {
        {DNNL_ARG_SRC, memory(x, cpu(), c->x.data)},
        {DNNL_ARG_SCALE, memory(parameters, cpu(), c->gamma.data)},
        {DNNL_ARG_SHIFT, memory(parameters, cpu(), c->beta.data)},
        {DNNL_ARG_DST, c->dy.data ? memory(x, cpu()) : memory(x, cpu(), c->y.data)},
        {DNNL_ARG_VARIANCE, memory(forward.variance_desc(), cpu())}};
    if (c->op != NC_RMS_NORM)
        arguments[DNNL_ARG_MEAN] = memory(forward.mean_desc(), cpu());
    stream queue(cpu());
    Forward(forward).execute(queue, arguments);
    if (c->dy.data) {
        arguments.erase(DNNL_ARG_DST);
        arguments[DNNL_ARG_DIFF_DST] = memory(x, cpu(), c->dy.data);
        arguments[DNNL_ARG_DIFF_SRC] = memory(x, cpu(), c->dx.data);
        arguments[DNNL_ARG_DIFF_SCALE] = memory(parameters, cpu(), c->dgamma.data);
        arguments[DNNL_ARG_DIFF_SHIFT] = memory(parameters, cpu(), c->dbeta.data);
        typename Backward::primitive_desc backward(cpu(), prop_kind::backward, x, x, x, extra...,
                                                   float(c->eps), flags, forward);
        Backward(backward).execute(queue, arguments);
    }
    queue.wait();
}

static nc_status either_way(const nc_call *c) try {
    using flag = normalization_flags;
    flag flags = flag::use_scale | (c->op == NC_RMS_NORM ? flag::rms_norm : flag::use_shift);
    if (c->op == NC_GROUP_NORM)
        run<group_normalization_forward, group_normalization_backward>(
            c, floats({c->batch, c->channels, c->spatial}), flags, c->groups);
    else if (c->op == NC_BATCH_NORM)
        run<batch_normalization_forward, batch_normalization_backward>(
            c, floats({c->batch, c->channels, c->spatial}), flags);
    else
        run<layer_normalization_forward, layer_normalization_backward>(
            c, floats({c->rows, c->cols}), flags);
    return NC_OK;
} catch (const error &e) {
    return c->because(c, e.status == dnnl_unimplemented ? NC_UNSUPPORTED : NC_FAILED, e.what());
}

NC_SUBJECTS(r) {
    nc_subject *s = r->add(r, "onednn");
    s->ops = NC_LAYER_NORM | NC_RMS_NORM | NC_GROUP_NORM | NC_BATCH_NORM;
    s->dtypes = NC_F32;
    s->conventions = NC_NO_SAVED_STATS;
    s->forward = s->backward = either_way;
}
