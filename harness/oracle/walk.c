#include "oracle/walk.h"

/* Some of a case's groups, and the pipeline that walks them. */
typedef struct {
    const Computation *computation;
    Direction direction;
    int64_t first, end;
    bool with_sums;
    Visitor *visit;
    void *context;
    Pipeline pipeline;
    Pool pool;
    WalkEnd ending;
} Part;

TensorSet outputs_with_values(const CaseData *data, Direction direction) {
    if (direction == BACKWARD)
        return data->tensors & GRADIENTS;
    if (!data->view.elements)
        return 0; /* the statistics of an empty batch have no value */
    return data->tensors & case_access(&data->c, data->conventions, FORWARD).writes;
}

/* `statistics` takes the outputs that have an entry for each group. */
static bool walk_group(Part *part, int64_t index, const Bounded statistics[TENSOR_COUNT]) {
    Pipeline *pipeline = &part->pipeline;
    bool has_fault = part->computation->fault; /* which may look at all of a group, and at its y */
    pipeline_load(pipeline, index, &part->computation->inputs.of[X]);
    if (part->direction == FORWARD && !pipeline_forward(pipeline, !has_fault))
        return false;
    if (part->direction == BACKWARD && !pipeline_backward(pipeline, has_fault))
        return false;
    for (Stage *stage = pipeline->stages; stage < pipeline->stages + pipeline->count; stage++) {
        const StageKind *kind = stage->info->kind;
        FOR_EACH_TENSOR (tensor, kind->outputs & pipeline->shown & SAVED_STATISTICS)
            bounded_set(statistics[tensor], index - part->first,
                        kind->output(stage, tensor, index));
        if (stage->sum_count)
            kind->accumulate(stage, part->direction);
    }
    return true;
}

static void open_sums(Part *part, Stage *stage) {
    if (stage->info->kind->open_sums)
        stage->info->kind->open_sums(stage, part->direction, &part->pool);
    TensorId gradient = stage_operand_gradient(stage);
    if (part->pipeline.shown & BROADCAST_TENSORS & TENSOR(gradient))
        stage->operand_sums = broadcast_sums_open(part->computation->data, gradient, &part->pool);
}

static WalkEnd walk_groups(Part *part) {
    const CaseData *data = part->computation->data;
    Pipeline *pipeline = &part->pipeline;
    if (!pipeline_open(pipeline, part->computation, &part->pool))
        return WALK_NO_MEMORY;
    pipeline->shown = outputs_with_values(data, part->direction);
    pipeline->visit = part->visit;
    pipeline->context = part->context;
    for (Stage *stage = pipeline->stages; stage < pipeline->stages + pipeline->count; stage++)
        if (part->with_sums)
            open_sums(part, stage);
    Bounded statistics[TENSOR_COUNT] = {0};
    Slice groups = slice_run(part->first, data->view.elements ? part->end - part->first : 0);
    FOR_EACH_TENSOR (tensor, pipeline->shown & SAVED_STATISTICS)
        statistics[tensor] = bounded_take(&part->pool, groups.length);
    if (part->pool.exhausted)
        return WALK_NO_MEMORY;
    for (int64_t i = 0; i < groups.length; i++)
        if (!walk_group(part, groups.first + i, statistics))
            return WALK_STOPPED;
    FOR_EACH_TENSOR (tensor, pipeline->shown & SAVED_STATISTICS)
        if (!pipeline_show(pipeline, tensor, groups, statistics[tensor]))
            return WALK_STOPPED;
    return WALK_DONE;
}

static void walk_part(void *parts, int number) {
    Part *part = (Part *)parts + number;
    part->ending = walk_groups(part);
}

/* Adds what a gradient held before a +=. */
static Estimate with_earlier_value(const Computation *computation, TensorId tensor, int64_t entry,
                                   Estimate sum) {
    const Values *before = &computation->inputs.of[tensor];
    if (!before->data || !(TENSOR(tensor) & GRADIENTS))
        return sum;
    double addend = values_at(before, entry);
    return (Estimate){sum.value + addend,
                      error_after_adding(sum.value, sum.error, addend,
                                         parameter_chain(computation->data),
                                         computation->precision.u, &DTYPES[before->dtype])};
}

