/* From files to a case. */
#include <dirent.h>
#include <errno.h>
#include <stdlib.h>

#include "dumps/dump.h"
#include "model/case_tensors.h"

/* Beside its own name. Case, hyphens and underscores do not matter. */
static const char *const ALIASES[TENSOR_COUNT] = {
    [X] = "input in inp src",
    [RESIDUAL] = "skip res",
    [GAMMA] = "weight scale w",
    [BETA] = "bias b shift",
    [Y] = "output out dst",
    [SUM] = "residual_out",
    [MEAN] = "mu saved_mean save_mean",
    [RSTD] = "inv_std inv_std_dev inv_rms rsigma inv_variance save_invstd",
    [RUNNING_MEAN] = "moving_mean input_mean",
    [RUNNING_VAR] = "running_variance moving_variance input_var"};

static TensorId tensor_called(const char *name, TensorSet among) {
    FOR_EACH_TENSOR (tensor, among) {
        Text names;
        SET_TEXT(names.text, "%s %s", TENSOR_NAMES[tensor],
                 ALIASES[tensor] ? ALIASES[tensor] : TENSOR_NAMES[tensor]);
        for (char *rest = names.text; rest;)
            if (same_name(name, strsep(&rest, " ")))
                return tensor;
    }
    return NO_TENSOR;
}

/* A gradient is its tensor's name as dNAME, grad_NAME or NAME_grad. */
static TensorId tensor_of_file(const char *name) {
    static const TensorId GRADIENT_OF[TENSOR_COUNT + 1] = {
        [X] = DX, [GAMMA] = DGAMMA, [BETA] = DBETA, [Y] = DY, [SUM] = DSUM};
    TensorId tensor = tensor_called(name, ALL_TENSORS);
    int length = (int)strlen(name);
    Text bare = {""};
    if (strncasecmp(name, "grad", 4) == 0 || strncasecmp(name, "d", 1) == 0)
        SET_TEXT(bare.text, "%s", name + ((*name | ' ') == 'g' ? 4 : 1));
    else if (length > 4 && strcasecmp(name + length - 4, "grad") == 0)
        SET_TEXT(bare.text, "%.*s", length - 4, name);
    TensorId gradient = GRADIENT_OF[tensor_called(bare.text, ALL_TENSORS)];
    return tensor == NO_TENSOR && gradient ? gradient : tensor;
}

static bool read_file(Dump *d, const char *folder, const char *name, Error *error) {
    const char *ending = strrchr(name, '.');
    if (!ending || *name == '.' || strcasecmp(ending, ".npy") != 0 || strstr(name, ".want.") ||
        strstr(name, ".budget."))
        return true;
    Text stem;
    const char *before = strstr(name, ".before.");
    SET_TEXT(stem.text, "%.*s", (int)((before ? before : ending) - name), name);
    TensorId tensor = tensor_of_file(stem.text);
    if (tensor == NO_TENSOR || (before && !(TENSOR(tensor) & (RUNNING_STATISTICS | GRADIENTS)))) {
        APPEND(d->ignored.text, "%s%s", *d->ignored.text ? ", " : "", name);
        return true;
    }
    char path[PATH_MAX];
    SET_TEXT(path, "%s/%s", folder, name);
    DumpFile *file = before ? &d->before[tensor] : &d->of[tensor];
    if (file->path)
        return FAIL(error, "%s and %s are both %s; keep one", file->path, path,
                    TENSOR_NAMES[tensor]);
    file->path = pool_text(&d->pool, path);
    Pool pool = {0};
    Bytes bytes;
    bool read = file_read(path, SIZE_MAX / 4, &pool, &bytes, error) &&
                (npy_parse(bytes, &d->pool, &file->array, error) ||
                 FAIL(error, "%s: %s", path, error->text));
    pool_free(&pool);
    return read;
}

bool dump_read(Dump *d, const char *folder, Error *error) {
    struct dirent **entries = NULL;
    int count = scandir(folder, &entries, NULL, alphasort);
    bool read = count >= 0 || FAIL(error, "cannot read %s: %s; give a folder of .npy files", folder,
                                   strerror(errno));
    for (int i = 0; i < count; i++) {
        read = read && read_file(d, folder, entries[i]->d_name, error);
        free(entries[i]);
    }
    free(entries);
    SET_TEXT(d->subject.name, "%s", folder);
    return read && (d->of[X].path ||
                    FAIL(error, "%s has no x.npy; save the input under that name", folder));
}

static TensorSet tensors_in(const DumpFile *files) {
    TensorSet tensors = 0;
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        tensors |= files[tensor].path ? TENSOR(tensor) : 0;
    return tensors;
}

static int64_t count_of(const DumpFile *file) {
    return shape_product(&file->array.shape, 0, file->array.shape.rank);
}

