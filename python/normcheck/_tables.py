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
    "e4m3fnuz": Dtype(1, False, "float8_e4m3fnuz"),
    "e5m2fnuz": Dtype(1, False, "float8_e5m2fnuz"),
    "e2m1": Dtype(1, False, "float4_e2m1fn_x2 fp4"),
    "e8m0": Dtype(1, False, "float8_e8m0fnu"),
    "bool": Dtype(1, False, "bool"),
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
    "gate": Tensor(
        2464, "x", "input", "",
        "z",
    ),
    "mod_scale": Tensor(
        2608, "broadcast", "input", "",
        "",
    ),
    "mod_shift": Tensor(
        2752, "broadcast", "input", "",
        "",
    ),
    "row_scale": Tensor(
        2896, "broadcast", "input", "",
        "",
    ),
    "pre_scale": Tensor(
        3040, "broadcast", "input", "",
        "",
    ),
    "pre_bias": Tensor(
        3184, "broadcast", "input", "",
        "",
    ),
    "pre_skip": Tensor(
        3328, "broadcast", "input", "",
        "",
    ),
    "addend": Tensor(
        3472, "x", "input", "",
        "post_add",
    ),
    "dgate": Tensor(
        3616, "x", "gradient", "gate",
        "",
    ),
    "dmod_scale": Tensor(
        3760, "broadcast", "gradient", "mod_scale",
        "",
    ),
    "dmod_shift": Tensor(
        3904, "broadcast", "gradient", "mod_shift",
        "",
    ),
    "dpre_scale": Tensor(
        4048, "broadcast", "gradient", "pre_scale",
        "",
    ),
    "dpre_bias": Tensor(
        4192, "broadcast", "gradient", "pre_bias",
        "",
    ),
    "dpre_skip": Tensor(
        4336, "broadcast", "gradient", "pre_skip",
        "",
    ),
    "daddend": Tensor(
        4480, "x", "gradient", "addend",
        "",
    ),
    "y_scale": Tensor(
        4624, "scale", "output", "",
        "y_scales scales",
    ),
    "global_scale": Tensor(
        4768, "scalar", "input", "",
        "",
    ),
    "amax": Tensor(
        4912, "scalar", "updated", "",
        "",
    ),
    "amax_bound": Tensor(
        5056, "scalar", "input", "",
        "scale_ub",
    ),
    "mask": Tensor(
        5200, "x", "output", "",
        "dropout_mask",
    ),
    "mask1": Tensor(
        5344, "x", "output", "",
        "dropout_mask1",
    ),
    "x1": Tensor(
        5488, "x", "input", "",
        "",
    ),
    "gamma1": Tensor(
        5632, "parameter", "input", "",
        "weight1",
    ),
    "beta1": Tensor(
        5776, "parameter", "input", "",
        "bias1",
    ),
    "y1": Tensor(
        5920, "x", "output", "",
        "",
    ),
    "dy1": Tensor(
        6064, "x", "incoming", "y1",
        "",
    ),
    "dx1": Tensor(
        6208, "x", "gradient", "x1",
        "",
    ),
    "dgamma1": Tensor(
        6352, "parameter", "gradient", "gamma1",
        "",
    ),
    "dbeta1": Tensor(
        6496, "parameter", "gradient", "beta1",
        "",
    ),
}

BROADCASTS = ["sample", "frame", "token", "position", "column", "row", "scalar"]

SCALE_FORMATS = ["f32", "power-of-two", "e8m0", "e8m0-floor", "e4m3"]

FUSIONS = {
    "silu": 1 << 16,
    "gelu": 1 << 17,
    "relu": 1 << 18,
    "gate_after": 1 << 19,
    "gate_before": 1 << 20,
    "modulate": 1 << 21,
    "no_mod_shift": 1 << 22,
    "quant_static": 1 << 23,
    "quant_rows": 1 << 24,
    "quant_blocks": 1 << 25,
    "amax": 1 << 26,
    "amax_bound": 1 << 27,
    "row_scale": 1 << 28,
    "pre_scale": 1 << 29,
    "pre_bias": 1 << 30,
    "pre_skip": 1 << 31,
    "addend": 1 << 53,
    "dropout": 1 << 54,
    "second_input": 1 << 55,
    "second_output": 1 << 56,
    "row_groups": 1 << 57,
    "head_views": 1 << 58,
    "group_residual": 1 << 59,
    "sum": 1 << 60,
    "own_y_dtype": 1 << 61,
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
CALL_FLAGS |= FUSIONS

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
    "gelu_tanh": 1 << 47,
    "sigmoid_gate": 1 << 48,
    "approximate_tanh": 1 << 49,
    "plain_mod_scale": 1 << 50,
    "inverse_scale": 1 << 51,
    "backward_from_y": 1 << 52,
}

# The inputs that each call flag brings.
INPUTS_OF_FLAG = {
    1 << 12: "running_mean",
    1 << 10: "residual",
    1 << 14: "residual",
    1 << 28: "row_scale",
    1 << 29: "pre_scale",
    1 << 30: "pre_bias",
    1 << 55: "x1",
    1 << 31: "pre_skip",
    1 << 59: "residual",
    1 << 20: "gate",
    1 << 56: "gamma1",
    1 << 21: "mod_scale",
    1 << 53: "addend",
    1 << 19: "gate",
    1 << 23: "y_scale",
    1 << 26: "amax",
    1 << 27: "amax_bound",
}
