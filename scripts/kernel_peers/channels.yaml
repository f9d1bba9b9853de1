# The shapes of the `bench` suite, in both layouts. PyTorch keeps partial sums in bf16, so it would
# not pass there and would not be timed. This rule is loose enough for it, and is for nothing else.
version: 1
ops: [group_norm, instance_norm, batch_norm]
dtypes: [f32, bf16]
groups: 32
shapes: [32x256x56x56, 2x320x64x64]
calls: [plain, channels-last]
tolerances:
  - {dtype: bf16, tensors: [y, dx], atol: 1, rtol: 0.1}
  - {dtype: bf16, tensors: [dgamma, dbeta], atol: 300, rtol: 0.2}
