#include "model/settings.h"

#include "base/hash.h"

static void overlay(Tolerance *below, const Tolerance *above) {
    if (above->slack > 0)
        below->slack = above->slack;
    if (above->rule.set)
        below->rule = above->rule;
    if (above->fd_rule.set)
        below->fd_rule = above->fd_rule;
    if (above->fd_step > 0)
        below->fd_step = above->fd_step;
}

Settings settings_for(const Settings *settings, const Case *c) {
    Settings own = *settings;
    for (int i = 0; i < own.override_count; i++) {
        const ToleranceOverride *a = &own.overrides[i];
        if (!has_bit(a->ops, c->op) || !has_bit(a->dtypes, c->dtype))
            continue;
        FOR_EACH_TENSOR (tensor, a->tensors)
            overlay(&own.of[tensor], &a->tolerance);
    }
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        overlay(&own.of[tensor], &own.flags);
    own.overrides = NULL;
    own.override_count = 0;
    return own;
}

static uint64_t tolerance_hash(uint64_t hash, const Tolerance *t) {
    const double parts[] = {t->slack,       t->rule.set,     t->rule.atol,    t->rule.rtol,
                            t->fd_rule.set, t->fd_rule.atol, t->fd_rule.rtol, t->fd_step};
    return hash_bytes(hash, parts, sizeof parts);
}

uint64_t settings_hash(const Settings *s) {
    uint64_t hash = tolerance_hash(hash_mix(s->fd_full, (uint64_t)s->repeat * 2), &s->flags);
    for (int i = 0; i < s->override_count; i++) {
        const ToleranceOverride *a = &s->overrides[i];
        /* Reports store the hash, so it must not change when a tensor is added. */
        TensorSet tensors = a->tensors == ALL_TENSORS ? FIRST_EDITION_TENSORS : a->tensors;
        hash = hash_mix(hash_mix(hash_mix(hash, a->ops), a->dtypes), tensors);
        hash = tolerance_hash(hash, &a->tolerance);
    }
    return s->second_order ? hash_mix(hash, 2) : hash;
}
