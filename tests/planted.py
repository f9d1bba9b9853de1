"""The cause of each planted fault. A name holds for faulty/NAME and faulty/cuda-NAME alike."""

FUSED = {
    "clamp-240": "wrong-clamp",
    "dense-heads": "layout-ignored",
    "first-head-gamma": "gamma-index",
    "gate-side": "wrong-order",
    "half-slope": "wrong-slope",
    "inverted-scale": "scale-inverted",
    "mask-by-column": "biased-mask",
    "mx-floor": "wrong-scale",
    "no-dy1": "stage-skipped",
    "no-pre-bias": "stage-skipped",
    "one-code-off": "unknown",
    "overflowing-fp8": "unsaturated-cast",
    "overflowing-gate": "intermediate-overflow",
    "plain-modulation": "wrong-modulation",
    "rounded-stages": "narrow-intermediates",
    "sample-by-remainder": "operand-index",
    "signed-amax": "wrong-scale",
    "step-of-128": "wrong-scale",
    "tanh-gelu": "wrong-activation",
    "truncating-cast": "truncating-store",
    "unbounded-scale": "wrong-scale",
    "unmasked-relu": "stage-skipped",
    "unscaled-dropout": "wrong-dropout",
    "wrapping-int8": "unsaturated-cast",
}

FUSED_STYLES = {"amd-fp8", "from-y", "fused-chained", "fused-fast", "rough-tanh"}

CAUSES = {
    **FUSED,
    "added-sums": "accumulates",
    "bf16-dgamma": "narrow-accumulator",
    "biased-running-variance": "biased-running-variance",
    "cached-gamma": "stale-state",
    "cached-rows": "stale-state",
    "capped-grid": "unwritten",
    "clamped-dy": "nonfinite-handling",
    "dbeta-copied": "overrun",
    "dbeta-not-summed": "batch-not-summed",
    "default-stream": "wrong-stream",
    "dresidual-without-dsum": "missing-dx-term",
    "dropped-tail": "dropped-tail",
    "dx-over-dy": "input-modified",
    "early-unlock": "race",
    "eps-outside-root": "eps-outside-root",
    "f16-eps": "wrong-eps",
    "f16-products": "intermediate-overflow",
    "f16-squares": "narrow-accumulator",
    "f16-variance": "intermediate-overflow",
    "f32-dgamma": "overrun",
    "first-sample-statistics": "stats-index",
    "first-width": "stale-state",
    "fixed-eps": "wrong-eps",
    "flattened-rows": "unwritten",
    "gamma-by-sample": "gamma-index",
    "ignored-stride": "layout-ignored",
    "infinite-merge": "intermediate-overflow",
    "int32-offset": "index-overflow",
    "kept-sums": "stale-state",
    "l2-divided": "wrong-divisor",
    "last-block": "dropped-tail",
    "late-residual": "wrong-order",
    "masked-by-zero": "nonfinite-handling",
    "narrow-partials": "narrow-accumulator",
    "narrow-xhat": "narrow-intermediates",
    "no-dx-terms": "missing-dx-term",
    "no-floor": "wrong-eps",
    "no-mean-term": "missing-dx-term",
    "no-residual": "residual-ignored",
    "one-accumulator": "long-sum",
    "one-layout": "layout-ignored",
    "one-pass-variance": "one-pass-variance",
    "one-width": "dropped-tail",
    "overwritten-sums": "overwrites",
    "padding-counted": "padding-counted",
    "phantom-rows": "overrun",
    "plan-by-elements": "stale-state",
    "racy-dgamma": "race",
    "random-store": "stochastic-rounding",
    "reused-slot": "race",
    "rms-mean-term": "extra-dx-term",
    "rough-root": "unknown",
    "rounded-sum": "narrowed-tensor",
    "rows-on-grid-y": "unwritten",
    "runs-into-next-group": "runs-past-group",
    "scratch-by-last-axis": "overrun",
    "shared-blocks": "crash",
    "shifted-variance": "one-pass-variance",
    "short-noise": "biased-rounding",
    "skips-empty": "unwritten",
    "skips-padding": "unwritten",
    "split-rows": "batch-dependent",
    "staged-row": "unwritten",
    "stashed-rstd": "stale-state",
    "sticky-mode": "stale-state",
    "term-under-floor": "extra-dx-term",
    "training-backward": "extra-dx-term",
    "truncating-store": "truncating-store",
    "uint32-offset": "index-overflow",
    "unbiased-variance": "unbiased-variance",
    "unbiased-variance-bf16": "unbiased-variance",
    "uncentered-remainder": "wrong-remainder",
    "unclamped-variance": "one-pass-variance",
    "uncleared-sums": "uninitialized-read",
    "unwanted-dx": "crash",
    "vectors-by-shape": "overrun",
    "wrapping-stamp": "stale-state",
    "zero-blocks": "crash",
    "zero-dx": "missing-dx-term",
    "zero-eps": "wrong-eps",
    "zero-gamma": "unknown",
    "zero-momentum": "wrong-momentum",
    # A GPU reports what the host can only act out.
    "cuda-rows-on-grid-y": "launch-error",
    "cuda-staged-row": "launch-error",
    "cuda-vectors-by-shape": "misaligned-access",
}

# These show only from some size on. All others must shrink to 64 elements.
NEED_SIZE = {
    "capped-grid",
    "last-block",
    "mask-by-column",
    "mx-floor",
    "one-accumulator",
    "one-width",
    "shared-blocks",
    "shifted-variance",
    "short-noise",
    "split-rows",
    "early-unlock",
    "narrow-partials",
    "reused-slot",
    "rows-on-grid-y",
    "runs-into-next-group",
    "scratch-by-last-axis",
    "staged-row",
    "unbiased-variance-bf16",
    "zero-blocks",
}


# Only a few cases show these, so they get the whole suite.
RARE = NEED_SIZE - FUSED.keys() - {
    "last-block",
    "short-noise",
    "runs-into-next-group",
    "reused-slot",
} | {
    "cached-rows",
    "clamped-dy",
    "f16-eps",
    "f16-products",
    "masked-by-zero",
    "overflowing-gate",
    "stashed-rstd",
    "unclamped-variance",
    "zero-eps",
    "zero-gamma",
    "zero-momentum",
}


def kind_of(subject):
    return subject.partition("/")[2].removeprefix("cuda-")


def has_fusions(subject):
    return kind_of(subject) in {*FUSED, *FUSED_STYLES}


def cause_of(subject):
    return CAUSES.get(subject.removeprefix("faulty/"), CAUSES[kind_of(subject)])


# The flags that are suggested for a fault. Each but the last two is just what its flag describes.
SUGGESTED = {
    "added-sums": "--conventions adds_to_dparams",
    "f32-dgamma": "--conventions f32_params",
    "fixed-eps": "--eps 1e-5",
    "inverted-scale": "--conventions inverse_scale",
    "narrow-xhat": "--conventions narrow_intermediates",
    "one-pass-variance": "--conventions one_pass_variance",
    "overwritten-sums": "--without adds_to_dparams",
    "plain-modulation": "--conventions plain_mod_scale",
    "random-store": "--conventions stochastic_rounding",
    "rounded-stages": "--conventions narrow_intermediates",
    "tanh-gelu": "--conventions gelu_tanh",
    # Its rstd has 12 good bits, which is more than one rounded to bf16 has.
    "rough-root": "--conventions narrow_intermediates",
    # Given y, it takes another backward, which has no floor either.
    "no-floor": "--conventions backward_from_y --without eps_as_floor",
}
