// A fused f32 kernel with some steps replaced, as a subject on the host or on a GPU.
#ifndef KERNELS_FUSED_VARIATION_HPP
#define KERNELS_FUSED_VARIATION_HPP

#include <stdio.h>

#include "fused/steps.hpp"

namespace fused {

using Right = Steps<float>;

// Changes a call before the kernel gets it.
using Misreading = void (*)(Call &c, bool is_backward);

inline void as_it_is(Call &, bool) {}

// Adds subjects whose names start with `prefix`. `Where` is OnHost or OnGpu.
template <typename Where>
struct Variations {
    nc_registry *registry;
    const char *prefix;

    template <typename S, Misreading READ, bool IS_BACKWARD>
    static nc_status enter(const nc_call *call) {
        Call c = call_of(call);
        c.conventions = static_cast<const nc_subject *>(call->user)->conventions;
        READ(c, IS_BACKWARD);
        if (IS_BACKWARD)
            return Where::template backward<S>(call, c);
        return Where::template forward<S>(call, c);
    }

    // In f32, f16 and bf16. One that has a y_dtype of codes in every call has no backward.
    template <typename S, Misreading READ = as_it_is>
    nc_subject *add(const char *name, uint32_t ops, uint64_t always, uint32_t y_dtype = 0) const {
        char whole_name[64];
        snprintf(whole_name, sizeof whole_name, "%s%s", prefix, name);
        nc_subject *s = registry->add(registry, whole_name);
        s->device = Where::DEVICE;
        s->ops = ops;
        s->dtypes = NC_F32 | NC_F16 | NC_BF16;
        s->always = always;
        s->y_dtype = y_dtype;
        s->forward = enter<S, READ, false>;
        s->backward = y_dtype ? nullptr : enter<S, READ, true>;
        s->user = s;
        return s;
    }
};

} // namespace fused

#endif
