#include "dumps/infer_fusions.h"

#include "model/case_id.h"
#include "model/case_tensors.h"
#include "model/fusion_choices.h"

bool has_row_groups(const char *parts) {
    Case c = case_plain(LAYER_NORM, F32, &(Shape){3, {1, 1, 1}});
    Error unused;
    return case_add_options(&c, parts, &unused) && case_has(&c, OPT_ROW_GROUPS);
}

static bool has_shape(const Case *c, TensorId operand, const DumpFile *file, bool exactly) {
    Shape due = tensor_shape(c, operand);
    return exactly ? strcmp(shape_text(&due).text, shape_text(&file->array.shape).text) == 0
                   : tensor_elements(c, operand) == file_elements(file);
}

/* Where several fit, the usual one is taken. A file of x's rank leaves no doubt. */
static void find_broadcast(Case *c, TensorId operand, const DumpFile *file) {
    bool exactly = file->array.shape.rank == c->shape.rank;
    for (Broadcast next = 0; !has_shape(c, operand, file, exactly); next++) {
        c->broadcast[operand] = next < BROADCAST_COUNT ? next + 1 : 0;
        if (next == BROADCAST_COUNT)
            return;
    }
}

static void find_block(Case *c, const DumpFile *scales) {
    int64_t count = file_elements(scales);
    if (count && case_elements(c) % count == 0)
        c->scale_block = case_elements(c) / count;
}

bool add_fusions(Dump *d, const char *parts, Error *error) {
    Case *c = &d->c;
    const DumpFile *y = &d->of[Y];
    if (!case_add_options(c, parts, error))
        return FAIL(error, "--fusion: %s", error->text);
    if (case_has(c, OPT_MODULATE) && !d->of[MOD_SHIFT].path)
        c->options |= OPTION(OPT_NO_MOD_SHIFT);
    FOR_EACH_TENSOR (operand, CHOSEN_BROADCASTS & tensors_with_files(d->of))
        if (!c->broadcast[operand])
            find_broadcast(c, operand, &d->of[operand]);
    if (case_has(c, OPT_QUANT_BLOCKS) && d->of[Y_SCALE].path && !c->scale_block)
        find_block(c, &d->of[Y_SCALE]);
    if (case_has_any(c, QUANTIZERS) && y->path && y->array.dtype == INT8 && !y->array.raw &&
        !strstr(parts, "dtypes="))
        c->own_dtype[Y] = INT8 + 1;
    return true;
}

static void take_as_bytes(const Case *c, TensorId tensor, Dtype dtype, DumpFile *file) {
    if (DTYPES[dtype].is_packed && 2 * file_elements(file) == tensor_elements(c, tensor)) {
        file->array.shape = tensor_shape(c, tensor);
        file->array.dtype = dtype;
    } else if (!DTYPES[dtype].is_packed) {
        file->array.dtype = dtype;
    }
}

static bool take_as_values(Dtype dtype, DumpFile *file, Pool *pool, Error *error) {
    NpyArray *array = &file->array;
    void *data = pool_zeros(pool, 1, dtype_bytes(dtype, file_elements(file)));
    if (!data)
        return FAIL(error, "out of memory");
    for (int64_t i = 0; i < file_elements(file); i++) {
        double value = 0;
        double kept = 0;
        dtype_load(array->dtype, array->data, i, &value, 1);
        dtype_store(dtype, &value, data, i, 1);
        dtype_load(dtype, data, i, &kept, 1);
        if (kept != value && !(isnan(value) && isnan(kept)))
            return FAIL(error, "%s holds %g, which is not %s; check --fusion", file->path, value,
                        DTYPES[dtype].name);
    }
    *array = (NpyArray){array->shape, dtype, false, data};
    return true;
}

bool settle_one_byte_tensors(Dump *d, Error *error) {
    FOR_EACH_TENSOR (tensor, tensors_with_files(d->of) | tensors_with_files(d->before)) {
        DumpFile *file = &d->of[tensor];
        Dtype due = tensor_dtype(&d->c, 0, tensor);
        if (DTYPES[due].size > 1 || !file->path) {
            for (int i = 0; i < 2; i++, file = &d->before[tensor])
                if (file->path && DTYPES[file->array.dtype].size == 1)
                    return FAIL(error,
                                "%s: its dtype is none of f64, f32, f16 and bf16; convert it, or "
                                "name its quantizer in --fusion",
                                file->path);
            continue;
        }
        if (DTYPES[file->array.dtype].size == 1)
            take_as_bytes(&d->c, tensor, due, file);
        if (file->array.dtype != due && !take_as_values(due, file, &d->pool, error))
            return false;
    }
    return true;
}

bool has_files_of_fusions(const Dump *d, Error *error) {
    TensorSet has = tensors_with_files(d->of);
    TensorSet needed =
        case_access(&d->c, 0, FORWARD).reads & ~(UPDATED_TENSORS | TENSOR(GLOBAL_SCALE));
    needed |= MASKS | (has & TENSOR(Y) ? TENSOR(Y_SCALE) : 0) | (has & GRADIENTS ? TENSOR(DY1) : 0);
    needed &= FUSED_TENSORS;
    needed |= case_has(&d->c, OPT_GROUP_RESIDUAL) ? TENSOR(RESIDUAL) : 0;
    FOR_EACH_TENSOR (tensor, needed & case_tensors(&d->c, 0) & ~has)
        return FAIL(error, "%s has no %s.npy, which --fusion calls for; add it", d->subject.name,
                    TENSOR_NAMES[tensor]);
    return !case_has(&d->c, OPT_AMAX) || d->before[AMAX].path ||
           FAIL(error, "%s has no amax.before.npy; save what amax held before the call",
                d->subject.name);
}
