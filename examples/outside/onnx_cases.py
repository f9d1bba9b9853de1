"""Writes ONNX's own test cases for its norms as folders for `normcheck compare`.

python examples/outside/onnx_cases.py DIR | xargs -L1 normcheck compare
"""

import sys
from pathlib import Path

import numpy as np
import onnx

# The op, and the names of its inputs and outputs in order. ONNX updates a running variance with the
# biased one, which is not normcheck's definition, so those outputs are left out.
NODES = {
    "LayerNormalization": ("layer_norm", "x scale bias", "y mean inv_std_dev"),
    "RMSNormalization": ("rms_norm", "x scale", "y"),
    "GroupNormalization": ("group_norm", "x scale bias", "y"),
    "InstanceNormalization": ("instance_norm", "x scale bias", "y"),
    "BatchNormalization": ("batch_norm", "x scale bias running_mean running_var", "y"),
}


def export(case: Path, folder: Path) -> None:
    nodes = onnx.load(case / "model.onnx").graph.node
    if len(nodes) != 1 or nodes[0].op_type not in NODES:
        return
    op, inputs, outputs = NODES[nodes[0].op_type]
    given = {a.name: onnx.helper.get_attribute_value(a) for a in nodes[0].attribute}
    folder.mkdir(parents=True, exist_ok=True)
    for kind, names in (
        ("input", inputs.split()[: 3 if given.get("training_mode") else None]),
        ("output", outputs.split()),
    ):
        for name, path in zip(names, sorted(case.glob(f"test_data_set_0/{kind}_*.pb"))):
            np.save(folder / f"{name}.npy", onnx.numpy_helper.to_array(onnx.load_tensor(path)))
    flags = {"op": op, "eps": given.get("epsilon", 1e-5), "groups": given.get("num_groups")}
    flags["axis"] = given.get("axis", -1) if op in ("layer_norm", "rms_norm") else None
    print(folder, *(f"--{name}={value}" for name, value in flags.items() if value is not None))


if __name__ == "__main__":
    for case in sorted(Path(onnx.__file__).parent.glob("backend/test/data/node/test_*norm*")):
        export(case, Path(sys.argv[1], case.name))
