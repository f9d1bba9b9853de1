"""Says where a layer's data is near the edge of what a norm can do."""

from typing import Any

from .._tables import OPS
from .call import Call

F16_MAX = 65504.0
# One doubling of x would then overflow its square.
LARGE_SQUARE = F16_MAX / 4
# Fewer such groups than this are strays.
SWAMPED_SHARE = 0.01
# The square of this ratio is 2^20, which leaves E[x^2] - mean^2 four of f32's 24 bits.
LARGE_MEAN = 1024.0


def in_groups(call: Call, x: Any) -> Any:
    """With a row for each group that is normalized together."""
    op = call.claim.op
    if OPS[op].by_rows:
        return x.flatten(-max(len(call.claim.size), 1)).unsqueeze(0).flatten(0, -2)
    if op == "batch_norm":
        return x.transpose(0, 1).flatten(1)
    return x.reshape(x.shape[0] * (call.groups or x.shape[1]), -1)


def spreads_of(call: Call, x: Any) -> tuple[Any, Any]:
    """For each group: what eps is added to, and the mean."""
    groups = in_groups(call, x if x.element_size() > 2 else x.float())
    is_centred = call.claim.op not in ("rms_norm", "l2_norm")
    mean = groups.mean(1, keepdim=True) * is_centred
    squares = (groups - mean).norm(dim=1).square()
    return squares if call.claim.op == "l2_norm" else squares / groups.shape[1], mean[:, 0]


def margins_of(call: Call, x: Any, running_var: Any) -> dict[str, str]:
    """By kind. `running_var` is None unless the call uses it. Constant groups are padding."""
    x = call.laid_out(x)
    notes = {}
    if running_var is None:
        variance, mean = spreads_of(call, x)
        varying = variance > 0
        ratio = float((mean.abs() / variance.sqrt()).masked_fill(~varying, 0).max())
        if ratio > LARGE_MEAN:
            notes["mean"] = f"a mean is {ratio:,.0f} times its spread, which one pass would lose"
        largest = max(float(x.amax()), -float(x.amin()))
        if largest * largest > LARGE_SQUARE:
            side = "past" if largest * largest > F16_MAX else "near"
            notes["squares"] = f"x reaches {largest:,.0f}, whose square is {side} f16's limit"
    else:
        variance, varying = running_var, running_var > 0
    swamped = int(((variance < call.eps) & varying).sum())
    if swamped >= SWAMPED_SHARE * len(variance):
        notes["eps"] = (
            f"eps {call.eps:g} swamps the variance in {swamped:,} of {len(variance):,} groups"
        )
    return notes
