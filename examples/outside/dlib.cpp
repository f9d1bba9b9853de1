// dlib's LayerNorm on the CPU:
//     normcheck run examples/outside/dlib.cpp -- -ldlib
#include <cstring>
#include <dlib/cuda/cpu_dlib.h>
#include <dlib/revision.h>
#include <normcheck.h>

// dlib owns its memory, so tensors are copied in and out.
static dlib::resizable_tensor copy_in(const nc_tensor &from, int64_t rows, int64_t cols) {
    dlib::resizable_tensor tensor(rows, cols);
    std::memcpy(tensor.host(), from.data, tensor.size() * sizeof(float));
    return tensor;
}

static void copy_out(const dlib::tensor &tensor, const nc_tensor &to) {
    std::memcpy(to.data, tensor.host(), tensor.size() * sizeof(float));
}

static nc_status forward(const nc_call *c) {
    dlib::resizable_tensor y, mean, rstd;
    dlib::cpu::layer_normalize(c->eps, y, mean, rstd, copy_in(c->x, c->rows, c->cols),
                               copy_in(c->gamma, 1, c->cols), copy_in(c->beta, 1, c->cols));
    copy_out(y, c->y);
    copy_out(mean, c->mean);
    copy_out(rstd, c->rstd);
    return NC_OK;
}

static nc_status backward(const nc_call *c) {
    dlib::resizable_tensor dx = copy_in(c->dx, c->rows, c->cols);
    dlib::resizable_tensor dgamma(1, c->cols), dbeta(1, c->cols), workspace[2];
    dlib::cpu::layer_normalize_gradient(c->eps, copy_in(c->dy, c->rows, c->cols),
                                        copy_in(c->mean, c->rows, 1), copy_in(c->rstd, c->rows, 1),
                                        copy_in(c->x, c->rows, c->cols),
                                        copy_in(c->gamma, 1, c->cols), dx, dgamma, dbeta
#if DLIB_MAJOR_VERSION >= 20
                                        ,
                                        workspace[0], workspace[1]
#endif
    );
    copy_out(dx, c->dx);
    copy_out(dgamma, c->dgamma);
    copy_out(dbeta, c->dbeta);
    return NC_OK;
}

NC_SUBJECTS(r) {
    nc_subject *s = r->add(r, "dlib");
    s->ops = NC_LAYER_NORM;
    s->dtypes = NC_F32;
    s->conventions = NC_ADDS_TO_DX;
    s->forward = forward;
    s->backward = backward;
}
