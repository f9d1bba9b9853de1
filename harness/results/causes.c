#include "results/causes.h"

const CauseInfo CAUSES[CAUSE_COUNT] = {
    [CAUSE_UNKNOWN] = {"unknown",
                       "Start from the smallest case, and from when and where it goes wrong."},
    [CAUSE_UNBIASED_VARIANCE] =
        {"unbiased-variance",
         "Divide the sum of squares by n; only the running variance takes n-1."},
    [CAUSE_BIASED_RUNNING_VARIANCE] =
        {"biased-running-variance",
         "Scale the variance by n/(n-1) where the running variance is updated."},
    [CAUSE_EPS_OUTSIDE_ROOT] = {"eps-outside-root",
                                "Move eps inside the root: rstd = 1/sqrt(var + eps)."},
    [CAUSE_WRONG_EPS] =
        {"wrong-eps",
         "Pass call->eps through to the variance, or declare a built-in one in `eps`."},
    [CAUSE_WRONG_CENTERING] = {"wrong-centering",
                               "Look at where the mean is subtracted: everywhere in the centred "
                               "norms, nowhere in RMS norm."},
    [CAUSE_WRONG_STATISTIC] =
        {"wrong-statistic",
         "Save rstd = 1/sqrt(var + eps), or convert in the adapter, or declare NC_NO_SAVED_STATS."},
    [CAUSE_WRONG_DIVISOR] =
        {"wrong-divisor",
         "Divide the sum and the sum of squares by the group's size; L2 norm alone does not."},
    [CAUSE_WRONG_ROOT] = {"wrong-root", "Multiply by rstd = 1/sqrt(var + eps)."},
    [CAUSE_WRONG_MOMENTUM] = {"wrong-momentum",
                              "Update as running = (1 - momentum) * running + momentum * new."},
    [CAUSE_RESIDUAL_IGNORED] = {"residual-ignored", "Normalize x + residual, in the backward too."},
    [CAUSE_WRONG_ORDER] =
        {"wrong-order",
         "Two steps have changed places: compare their order with the formula in normcheck.h."},
    [CAUSE_WRONG_AFFINE] =
        {"wrong-affine", "Look at the line that applies gamma and beta: y = xhat * gamma + beta."},
    [CAUSE_ONE_PASS_VARIANCE] = {"one-pass-variance",
                                 "Subtract the mean before squaring, or use Welford's update; to "
                                 "accept the cancellation, declare NC_ONE_PASS_VARIANCE, or "
                                 "NC_SHIFTED_VARIANCE if the sums are about the first element."},
    [CAUSE_DROPPED_TAIL] = {"dropped-tail",
                            "Look at the bound of that loop, and for a missing remainder loop."},
    [CAUSE_PADDING_COUNTED] =
        {"padding-counted",
         "Mask the padding after subtracting the mean, and divide by the true width."},
    [CAUSE_WRONG_REMAINDER] = {"wrong-remainder",
                               "Compare the remainder loop with the main loop, term by term."},
    [CAUSE_RUNS_PAST_GROUP] = {"runs-past-group",
                               "Bound each thread's loop by the end of its own group."},
    [CAUSE_MISSING_DX_TERM] =
        {"missing-dx-term",
         "Compare with dx = rstd * (w - mean(w) - xhat * mean(w * xhat)), where w = dy * gamma."},
    [CAUSE_EXTRA_DX_TERM] = {"extra-dx-term",
                             "A statistic that was not computed from x has no term in dx."},
    [CAUSE_WRONG_DX_TERM] =
        {"wrong-dx-term",
         "Compare with dx = rstd * (w - mean(w) - xhat * mean(w * xhat)), where w = dy * gamma."},
    [CAUSE_WRONG_DGAMMA_TERM] =
        {"wrong-dgamma-term", "dgamma sums dy * xhat and dbeta sums dy; neither involves gamma."},
    [CAUSE_GAMMA_INDEX] = {"gamma-index",
                           "Look at the index into gamma and beta: the column, or the channel."},
    [CAUSE_STATS_INDEX] =
        {"stats-index",
         "Look at the index into mean and rstd: the row, or sample * groups + group."},
    [CAUSE_BATCH_NOT_SUMMED] =
        {"batch-not-summed",
         "dgamma and dbeta are plain sums over every sample: look for = in place of +=."},
    [CAUSE_ACCUMULATES] = {"accumulates", "Clear it first or store with =; if callers expect +=, "
                                          "declare NC_ADDS_TO_DX or NC_ADDS_TO_DPARAMS."},
    [CAUSE_OVERWRITES] = {"overwrites",
                          "Store with +=, or stop declaring NC_ADDS_TO_DX or NC_ADDS_TO_DPARAMS."},
    [CAUSE_NARROW_ACCUMULATOR] =
        {"narrow-accumulator",
         "Keep sums, and partial sums between kernels, in f32 (f64 for f64)."},
    [CAUSE_NARROW_INTERMEDIATES] = {"narrow-intermediates",
                                    "Keep values in f32 until the final store; to accept the "
                                    "rounding, declare NC_NARROW_INTERMEDIATES."},
    [CAUSE_NARROWED_TENSOR] =
        {"narrowed-tensor",
         "That tensor is wider than x: look for a cast to x's dtype, or a variable of it."},
    [CAUSE_TRUNCATING_STORE] =
        {"truncating-store", "Round to nearest when converting, instead of dropping the low bits."},
    [CAUSE_INTERMEDIATE_OVERFLOW] =
        {"intermediate-overflow",
         "Look for a product of large values that overflows before it is divided or scaled."},
    [CAUSE_LAYOUT_IGNORED] =
        {"layout-ignored",
         "Address each tensor by its own strides, or stop declaring that layout."},
    [CAUSE_RACE] = {"race", "Look for a missing barrier, or a += that several threads share."},
    [CAUSE_NONDETERMINISTIC] =
        {"nondeterministic",
         "Replace atomic additions with a fixed order, or stop declaring NC_DETERMINISTIC."},
    [CAUSE_OVERRUN] = {"overrun", "Look at the loop bounds, the last tile's mask, and the size and "
                                  "dtype assumed for that buffer."},
    [CAUSE_UNWRITTEN] = {"unwritten",
                         "Look at the grid size, the loop bounds and any early return."},
    [CAUSE_UNINITIALIZED_READ] = {"uninitialized-read",
                                  "Clear scratch and partial sums before adding to them."},
    [CAUSE_INPUT_MODIFIED] = {"input-modified",
                              "Look for a store through an input's pointer; in-place calls are "
                              "declared with NC_IN_PLACE and NC_IN_PLACE_GRAD."},
    [CAUSE_WRONG_STREAM] = {"wrong-stream", "Pass call->stream to every launch, memset and copy."},
    [CAUSE_INDEX_OVERFLOW] = {"index-overflow",
                              "Compute offsets in 64 bits, and cast before multiplying."},
    [CAUSE_LAUNCH_ERROR] =
        {"launch-error",
         "Check the grid and block sizes and the shared memory against the device's limits."},
    [CAUSE_MISALIGNED_ACCESS] =
        {"misaligned-access",
         "Choose vector loads by the pointers' alignment as well as by the shape."},
    [CAUSE_REPORTED_FAILURE] = {"reported-failure",
                                "The subject itself returned NC_FAILED: see its reason."},
    [CAUSE_CRASH] = {"crash", "Run the smallest case under a debugger, with the command that "
                              "`normcheck explain` prints."},
    [CAUSE_TIMEOUT] = {"timeout", "Look for a loop that never ends or a barrier that some threads "
                                  "skip; if it is only slow, raise --timeout."},
    [CAUSE_LONG_SUM] =
        {"long-sum",
         "Sum in blocks, in a tree or in f64, or declare the widest row in `max_cols`."},
    [CAUSE_STOCHASTIC_ROUNDING] =
        {"stochastic-rounding",
         "Round to nearest; if the randomness is meant, declare NC_STOCHASTIC_ROUNDING."},
    [CAUSE_BIASED_ROUNDING] =
        {"biased-rounding",
         "Add random bits over the whole width of those that are dropped, and then truncate."},
    [CAUSE_NONFINITE_HANDLING] = {"nonfinite-handling",
                                  "Look for a min, max, clamp or comparison that drops a NaN, or a "
                                  "mask applied by multiplying with zero."},
    [CAUSE_STALE_STATE] = {"stale-state",
                           "Look at what outlives a call: the key of a cached plan, a workspace "
                           "that is not cleared or grown, a saved pointer, a counter."},
    [CAUSE_BATCH_DEPENDENT] = {"batch-dependent",
                               "Choose the order of each row's sums by its width alone, or stop "
                               "declaring NC_BATCH_INVARIANT."},
    [CAUSE_MISSING_GRADIENT] =
        {"missing-gradient", "Look for a path that detaches, or that calls a kernel outside an "
                             "autograd function; if there is no backward, declare backward=False."},
    [CAUSE_WRONG_DTYPE] =
        {"wrong-dtype", "Cast the result back; a wider gamma or a float() on the way promotes it."},
    [CAUSE_GRAPH_PATH] = {"graph-path", "Compare the branch that the backward takes when gradients "
                                        "are enabled with its usual one."},
    [CAUSE_WRONG_SECOND_ORDER] = {"wrong-second-order",
                                  "Look for a saved mean or rstd that the derivative's own "
                                  "derivative treats as a constant."},
    [CAUSE_STAGE_SKIPPED] = {"stage-skipped",
                             "Look for a path, or a direction, on which that step is not applied."},
    [CAUSE_WRONG_ACTIVATION] =
        {"wrong-activation",
         "Use the function that is declared, or declare NC_GELU_TANH or NC_SIGMOID_GATE."},
    [CAUSE_WRONG_SLOPE] =
        {"wrong-slope",
         "The slope of v * s(v) is s(v) + v * s'(v): for SiLU, s * (1 + v * (1 - s))."},
    [CAUSE_WRONG_MODULATION] =
        {"wrong-modulation",
         "Compare with n * (1 + mod_scale) + mod_shift; NC_PLAIN_MOD_SCALE leaves out the 1."},
    [CAUSE_OPERAND_INDEX] =
        {"operand-index",
         "Find an operand's row by dividing x's row by the number of rows that share it."},
    [CAUSE_WRONG_DROPOUT] =
        {"wrong-dropout",
         "Write 1 in the mask where an element is kept, and divide what is kept by 1 - p."},
    [CAUSE_BIASED_MASK] = {"biased-mask", "Compare each draw with p, and give every element of "
                                          "each mask a random number of its own."},
    [CAUSE_SCALE_INVERTED] =
        {"scale-inverted",
         "y_scale is the step, so q = y / y_scale; for its inverse, declare NC_INVERSE_SCALE."},
    [CAUSE_WRONG_SCALE] = {"wrong-scale", "Look at how the largest |y| is found and used; "
                                          "`y_limit` and `scale_format` declare other ways."},
    [CAUSE_WRONG_CLAMP] =
        {"wrong-clamp", "Clamp at the ends of y's dtype, or declare a lower limit in `y_limit`."},
    [CAUSE_UNSATURATED_CAST] = {"unsaturated-cast",
                                "Clamp to the ends of y's dtype before the cast."},
    [CAUSE_MISSING_FENCE] = {"missing-fence",
                             "Call __threadfence() between writing the data and setting the flag."},
    [CAUSE_DIVERGENT_BARRIER] = {"divergent-barrier",
                                 "Move __syncthreads() out of any branch or loop that only some "
                                 "threads of the block take."},
    [CAUSE_WRONG_MASK] =
        {"wrong-mask",
         "A mask must name each lane that makes the call, and a shuffle may read only those."},
    [CAUSE_DEADLOCK] = {"deadlock", "Look for a mask that names lanes which go elsewhere, a "
                                    "barrier's count, or a lock that is never released."},
};