/* Stores the values as `dtype`, if that loses nothing. */
static bool convert(NpyArray *array, int64_t count, Dtype dtype, Pool *pool) {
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
static int find_axis(const Dump *d, const Shape *shape) {
    FOR_EACH_TENSOR (tensor, (PARAMETER_TENSORS | SAVED_STATISTICS) & tensors_in(d->of))
        for (int axis = shape->rank - 1; axis >= 0; axis--)
            if (count_of(&d->of[tensor]) == (TENSOR(tensor) & SAVED_STATISTICS
                                                 ? shape_product(shape, 0, axis)
                                                 : shape_product(shape, axis, shape->rank)))
                return axis;
    return shape->rank - 1;
}

static bool find_case(Dump *d, const DumpHints *h, Error *error) {
    TensorSet has = tensors_in(d->of);
    DumpFile *x = &d->of[X];
    Case *c = &d->c;
    FOR_EACH_TENSOR (tensor,
                     h->dtype == DTYPE_COUNT ? 0 : has & (X_SHAPED_TENSORS | PARAMETER_TENSORS))
        if (!convert(&d->of[tensor].array, count_of(&d->of[tensor]), h->dtype, &d->pool) &&
            tensor == X)
            return FAIL(error, "%s holds values that are not %s; leave out --dtype", x->path,
                        DTYPES[h->dtype].name);
    *c = case_plain(h->op, x->array.dtype, &x->array.shape);
    c->axis = !h->has_axis  ? find_axis(d, &c->shape)
              : h->axis < 0 ? h->axis + c->shape.rank
                            : h->axis;
    c->groups = h->groups                ? h->groups
                : has & SAVED_STATISTICS ? count_of(&d->of[first_tensor(has & SAVED_STATISTICS)]) /
                                               MAX(c->shape.dims[0], 1)
                                         : 0;
    if (c->op == GROUP_NORM && !c->groups)
        return FAIL(error, "the files do not tell the number of groups; give --groups");
    c->eps = h->eps;
    c->momentum = h->momentum;
    c->fill = FILL_GIVEN;
    c->options = (has & (TENSOR(GAMMA) | TENSOR(DGAMMA)) ? 0 : OPT_NO_GAMMA) |
                 (has & (TENSOR(BETA) | TENSOR(DBETA)) ? OPT_RMS_BETA : OPT_NO_BETA) |
                 (has & TENSOR(RESIDUAL) ? OPT_RESIDUAL : 0) | (has & TENSOR(DSUM) ? OPT_DSUM : 0);
    if (has & RUNNING_STATISTICS)
        c->options |=
            OPT_RUNNING | (tensors_in(d->before) & RUNNING_STATISTICS ? 0 : OPT_INFERENCE);
    case_tidy(c);
    return case_validate(c, error) || FAIL(error, "%s: %s", x->path, error->text);
}

static Shape squeezed(const Shape *shape) {
    Shape long_axes = {0};
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->dims[axis] != 1)
            long_axes.dims[long_axes.rank++] = shape->dims[axis];
    return long_axes;
}

static bool fits(const Dump *d, TensorId tensor, const DumpFile *file, Error *error) {
    Shape due = tensor_shape(&d->c, tensor);
    Shape got = squeezed(&file->array.shape);
    bool flat = got.rank <= 1 && !(TENSOR(tensor) & X_SHAPED_TENSORS) &&
                count_of(file) == tensor_elements(&d->c, tensor);
    if (!(case_tensors(&d->c, 0) & TENSOR(tensor)))
        return FAIL(error, "%s has no part in this call of %s; check --op, or take it away",
                    file->path, OPS[d->c.op].name);
    return flat || strcmp(shape_text(&got).text, shape_text((Shape[]){squeezed(&due)}).text) == 0 ||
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
    TensorSet has = tensors_in(d->of);
    TensorSet held = tensors_in(d->before);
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

bool dump_interpret(Dump *d, const DumpHints *hints, Error *error) {
    if (!find_case(d, hints, error))
        return false;
    FOR_EACH_TENSOR (tensor, ALL_TENSORS)
        if ((d->of[tensor].path && !fits(d, tensor, &d->of[tensor], error)) ||
            (d->before[tensor].path && !fits(d, tensor, &d->before[tensor], error)))
            return false;
    Subject *s = &d->subject;
    TensorSet has = tensors_in(d->of);
    TensorSet absent = 0;
    s->ops = 1U << d->c.op;
    s->dtypes = 1U << d->c.dtype;
    s->conventions = hints->conventions &
                     (NC_ZERO_CENTERED_GAMMA | NC_NARROW_INTERMEDIATES | NC_ONE_PASS_VARIANCE);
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
    return is_whole(d, error);
}
