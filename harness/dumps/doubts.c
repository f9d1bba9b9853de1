#include "dumps/doubts.h"

#include "dumps/check.h"
#include "oracle/case_data.h"

static bool all_fit(const DumpFile *file, Dtype dtype) {
    const Values values = {file->array.data, file->array.dtype, file_elements(file)};
    for (int64_t i = 0; i < values.count; i++) {
        double value = values_at(&values, i);
        double room = 0;
        double kept = 0;
        DTYPES[dtype].store(&value, &room, 1);
        DTYPES[dtype].load(&room, &kept, 1);
        if (kept != value && !isnan(value))
            return false;
    }
    return true;
}

static bool could_be(const Dump *dump, Dtype dtype) {
    const NpyArray *x = &dump->of[X].array;
    if (x->raw)
        return dtype == F16;
    FOR_EACH_TENSOR (tensor, tensors_with_files(dump->of) & (TENSOR(X) | TENSOR(DX)))
        if (DTYPES[dtype].size >= DTYPES[x->dtype].size || !all_fit(&dump->of[tensor], dtype))
            return false;
    return true;
}

static bool passes_as(const Dump *unread, const char *path, DumpHints hints, Dtype dtype,
                      const Settings *settings) {
    Dump again = *unread;
    hints.has_dtype = true;
    hints.dtype = dtype;
    Error ignored;
    CaseResult result;
    ElementDetails *details = pool_zeros(&again.pool, DIRECTION_COUNT, sizeof *details);
    bool passes =
        details && dump_read(&again, path, &ignored) && dump_interpret(&again, &hints, &ignored) &&
        dump_judge(&again, settings, true, &result, details) && result_verdict(&result) == PASSED;
    pool_free(&again.pool);
    return passes;
}

static bool may_lack_a_parameter(const Dump *dump) {
    TensorSet absent = OPS[dump->c.op].parameters & ~tensors_with_files(dump->of);
    for (int64_t i = 0; absent && i < dump->unused_count; i++)
        if (dump->unused[i].elements == case_view(&dump->c).parameters)
            return true;
    return false;
}

/* A single number is more likely a loss or a step count. */
static bool looks_like_a_tensor(const Case *c, int64_t elements) {
    FOR_EACH_TENSOR (tensor, case_tensors(c, 0) | TENSOR(GAMMA))
        if (elements > 1 && elements == tensor_elements(c, tensor))
            return true;
    return elements < 0;
}

LongText dump_passed_over(const Dump *dump) {
    LongText names = {""};
    for (int64_t i = 0; i < dump->unused_count; i++)
        if (dump->unused[i].name && looks_like_a_tensor(&dump->c, dump->unused[i].elements))
            list_append(&names, dump->unused[i].name);
    return names;
}

bool dump_is_in_doubt(const Dump *dump, const Dump *unread, const DumpHints *hints,
                      const Settings *settings, Error *error) {
    static const Dtype NARROWER[] = {F32, F16, BF16}; /* the strictest first */
    if (!hints->ignores_unknown && may_lack_a_parameter(dump)) {
        error_set(error,
                  "the call does not pass without %s, which may hold gamma or beta; use those "
                  "names, or give --ignore-unknown",
                  dump_passed_over(dump).text);
        return true;
    }
    for (int i = 0; !hints->has_dtype && i < COUNT_OF(NARROWER); i++) {
        Dtype dtype = NARROWER[i];
        if (!could_be(dump, dtype) || !passes_as(unread, dump->path, *hints, dtype, settings))
            continue;
        error_set(error,
                  "the values could be %s or %s, and pass only as %s; give --dtype, with the one "
                  "that the kernel worked in",
                  DTYPES[dump->c.dtype].name, DTYPES[dtype].name, DTYPES[dtype].name);
        return true;
    }
    return false;
}
