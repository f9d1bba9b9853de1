"""What the usual names of classes, arguments and parameters mean."""

import re

# By role, a pattern for the whole of a name in lower case.
TENSOR_NAMES = {
    "gamma": r"(\w+_)?(weights?|gamma)|scale|gain|alpha|[wg]|a_2",
    "beta": r"(\w+_)?(bias|beta)|shift|offset|b|b_2",
    "running_mean": r"(running|moving)_mean",
    "running_var": r"(running|moving)_var(iance)?",
    "residual": r"residual|res|skip",
    "gate": r"gate|z",
    "mod_scale": r"mod_scale",
    "mod_shift": r"mod_shift",
}
SETTING_NAMES = {
    "eps": r"(\w+_)?eps(ilon)?",
    "momentum": r"momentum",
    "groups": r"(num_|n_?)?groups",
    "group_size": r"group_size",
    "size": r"normali[sz](ed|ation)_shape|(\w+_)?(features|channels|planes|dim)|d_model|n_embd"
    r"|(hidden|embed|embedding|feat|feature|model|input)_size|size|width|hidden|c_in|[cdn]",
    "axis": r"axis",
    "training": r"(is_)?train(ing)?|use_input_stats",
    "config": r"config|cfg",
    "return_sum": r"prenorm|return_residual",
}
ROLES = [*TENSOR_NAMES, *SETTING_NAMES]

# In order: an "rms_layernorm" is an RMS norm.
OP_NAMES = {
    "rms_norm": r"\brms|root mean square",
    "l2_norm": r"\bl ?2|^normalize$",
    "group_norm": r"group ?norm|\bgn\b",
    "instance_norm": r"instance ?norm",
    "batch_norm": r"batch ?norm|\bbn\b",
    "layer_norm": r"layer ?norm|\bln\b",
}
ACTIVATION_NAMES = {"silu": r"si ?lu|swish", "gelu": r"ge ?lu", "relu": r"\bre ?lu\b"}


def first_match(name: str, patterns: dict[str, str]) -> str | None:
    return next((key for key, p in patterns.items() if re.fullmatch(p, name.lower())), None)


def words_of(name: str) -> str:
    """LlamaRMSNorm2d is "llama rms norm 2 d"."""
    return " ".join(re.findall(r"RMS|[A-Z]+(?![a-z])|[A-Z]?[a-z]+|\d+", name)).lower()


def named_in(name: str, patterns: dict[str, str]) -> str | None:
    words = words_of(name)
    return next((key for key, p in patterns.items() if re.search(p, words)), None)


def op_named(name: str) -> str | None:
    return "rms_norm" if "rmsnorm" in name.lower() else named_in(name, OP_NAMES)


def spatial_axes_named(name: str) -> int | None:
    """The 2 of BatchNorm2d."""
    found = re.search(r"\b([123]) d\b", words_of(name))
    return int(found[1]) if found else None
