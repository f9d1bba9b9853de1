# What `normcheck bench` times on a GPU.
version: 1
dtypes: [f32, bf16]
cases:
  - {ops: [layer_norm, rms_norm], shapes: [16384x768, 16384x4096, 16384x8192, 4096x16384]}
  - {ops: [group_norm, instance_norm, batch_norm], groups: 32, shapes: [32x256x56x56, 2x320x64x64]}
