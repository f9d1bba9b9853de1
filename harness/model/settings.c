#include "model/settings.h"

static void overlay(Tolerance *below, const Tolerance *above) {
    below->slack = above->slack > 0 ? above->slack : below->slack;
    below->rule = above->rule.set ? above->rule : below->rule;
    below->fd_rule = above->fd_rule.set ? above->fd_rule : below->fd_rule;
    below->fd_step = above->fd_step > 0 ? above->fd_step : below->fd_step;
}

Settings settings_for(const Settings *settings, const Case *c) {
    Settings own = *settings;
    for (int i = 0; i < own.override_count; i++) {
        const ToleranceOverride *a = &own.overrides[i];
        FOR_EACH_TENSOR (tensor, a->ops >> c->op & a->dtypes >> c->dtype & 1 ? a->tensors : 0)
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
        hash = hash_mix(hash_mix(hash_mix(hash, a->ops), a->dtypes), a->tensors);
        hash = tolerance_hash(hash, &a->tolerance);
    }
    return hash;
}
