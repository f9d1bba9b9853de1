# Each side of the sizes at which `cuda` changes its path, or how a path divides its work.
version: 1
dtypes: [f32, f16, bf16]
cases:
  - ops: [group_norm, instance_norm, batch_norm]
    groups: 4
    shapes: ["2,C=4/8/24/128/136/256/264/328,S=15/16/33", "1,8,S=1023/1024/1025", "B=1/5,40,7,9"]
    calls: [channels-last, channels-last/silu]
    fills: [varied]
    count: 300
  - ops: [group_norm, instance_norm, batch_norm]
    groups: 4
    shapes: ["B=1/3,C=4/12,S=120/128/520/1032", "17,4,128", "1,68,128"]
    calls: [plain, silu]
    fills: [varied]
    count: 150
  - ops: [group_norm, instance_norm, batch_norm]
    groups: 4
    shapes: [3x24x11x13, 2x8x1100]
    options: channels-last
    count: 200
  - ops: [group_norm, instance_norm, batch_norm]
    groups: 4
    shapes: [3x24x8x17]
    calls: [no-dx, no-gamma/no-beta, inference, in-place/in-place-grad, no-dx/channels-last, inference/channels-last]
    fills: [varied]
    count: 54
  - ops: [layer_norm, rms_norm]
    shapes: ["2,3,H=8/16/24/136/512/520/1544", "3,50,40"]
    calls:
      - residual
      - residual/dsum/dresidual/in-place
      - residual/quant-static/dtypes=y:e4m3
      - quant-rows/dtypes=y:e4m3
      - modulate
      - modulate/no-mod-shift/no-gamma/broadcast=mod_scale:token
      - gate-before
      - gate-after/no-dgamma
    fills: [varied]
    count: 300
  # Too large to hold where there are no clusters, as in the emulator.
  - ops: [group_norm, batch_norm]
    dtypes: [f32, bf16]
    groups: 2
    shapes: [2x8x7000]
    calls: [plain, silu, channels-last, channels-last/silu/no-dx]
    fills: [varied]
    count: 8
