"""normcheck.h, for ctypes."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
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

OK, UNSUPPORTED, FAILED = range(3)

# Each name stands for the bit of its place.
OPS = ["layer_norm", "rms_norm", "group_norm", "instance_norm", "batch_norm"]
DTYPES = ["f64", "f32", "f16", "bf16"]
CALL_FLAGS = """optional_affine optional_grads inference strided channels_last mixed_layouts
    unaligned in_place in_place_grad empty residual rms_beta running_stats streams""".split()  # noqa: SIM905
CONVENTIONS = """adds_to_dx adds_to_dparams f32_params zero_centered_gamma no_affine no_saved_stats
    narrow_intermediates one_pass_variance deterministic compiles_per_shape no_beta""".split()  # noqa: SIM905
FIRST_CONVENTION = 32

LONG_DTYPES = {"f64": "float64", "f32": "float32", "f16": "float16", "bf16": "bfloat16"}
SIZES = {"f64": 8, "f32": 4, "f16": 2, "bf16": 2}

TENSORS = """x residual gamma beta y sum mean rstd running_mean running_var
    dy dsum dx dgamma dbeta""".split()  # noqa: SIM905
SIZE_FIELDS = ["rows", "cols", "batch", "channels", "spatial", "groups"]


class Tensor(Structure):
    _fields_ = (
        ("data", c_void_p),
        ("dtype", c_int),
        ("rank", c_int32),
        ("shape", c_int64 * 8),
        ("strides", c_int64 * 8),
    )


class Call(Structure):
    _fields_ = (
        ("op", c_int),
        ("training", c_bool),
        ("eps", c_double),
        ("momentum", c_double),
        ("axis", c_int32),
        *((name, c_int64) for name in SIZE_FIELDS),
        *((name, Tensor) for name in TENSORS),
        ("stream", c_void_p),
        ("user", c_void_p),
        ("scratch", c_void_p),
        ("because", CFUNCTYPE(c_int, c_void_p, c_int, c_char_p)),
    )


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
    )


class Registry(Structure):
    _fields_ = (("add", CFUNCTYPE(POINTER(Declaration), c_void_p, c_char_p)),)


Describe = CFUNCTYPE(None, POINTER(Registry))
