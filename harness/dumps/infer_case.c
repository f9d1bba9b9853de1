#include "dumps/infer_case.h"

#include "dumps/infer_fusions.h"
#include "model/case_tensors.h"
#include "model/tidy_case.h"

/* Stores the values as `dtype`, if that loses nothing. */
static bool convert(NpyArray *array, int64_t count, Dtype dtype, Pool *pool) {
    if (DTYPES[array->dtype].size == 1) /* codes and masks are not of x's dtype */
        return true;
    if (array->raw && dtype == F16)
        array->dtype = F16;
    char *data = array->dtype == dtype ? NULL : pool_take(pool, count, DTYPES[dtype].size);
    for (size_t i = 0; data && i < (size_t)count; i++) {
        double value = 0;
        double kept = 0;
        DTYPES[array->dtype].load((char *)array->data + i * DTYPES[array->dtype].size, &value, 1);
        DTYPES[dtype].store(&value, data + i * DTYPES[dtype].size, 1);
        DTYPES[dtype].load(data + i * DTYPES[dtype].size, &kept, 1);
        if (kept != value && !isnan(value))
            return false;
    }
    if (data)
        *array = (NpyArray){array->shape, dtype, false, data};
    return array->dtype == dtype;
}

/* With no --axis, it is the last one that gives gamma, or the statistics, their size. */
static int find_axis(const Dump *d, const Shape *shape, bool by_groups) {
    if (by_groups) /* gamma then spans one axis more */
        return shape->rank - 1;
    FOR_EACH_TENSOR (tensor, (PARAMETER_TENSORS | SAVED_STATISTICS) & tensors_with_files(d->of))
        for (int axis = shape->rank - 1; axis >= 0; axis--)
            if (file_elements(&d->of[tensor]) == (TENSOR(tensor) & SAVED_STATISTICS
                                                      ? shape_product(shape, 0, axis)
                                                      : shape_product(shape, axis, shape->rank)))
                return axis;
    return shape->rank - 1;
}

/* Those that the files call for. Tidying drops any that the op lacks. */
static OptionSet find_options(const Dump *d) {
    TensorSet has = tensors_with_files(d->of);
    TensorSet in_f32 = 0;
    FOR_EACH_TENSOR (tensor, has) {
        if (d->of[tensor].array.dtype == F32)
            in_f32 |= TENSOR(tensor);
        if (TENSOR(tensor) & PARAMETER_GRADIENTS) /* dgamma does not depend on gamma's values */
            has |= TENSOR(TENSORS[tensor].gradient_of);
    }
    OptionSet options = 0;
    FOR_EACH_OPTION (option, ALL_OPTIONS & ~FUSIONS) {
        const OptionInfo *info = &OPTIONS[option];
        /* An output's file alone gives the call no input. */
        TensorSet telling = info->adds & ~FORWARD_OUTPUTS;
        if ((telling & has) || (info->in_f32 & in_f32) || (info->removes & GAMMA_AND_BETA & ~has))
            options |= OPTION(option);
    }
    if ((has & RUNNING_STATISTICS) && !(tensors_with_files(d->before) & RUNNING_STATISTICS))
        options |= OPTION(OPT_INFERENCE);
    return options;
}

static bool find_case(Dump *d, const DumpHints *h, Error *error) {
    TensorSet has = tensors_with_files(d->of);
    DumpFile *x = &d->of[X];
    Case *c = &d->c;
    if (DTYPES[x->array.dtype].size == 1)
        return FAIL(error, "%s: its dtype is none of f64, f32, f16 and bf16; convert it", x->path);
    TensorSet converted =
        h->has_dtype ? has & (X_SHAPED_TENSORS | PARAMETER_TENSORS | BROADCAST_TENSORS) : 0;
    FOR_EACH_TENSOR (tensor, converted)
        if (!convert(&d->of[tensor].array, file_elements(&d->of[tensor]), h->dtype, &d->pool) &&
            tensor == X)
            return FAIL(error, "%s holds values that are not %s; leave out --dtype", x->path,
                        DTYPES[h->dtype].name);
    *c = case_plain(h->op, x->array.dtype, &x->array.shape);
    if (h->has_axis)
        c->axis = h->axis < 0 ? h->axis + c->shape.rank : h->axis;
    else
        c->axis = find_axis(d, &c->shape, h->fusion && has_row_groups(h->fusion));
    c->groups = h->groups;
    if (!c->groups && (has & SAVED_STATISTICS))
        c->groups =
            file_elements(&d->of[first_tensor(has & SAVED_STATISTICS)]) / MAX(c->shape.dims[0], 1);
    if (c->op == GROUP_NORM && !c->groups)
        return FAIL(error, "the files do not tell the number of groups; give --groups");
    c->eps = h->eps;
    if (d->eps.path && (file_elements(&d->eps) != 1 || DTYPES[d->eps.array.dtype].size == 1))
        return FAIL(error, "%s is not one float; give --eps", d->eps.path);
    if (d->eps.path)
        DTYPES[d->eps.array.dtype].load(d->eps.array.data, &c->eps, 1);
    c->momentum = h->momentum;
    c->fill = FILL_GIVEN;
    c->options = find_options(d);
    case_tidy(c);
    if (h->fusion && c->axis >= 0 && c->axis < c->shape.rank) {
        if (!add_fusions(d, h->fusion, error))
            return false;
        c->options |= find_options(d); /* some have a meaning only now */
        case_tidy(c);
    }
    return case_validate(c, error) || FAIL(error, "%s: %s", x->path, error->text);
}

