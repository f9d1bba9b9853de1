"""The cause of each planted fault. A name holds for faulty/NAME and faulty/cuda-NAME alike."""

CAUSES = {
    "added-sums": "accumulates",
    "bf16-dgamma": "narrow-accumulator",
    "biased-running-variance": "biased-running-variance",
    "dbeta-copied": "overrun",
    "dbeta-not-summed": "batch-not-summed",
    "default-stream": "wrong-stream",
    "dresidual-without-dsum": "missing-dx-term",
    "dropped-tail": "dropped-tail",
    "dx-over-dy": "input-modified",
    "early-unlock": "race",
    "eps-outside-root": "eps-outside-root",
    "f16-squares": "narrow-accumulator",
    "f32-dgamma": "overrun",
    "first-sample-statistics": "stats-index",
    "fixed-eps": "wrong-eps",
    "flattened-rows": "unwritten",
    "gamma-by-sample": "gamma-index",
    "ignored-stride": "layout-ignored",
    "infinite-merge": "intermediate-overflow",
    "int32-offset": "index-overflow",
    "l2-divided": "wrong-divisor",
    "late-residual": "wrong-order",
    "narrow-partials": "narrow-accumulator",
    "narrow-xhat": "narrow-intermediates",
    "no-dx-terms": "missing-dx-term",
    "no-floor": "wrong-eps",
    "no-mean-term": "missing-dx-term",
    "no-residual": "residual-ignored",
    "one-layout": "layout-ignored",
    "one-pass-variance": "one-pass-variance",
    "overwritten-sums": "overwrites",
    "padding-counted": "padding-counted",
    "phantom-rows": "overrun",
    "racy-dgamma": "race",
    "reused-slot": "race",
    "rms-mean-term": "extra-dx-term",
    "rounded-sum": "narrowed-tensor",
    "rows-on-grid-y": "unwritten",
    "runs-into-next-group": "runs-past-group",
    "scratch-by-last-axis": "overrun",
    "skips-empty": "unwritten",
    "staged-row": "unwritten",
    "term-under-floor": "extra-dx-term",
    "training-backward": "extra-dx-term",
    "truncating-store": "truncating-store",
    "uint32-offset": "index-overflow",
    "unbiased-variance": "unbiased-variance",
    "unbiased-variance-bf16": "unbiased-variance",
    "uncentered-remainder": "wrong-remainder",
    "uncleared-sums": "uninitialized-read",
    "unwanted-dx": "crash",
    "vectors-by-shape": "overrun",
    "zero-blocks": "crash",
    "zero-dx": "missing-dx-term",
    # A GPU reports what the host can only act out.
    "cuda-rows-on-grid-y": "launch-error",
    "cuda-staged-row": "launch-error",
    "cuda-vectors-by-shape": "misaligned-access",
}

# These show only from some size on. All others must shrink to 64 elements.
NEED_SIZE = {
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


def kind_of(subject):
    return subject.removeprefix("faulty/").removeprefix("cuda-")


def cause_of(subject):
    return CAUSES.get(subject.removeprefix("faulty/"), CAUSES[kind_of(subject)])
