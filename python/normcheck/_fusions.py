"""What a subject declares about its fusions beyond their flags, and what a call says of them."""

import operator
from collections.abc import Iterable, Mapping
from typing import Any

from . import _abi
from ._names import Names, bits, names_of
from ._tables import BROADCASTS, DTYPES, FUSIONS, SCALE_FORMATS, TENSORS

QUANTIZERS = frozenset({"quant_static", "quant_rows", "quant_blocks"})
FUSED_TENSORS = list(TENSORS)[list(TENSORS).index("gate") :]
FUSED_FIELDS = ["fusions", "dropout", "seed", "y_limit", "scale_block", "scale_format", "y_dtype"]

Y_DTYPES = [name for name in DTYPES if name not in ("e8m0", "bool")]
# Each stands for a dtype of codes with a format of scales, in that format's usual blocks.
BLOCK_FORMATS = {"nvfp4": ("e2m1", "e4m3"), "mxfp4": ("e2m1", "e8m0"), "mxfp8": ("e4m3", "e8m0")}


def fusion_fields(
    y_dtype: Names,
    scale_format: Names,
    scale_block: int | Iterable[int],
    broadcasts: Mapping[str, Names],
) -> dict[str, int]:
    """The sets of nc_subject, by their fields."""
    dtypes = names_of("y_dtype", y_dtype, [*Y_DTYPES, *BLOCK_FORMATS])
    formats = names_of("scale format", scale_format, SCALE_FORMATS)
    for name in dtypes & BLOCK_FORMATS.keys():
        if len(dtypes) > 1:
            raise ValueError(f"y_dtype '{name}' sets the scales too; give it a subject of its own")
        codes, scales = BLOCK_FORMATS[name]
        dtypes, formats = frozenset([codes]), formats or frozenset([scales])
    sizes = scale_block if isinstance(scale_block, Iterable) else [scale_block]
    blocks = {operator.index(size) for size in sizes}
    if any(size.bit_count() != 1 or not 2 <= size <= 65536 for size in blocks):
        raise ValueError(f"scale_block is {scale_block}; use powers of two from 2 to 65536")
    return {
        "y_dtype": bits(dtypes, DTYPES),
        "scale_format": bits(formats, SCALE_FORMATS),
        "scale_block": sum(blocks),
        **{
            field: bits(names_of("broadcast", names, BROADCASTS), BROADCASTS)
            for field, names in broadcasts.items()
        },
    }


def is_block_format(y_dtype: Names) -> bool:
    return isinstance(y_dtype, str) and y_dtype.lower() in BLOCK_FORMATS


def has_fusion(call: _abi.Call, *names: str) -> bool:
    return any(call.fusions & FUSIONS[name] for name in names)


def field_of(call: _abi.Call, name: str) -> Any:
    """A field of the call that is no tensor, with names in place of bits."""
    if name == "op":
        return call.op_name()
    if name == "fusions":
        return frozenset(fusion for fusion in FUSIONS if has_fusion(call, fusion))
    if name == "scale_format":
        return SCALE_FORMATS[call.scale_format.bit_length() - 1] if call.scale_format else None
    return getattr(call, name)
