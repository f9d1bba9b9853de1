// Runs a fused kernel on the host, one group after another.
#ifndef KERNELS_FUSED_ON_HOST_HPP
#define KERNELS_FUSED_ON_HOST_HPP

#include "fused/groups.hpp"

namespace fused {

struct OneLane {
    static constexpr int size = 1;
    int lane = 0;
    template <typename Real>
    Real sum(Real value) const {
        return value;
    }
    template <typename Real>
    Real max(Real value) const {
        return value;
    }
    void wait() const {}
};

struct RunningTotals {
    Accumulator<double> *of[SUMMED_COUNT];
    void add(const Call &c, Summed which, int64_t i, double term) const {
        if (of[which])
            of[which][c.summed[which].offset(i)].add(term);
    }
};

struct OnHost {
    static constexpr nc_device DEVICE = NC_HOST;

    template <typename T>
    static T *take(const nc_call *call, int64_t count) {
        return static_cast<T *>(call->scratch(call, sizeof(T) * size_t(count + 1)));
    }

    // `one_group` takes a group's number, and returns its moments.
    template <typename Function>
    static nc_status forward_groups(const nc_call *call, const Call &c, Function one_group) {
        bool keeps_moments = c.updates_running || c.amax.data;
        auto *moments = take<Moments>(call, keeps_moments ? c.count : 0);
        if (!moments)
            return NC_UNSUPPORTED;
        for (int64_t g = 0; g < c.count; g++)
            moments[keeps_moments ? g : 0] = one_group(g);
        for (int64_t channel = 0; keeps_moments && channel < c.channels; channel++)
            finish_forward(c, channel, moments, OneLane());
        return NC_OK;
    }

    // `one_group` takes a group's number, and the totals that it adds to.
    template <typename Function>
    static nc_status backward_groups(const nc_call *call, const Call &c, Function one_group) {
        RunningTotals totals = {};
        for (int which = 0; which < SUMMED_COUNT; which++) {
            if (!c.entries[which])
                continue;
            totals.of[which] = take<Accumulator<double>>(call, c.entries[which]);
            if (!totals.of[which])
                return NC_UNSUPPORTED;
            for (int64_t entry = 0; entry < c.entries[which]; entry++)
                totals.of[which][entry] = {};
        }
        for (int64_t g = 0; g < c.count; g++)
            one_group(g, totals);
        for (int which = 0; which < SUMMED_COUNT; which++)
            for (int64_t entry = 0; entry < c.entries[which]; entry++)
                c.summed[which].set_at(entry, totals.of[which][entry].total);
        return NC_OK;
    }

    template <typename S>
    static nc_status forward(const nc_call *call, const Call &c) {
        auto *work = take<typename S::Real>(call, c.size);
        if (!work)
            return NC_UNSUPPORTED;
        return forward_groups(call, c,
                              [&](int64_t g) { return forward_group<S>(c, g, work, OneLane()); });
    }

    template <typename S>
    static nc_status backward(const nc_call *call, const Call &c) {
        auto *work = take<typename S::Real>(call, 2 * c.size);
        if (!work)
            return NC_UNSUPPORTED;
        return backward_groups(call, c, [&](int64_t g, const RunningTotals &totals) {
            backward_group<S>(c, g, work, OneLane(), totals);
        });
    }
};

} // namespace fused

#endif