static void merge_sums(Stage *stage, const Stage *later) {
    for (int i = 0; i < stage->sum_count; i++)
        parameter_sums_merge(&stage->sums[i], &later->sums[i],
                             stage->computation->data->view.parameters);
    broadcast_sums_merge(&stage->operand_sums, &later->operand_sums);
    if (stage->info->kind->merge)
        stage->info->kind->merge(stage, later);
}

static void read_sums(const Stage *stage, TensorId tensor, int64_t entries, Bounded to) {
    const Computation *computation = stage->computation;
    if (TENSOR(tensor) & BROADCAST_TENSORS) {
        Chain chain = broadcast_chain(computation->data, tensor);
        for (int64_t entry = 0; entry < entries; entry++)
            bounded_set(to, entry,
                        broadcast_sum(&stage->operand_sums, chain, &computation->precision, entry));
        return;
    }
    for (int64_t entry = 0; entry < entries; entry++)
        bounded_set(to, entry,
                    with_earlier_value(computation, tensor, entry,
                                       stage->info->kind->output(stage, tensor, entry)));
}

/* Merges one stage's sums into those of the first part, in order, and shows what they come to. */
static WalkEnd show_sums(Part *parts, int count, int stage_number) {
    const Pipeline *pipeline = &parts->pipeline;
    Stage *stage = &parts->pipeline.stages[stage_number];
    for (int part = 1; part < count; part++)
        merge_sums(stage, &parts[part].pipeline.stages[stage_number]);
    TensorSet summed = (stage->info->kind->outputs & ~SAVED_STATISTICS) |
                       (TENSOR(stage_operand_gradient(stage)) & BROADCAST_TENSORS);
    FOR_EACH_TENSOR (tensor, summed & pipeline->shown) {
        int64_t entries = tensor_elements(&parts->computation->data->block, tensor);
        Bounded whole = bounded_take(&parts->pool, entries);
        if (!whole.value)
            return WALK_NO_MEMORY;
        read_sums(stage, tensor, entries, whole);
        if (!pipeline_show(pipeline, tensor, slice_run(0, entries), whole))
            return WALK_STOPPED;
    }
    return WALK_DONE;
}

static WalkEnd walk_parts(Part *parts, int count) {
    parallel_for(parts->computation->data->settings.threads, count, walk_part, parts);
    WalkEnd ending = WALK_DONE;
    for (int part = 0; part < count; part++)
        ending = MAX(ending, parts[part].ending);
    for (int stage = 0; stage < parts->pipeline.count; stage++)
        if (ending == WALK_DONE && parts->with_sums)
            ending = show_sums(parts, count, stage);
    for (int part = 0; part < count; part++)
        pool_free(&parts[part].pool);
    return ending;
}

WalkEnd oracle_walk(const Computation *computation, Direction direction, Visitor *visit,
                    void *context) {
    int64_t groups = computation->data->view.groups;
    return walk_parts(&(Part){computation, direction, 0, groups, true, visit, .context = context},
                      1);
}

WalkEnd oracle_walk_parts(const Computation *computation, Direction direction, Visitor *visit,
                          void *contexts, size_t size) {
    Part parts[MOST_PARTS];
    int count = part_count(computation->data);
    int64_t groups = computation->data->view.groups;
    for (int part = 0; part < count; part++)
        parts[part] = (Part){computation,
                             direction,
                             part_start(groups, part, count),
                             part_start(groups, part + 1, count),
                             true,
                             visit,
                             .context = (char *)contexts + (size_t)part * size};
    return walk_parts(parts, count);
}

WalkEnd oracle_walk_group(const Computation *computation, Direction direction, int64_t index,
                          Visitor *visit, void *context) {
    return walk_parts(
        &(Part){computation, direction, index, index + 1, false, visit, .context = context}, 1);
}

bool keep_expected(void *kept, const Expected *expected) {
    const Values *value = &((const Kept *)kept)->value.of[expected->tensor];
    const Values *budget = &((const Kept *)kept)->budget.of[expected->tensor];
    if (value->data)
        values_store(value, expected->slice, expected->value);
    if (budget->data)
        values_store(budget, expected->slice, expected->budget);
    return true;
}