static Shape squeezed(const Shape *shape) {
    Shape long_axes = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1)
            long_axes.dims[long_axes.rank++] = shape->dims[axis];
    return long_axes;
}

/* Whether each axis of `merged` is some neighbouring axes of `split`, as (B*S, H) is of (B, S, H).
 */
static bool merges_axes_of(const Shape *merged, const Shape *split) {
    int axis = 0;
    for (int i = 0; i < merged->rank; i++) {
        int64_t size = 1;
        while (size < merged->dims[i] && axis < split->rank)
            size *= split->dims[axis++];
        if (size != merged->dims[i])
            return false;
    }
    return axis == split->rank;
}

static bool fits(const Dump *d, TensorId tensor, const DumpFile *file, Error *error) {
    Shape due = tensor_shape(&d->c, tensor);
    Shape got = squeezed(&file->array.shape);
    bool flat = got.rank <= 1 && !(TENSOR(tensor) & X_SHAPED_TENSORS) &&
                file_elements(file) == tensor_elements(&d->c, tensor);
    if (!(case_tensors(&d->c, 0) & TENSOR(tensor)))
        return FAIL(error, "%s has no part in this call of %s; check --op, or take it away",
                    file->path, OPS[d->c.op].name);
    Shape wanted = squeezed(&due);
    /* In an op on channels, merged axes could be in either layout. */
    bool is_reshaped = OPS[d->c.op].by_rows && got.rank > 1 &&
                       (merges_axes_of(&got, &wanted) || merges_axes_of(&wanted, &got));
    return flat || is_reshaped || strcmp(shape_text(&got).text, shape_text(&wanted).text) == 0 ||
           FAIL(error,
                "%s has shape (%s), but %s of %s needs (%s); check the file, --axis and --groups",
                file->path, shape_text(&file->array.shape).text, OPS[d->c.op].name,
                shape_text(&d->c.shape).text, shape_text(&due).text);
}

static bool is_whole(const Dump *d, Error *error) {
    static const struct {
        TensorSet any;
        TensorId needs;
    } NEEDS[] = {
        {GRADIENTS, DY}, {RUNNING_STATISTICS, RUNNING_MEAN}, {RUNNING_STATISTICS, RUNNING_VAR}};
    TensorSet has = tensors_with_files(d->of);
    TensorSet held = tensors_with_files(d->before);
    for (int i = 0; i < COUNT_OF(NEEDS); i++)
        if ((has & NEEDS[i].any) && !(has & TENSOR(NEEDS[i].needs)))
            return FAIL(error, "%s cannot be used without %s.npy; add it",
                        d->of[first_tensor(has & NEEDS[i].any)].path, TENSOR_NAMES[NEEDS[i].needs]);
    if ((held & RUNNING_STATISTICS) && (held & has & RUNNING_STATISTICS) != RUNNING_STATISTICS)
        return FAIL(error, "%s needs both running statistics, before and after; add the others",
                    d->before[first_tensor(held)].path);
    if ((has & TENSOR(DGAMMA)) && (has & (TENSOR(Y) | TENSOR(DX))) && !(has & TENSOR(GAMMA)))
        return FAIL(error, "%s is there, so gamma.npy is due too; add it", d->of[DGAMMA].path);
    return d->subject.has[FORWARD] || d->subject.has[BACKWARD] ||
           FAIL(error, "%s has no output to judge; add y.npy or dx.npy", d->subject.name);
}

/* The files show these conventions for themselves, or they concern more than one call. */
static const uint64_t TOLD_BY_FILES = NC_ADDS_TO_DX | NC_ADDS_TO_DPARAMS | NC_F32_PARAMS |
                                      NC_NO_AFFINE | NC_NO_SAVED_STATS | NC_DETERMINISTIC |
                                      NC_COMPILES_PER_SHAPE | NC_NO_BETA;

bool dump_interpret(Dump *d, const DumpHints *hints, Error *error) {
    if (!find_case(d, hints, error) || !settle_one_byte_tensors(d, error))
        return false;
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        if ((d->of[tensor].path && !fits(d, tensor, &d->of[tensor], error)) ||
            (d->before[tensor].path && !fits(d, tensor, &d->before[tensor], error)))
            return false;
    Subject *s = &d->subject;
    TensorSet has = tensors_with_files(d->of);
    TensorSet absent = 0;
    s->ops = 1U << d->c.op;
    s->dtypes = 1U << d->c.dtype;
    s->conventions = hints->conventions & ~TOLD_BY_FILES;
    for (Direction direction = 0; direction < DIRECTION_COUNT; direction++) {
        TensorSet writes = case_access(&d->c, 0, direction).writes;
        s->has[direction] = has & writes;
        absent |= writes & ~has;
    }
    SET_TEXT(s->caveat, "memory, repeats and any other call, as only files were compared");
    if (absent)
        APPEND(s->caveat, "; no file for %s", tensors_text(absent, ", ").text);
    if (*d->ignored.text)
        APPEND(s->caveat, "; unknown names: %s", d->ignored.text);
    return is_whole(d, error) && has_files_of_fusions(d, error);
}
