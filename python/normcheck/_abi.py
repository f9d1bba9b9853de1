"""normcheck.h, for ctypes."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    addressof,
    c_bool,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_int64,
    c_uint32,
    c_uint64,
    c_void_p,
)

from ._tables import DTYPES, OPS, TENSORS

OK, UNSUPPORTED, FAILED = range(3)

SIZE_LISTS = ["cols", "channels", "groups"]
BROADCAST_FIELDS = [
    "mod_broadcast",
    "pre_scale_broadcast",
    "pre_bias_broadcast",
    "pre_skip_broadcast",
]
FUSION_SETS = ["y_dtype", "scale_format", "scale_block", *BROADCAST_FIELDS]
SIZE_FIELDS = ["rows", "cols", "batch", "channels", "spatial", "groups"]


class Tensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int),
        ("rank", c_int32),
        ("shape", c_int64 * 8),
        ("strides", c_int64 * 8),
    )

    def dtype_name(self) -> str:
        return list(DTYPES)[int(self.dtype).bit_length() - 1]


class Call(Structure):
    _fields_ = (
        ("op", c_int),
        ("training", c_bool),
        ("eps", c_double),
        ("momentum", c_double),
        ("axis", c_int32),
        *((name, c_int64) for name in SIZE_FIELDS),
        *((f"tensor_{place}", Tensor) for place in range(15)),  # those of the first ABI
        ("stream", c_void_p),
        ("user", c_void_p),
        ("scratch", c_void_p),
        ("because", CFUNCTYPE(c_int, c_void_p, c_int, c_char_p)),
        ("tensor_15", Tensor),
        ("fusions", c_uint64),
        ("dropout", c_double),
        ("seed", c_uint64),
        ("y_limit", c_double),
        ("scale_block", c_int64),
        ("scale_format", c_int),
    )

    def tensor(self, name: str) -> Tensor:
        return Tensor.from_address(addressof(self) + TENSORS[name].offset)

    def op_name(self) -> str:
        return list(OPS)[int(self.op).bit_length() - 1]


Entry = CFUNCTYPE(c_int, POINTER(Call))


class Declaration(Structure):
    _fields_ = (
        ("device", c_int),
        ("ops", c_uint32),
        ("dtypes", c_uint32),
        ("accepts", c_uint64),
        ("always", c_uint64),
        ("conventions", c_uint64),
        ("eps", c_double),
        ("cols_multiple", c_int64),
        ("max_cols", c_int64),
        ("forward", Entry),
        ("backward", Entry),
        ("setup", Entry),
        ("user", c_void_p),
        *((name, POINTER(c_int64)) for name in SIZE_LISTS),
        *((name, c_uint32) for name in FUSION_SETS),
        ("y_limit", c_double),
    )


class Registry(Structure):
    _fields_ = (("add", CFUNCTYPE(POINTER(Declaration), c_void_p, c_char_p)),)


Describe = CFUNCTYPE(None, POINTER(Registry))

# The rest is harness/worker/framework_call.h, and the traits of harness/model/subject.h.
PLAIN_CALL, CREATE_GRAPH, DOUBLE_BACKWARD, FORWARD_MODE, FORWARD_TWICE = range(5)
NO_COMPLAINT, OUT_OF_MEMORY, NO_GRADIENT, WRONG_DTYPE, MISSING_TOOL = range(5)
TAKES_VIEWS, BUILDS_GRAPHS, HAS_SECOND_ORDER, HAS_NO_EPS, HAS_OWN_MOMENTUM = 1, 2, 4, 8, 16


class Derivatives(Structure):
    _fields_ = (("tangents", c_void_p * len(TENSORS)), ("results", c_void_p * len(TENSORS)))


class FrameworkCall(Structure):
    _fields_ = (
        ("edition", c_int32),
        ("mode", c_int32),
        ("timing", c_int32),
        ("view_lead", c_int32),
        ("stacked", c_int32),
        ("complaint", c_int32),
        ("derivatives", POINTER(Derivatives)),
    )
