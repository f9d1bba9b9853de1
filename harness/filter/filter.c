#include "filter/filter.h"

#include "checks/gradients_vs_reference.h"
#include "filter/suits.h"
#include "oracle/generate_inputs.h"

/* Which is so only where they are large, dense and aligned. */
static bool tensors_get_copies(Buffers *b, CaseData *data) {
    for (Direction d = 0; d < DIRECTION_COUNT; d++) {
        if (!case_access(&data->c, data->conventions, d).writes)
            continue;
        if (!buffers_place(b, data, d))
            return false;
        FOR_EACH_TENSOR (tensor, b->stored & X_SHAPED_TENSORS)
            if (!b->of[tensor].cached)
                return false;
    }
    return true;
}

/* Takes the forms, gamma and beta from the oracle's own stage. */
static bool ask_oracle(Filter *filter) {
    CaseData *data = filter->data;
    Computation judged = computation_of(data);
    Pipeline pipeline;
    if (!pipeline_open(&pipeline, &judged, &data->pool))
        return false;
    generate_runs(data, 0, 1);
    pipeline_load(&pipeline, 0, &data->inputs.of[X]);
    pipeline_reduce(&pipeline);
    filter->gamma = pipeline.norm->gamma;
    filter->beta = pipeline.norm->beta;
    filter->job.form = filter->job.form_in_float64 = form_of(pipeline.norm);
    filter->job.form_in_float64.precision = in_float64(data).precision;
    return true;
}

/* Points the job's arrays into the work region, and returns the bytes that they take. */
static size_t lay_out_work(FilterJob *job, const Region *work) {
    size_t used = 0;
#define PLACE(array, count)                                                                        \
    ((array) = work->data ? (void *)(work->data + used) : NULL,                                    \
     used += (size_t)(count) * sizeof *(array))
    PLACE(job->gamma, job->cols);
    PLACE(job->beta, job->cols);
    PLACE(job->recipes, job->rows);
    PLACE(job->statistics, job->rows);
    PLACE(job->scores, job->rows);
    PLACE(job->part_sums, job->parts * job->cols);
    PLACE(job->sums, job->cols);
    PLACE(job->strip, job->rows);
#undef PLACE
    return used;
}

static bool open_job(Filter *filter) {
    const CaseData *data = filter->data;
    const Values *inputs = data->inputs.of;
    const DeviceCopy *copies = filter->buffers->copies;
    Device *device = filter->buffers->device;
    Random x_random = input_stream(data, X);
    Random dy_random = input_stream(data, DY);
    FilterJob *job = &filter->job;
    *job = (FilterJob){.rows = data->view.groups,
                       .cols = data->view.D,
                       .parts = part_count(data),
                       .dtype = data->c.dtype,
                       .format = DTYPES[data->c.dtype],
                       .x_random = random_steps(&x_random),
                       .dy_random = random_steps(&dy_random),
                       .x = copies[X].region.data,
                       .dy = inputs[DY].data ? copies[DY].region.data : NULL};
    if (inputs[Y].data) {
        if (!region_reserve(device, &filter->right_y.region, values_bytes(&inputs[Y])))
            return false;
        job->right_y = filter->right_y.region.data;
    }
    if (!region_reserve(device, &filter->work, lay_out_work(job, &(Region){0})))
        return false;
    lay_out_work(job, &filter->work);
    return true;
}

static bool draw_on_gpu(Filter *filter) {
    CaseData *data = filter->data;
    Device *device = filter->buffers->device;
    const FilterJob *job = &filter->job;
    Recipes *recipes = pool_take(&data->pool, job->rows, sizeof *recipes);
    filter->statistics = pool_take(&data->pool, job->rows, sizeof *filter->statistics);
    generate_other_inputs(data);
    if (!ask_oracle(filter))
        return false;
    recipes_of_runs(data, recipes);
    device->upload(device, job->recipes, recipes, (size_t)job->rows * sizeof *recipes);
    device->upload(device, job->gamma, filter->gamma, (size_t)job->cols * sizeof(double));
    device->upload(device, job->beta, filter->beta, (size_t)job->cols * sizeof(double));
    if (!filter_run(filter, "draw_inputs", job->rows * ROW_TEAM) ||
        !filter_run(filter, "find_statistics", job->rows * ROW_TEAM))
        return false;
    filter_read(filter, filter->statistics, job->statistics,
                (size_t)job->rows * sizeof *job->statistics);
    FOR_EACH_TENSOR (tensor, TENSOR(X) | TENSOR(DY)) {
        const Values *input = &data->inputs.of[tensor];
        if (input->data)
            device_copy_stand_in(&filter->buffers->copies[tensor], input->data,
                                 values_bytes(input));
    }
    return true;
}

void filter_begin(Filter *filter, Buffers *buffers, CaseData *data) {
    *filter = (Filter){.work = filter->work,
                       .right_y.region = filter->right_y.region,
                       .buffers = buffers,
                       .data = data};
    buffers_forget(buffers);
    bool suits = buffers->device->launch && filter_suits(data) && tensors_get_copies(buffers, data);
    if (!suits || !open_job(filter) || !draw_on_gpu(filter))
        generate_inputs(data);
}

bool filter_is_on(const Filter *filter) {
    return filter->buffers && buffers_are_unfetched(filter->buffers);
}

void filter_hand_over(Filter *filter) {
    buffers_fetch(filter->buffers);
    device_copy_fetch(&filter->right_y, filter->buffers->device);
}

void filter_end_forward(Filter *filter) {
    DeviceCopy *y = &filter->buffers->copies[Y];
    DeviceCopy spare = {.region = y->region};
    if (filter->job.right_y) {
        *y = filter->right_y;
        filter->right_y = spare;
    } else {
        *y = spare;
    }
}

void filter_free(Filter *filter, Device *device) {
    device->unmap(device, &filter->work);
    device->unmap(device, &filter->right_y.region);
    *filter = (Filter){0};
}

bool filter_run(Filter *filter, const char *step, int64_t threads) {
    Device *device = filter->buffers->device;
    return device->launch(device, filter_image(), step, threads, (void *[]){&filter->job});
}

void filter_read(const Filter *filter, void *to, const void *from, size_t bytes) {
    Device *device = filter->buffers->device;
    device->download(device, to, from, bytes);
    device->settle(device);
}
