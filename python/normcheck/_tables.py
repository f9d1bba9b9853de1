"""The tables of harness/model. `make python-tables` writes this file."""

from ._rows import Dtype, Op, Tensor

# fmt: off

# In the order of their bits.
OPS = {
    "layer_norm": Op(True, False, "gamma beta"),
    "rms_norm": Op(True, False, "gamma"),
    "group_norm": Op(False, False, "gamma beta"),
    "instance_norm": Op(False, False, "gamma beta"),
    "batch_norm": Op(False, True, "gamma beta"),
    "l2_norm": Op(True, False, ""),
}

DTYPES = {
    "f64": Dtype(8, True, "float64 fp64 double"),
    "f32": Dtype(4, True, "float32 fp32 float"),
    "f16": Dtype(2, True, "float16 fp16 half"),
    "bf16": Dtype(2, True, "bfloat16"),
    "e4m3": Dtype(1, False, "float8_e4m3fn"),
    "e5m2": Dtype(1, False, "float8_e5m2"),
    "int8": Dtype(1, False, "int8 i8"),
}

TENSORS = {
    "x": Tensor(
        80, "x", "input", "",
        "input in inp src",
    ),
    "residual": Tensor(
        224, "x", "input", "",
        "skip res",
    ),
    "gamma": Tensor(
        368, "parameter", "input", "",
        "weight scale w",
    ),
    "beta": Tensor(
        512, "parameter", "input", "",
        "bias b shift",
    ),
    "y": Tensor(
        656, "x", "output", "",
        "output out dst",
    ),
    "sum": Tensor(
        800, "x", "output", "",
        "residual_out",
    ),
    "mean": Tensor(
        944, "group", "output", "",
        "mu saved_mean save_mean",
    ),
    "rstd": Tensor(
        1088, "group", "output", "",
        "inv_std inv_std_dev inv_rms rsigma inv_variance save_invstd",
    ),
    "running_mean": Tensor(
        1232, "channel", "updated", "",
        "moving_mean input_mean",
    ),
    "running_var": Tensor(
        1376, "channel", "updated", "",
        "running_variance moving_variance input_var",
    ),
    "dy": Tensor(
        1520, "x", "incoming", "y",
        "",
    ),
    "dsum": Tensor(
        1664, "x", "incoming", "sum",
        "",
    ),
    "dx": Tensor(
        1808, "x", "gradient", "x",
        "",
    ),
    "dgamma": Tensor(
        1952, "parameter", "gradient", "gamma",
        "",
    ),
    "dbeta": Tensor(
        2096, "parameter", "gradient", "beta",
        "",
    ),
    "dresidual": Tensor(
        2272, "x", "gradient", "residual",
        "",
    ),
}

CALL_FLAGS = {
    "optional_affine": 1 << 0,
    "optional_grads": 1 << 1,
    "inference": 1 << 2,
    "strided": 1 << 3,
    "channels_last": 1 << 4,
    "mixed_layouts": 1 << 5,
    "unaligned": 1 << 6,
    "in_place": 1 << 7,
    "in_place_grad": 1 << 8,
    "empty": 1 << 9,
    "residual": 1 << 10,
    "rms_beta": 1 << 11,
    "running_stats": 1 << 12,
    "streams": 1 << 13,
    "f32_residual": 1 << 14,
    "dresidual": 1 << 15,
}

CONVENTIONS = {
    "adds_to_dx": 1 << 32,
    "adds_to_dparams": 1 << 33,
    "f32_params": 1 << 34,
    "zero_centered_gamma": 1 << 35,
    "no_affine": 1 << 36,
    "no_saved_stats": 1 << 37,
    "narrow_intermediates": 1 << 38,
    "one_pass_variance": 1 << 39,
    "deterministic": 1 << 40,
    "compiles_per_shape": 1 << 41,
    "no_beta": 1 << 42,
    "eps_as_floor": 1 << 43,
    "batch_invariant": 1 << 44,
    "stochastic_rounding": 1 << 45,
    "shifted_variance": 1 << 46,
}

# The inputs that each call flag brings.
INPUTS_OF_FLAG = {
    1 << 12: "running_mean",
    1 << 10: "residual",
    1 << 14: "residual",
}
