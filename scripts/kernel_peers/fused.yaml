# Each fusion at two sizes of real models. The loose rule lets a peer that rounds to bf16 be timed.
version: 1
cases:
  - rms_norm/bf16/16384x4096/inference/residual/quant-static/dtypes=y:e4m3/tile=63/fill=varied
  - rms_norm/bf16/2048x8192/inference/residual/quant-static/dtypes=y:e4m3/tile=63/fill=varied
  - rms_norm/bf16/16384x4096/inference/residual/in-place/quant-static/dtypes=y:e4m3/tile=63/fill=varied
  - rms_norm/bf16/2048x8192/inference/residual/in-place/quant-static/dtypes=y:e4m3/tile=63/fill=varied
  - group_norm/bf16/32x256x56x56/groups=32/silu/channels-last/tile=3/fill=varied
  - group_norm/bf16/2x320x64x64/groups=32/silu/channels-last/fill=varied
  - layer_norm/bf16/4x4096x3072/no-gamma/no-beta/modulate/fill=varied
  - layer_norm/bf16/32x256x1152/no-gamma/no-beta/modulate/fill=varied
  - rms_norm/bf16/16384x4096/gate-after/tile=63/fill=varied
  - rms_norm/bf16/262144x128/gate-after/tile=63/fill=varied
tolerances:
  - {tensors: [y, dx, dgate], atol: 1, rtol: 0.15}
  - {tensors: [dgamma, dbeta, dmod_scale, dmod_shift], atol: 30, rtol: 0.2}
