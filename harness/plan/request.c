#include "plan/request.h"

#include <string.h>

#include "model/case_id.h"

static bool read_item(Request *r, const char *key, const char *item, Error *error) {
    Op op = 0;
    Dtype dtype = 0;
    Fill fill = 0;
    if (same_name(key, "op"))
        return op_parse(item, &op, error) && (r->ops |= 1U << op);
    if (same_name(key, "dtype"))
        return dtype_parse(item, X_DTYPE_COUNT, &dtype, error) && (r->dtypes |= 1U << dtype);
    if (same_name(key, "fill"))
        return fill_parse(item, &fill, error) && (r->fills |= 1U << fill);
    if (r->eps_count == MOST_EPS_LEVELS)
        return FAIL(error, "it takes at most %d values; drop some", MOST_EPS_LEVELS);
    Case c = case_plain(LAYER_NORM, F32, &(Shape){1, {1}});
    if (!parse_amount(item, true, &c.eps, error))
        return false;
    r->eps[r->eps_count++] = c.eps;
    return case_validate(&c, error);
}

static bool read_list(Request *r, const char *key, const char *value, Error *error) {
    for (const char *at = value;; at += strcspn(at, ",") + 1) {
        Text item;
        at += strspn(at, " ");
        size_t length = strcspn(at, ",");
        while (length && at[length - 1] == ' ')
            length--;
        SET_TEXT(item.text, "%.*s", (int)length, at);
        if (!read_item(r, key, item.text, error))
            return false;
        if (!strchr(at, ','))
            return true;
    }
}

bool request_read(Request *r, const char *key, const char *value, Pool *pool, Error *error) {
    if (same_name(key, "shape")) {
        r->sweeps = pool_grow(pool, r->sweeps, r->sweep_count, &r->sweep_capacity, sizeof(Sweep));
        return (r->sweeps || FAIL(error, "out of memory")) &&
               sweep_parse(value, &r->sweeps[r->sweep_count++], pool, error);
    }
    if (same_name(key, "case")) {
        r->cases = pool_grow(pool, r->cases, r->case_count, &r->case_capacity, sizeof(Case));
        return (r->cases || FAIL(error, "out of memory")) &&
               case_parse(value, &r->cases[r->case_count++], error);
    }
    if (same_name(key, "axis")) {
        int64_t axis = 0;
        r->has_axis = parse_whole(value, -NC_MAX_RANK, NC_MAX_RANK - 1, &axis, error);
        r->axis = (int)axis;
        return r->has_axis;
    }
    if (same_name(key, "groups"))
        return parse_whole(value, 1, 1 << 24, &r->groups, error);
    if (same_name(key, "count") || same_name(key, "cases"))
        return parse_whole(value, 1, MOST_CASES, &r->count, error);
    return read_list(r, key, value, error);
}

bool tolerance_read(Tolerance *t, const char *key, const char *value, Error *error) {
    if (!strstr(key, "tol"))
        return parse_amount(value, false, same_name(key, "slack") ? &t->slack : &t->fd_step, error);
    Rule *rule = strstr(key, "fd") ? &t->fd_rule : &t->rule;
    rule->set = true;
    return parse_amount(value, true, strstr(key, "atol") ? &rule->atol : &rule->rtol, error);
}
