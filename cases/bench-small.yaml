# What `normcheck bench` times when every subject runs on the host.
version: 1
dtypes: [f32, bf16]
cases:
  - {ops: [layer_norm, rms_norm], shapes: [1024x768]}
  - {ops: [group_norm, instance_norm, batch_norm], groups: 32, shapes: [4x64x56x56]}
