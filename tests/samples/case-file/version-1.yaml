version: 1
dtypes: &wide [f32, f64]
tolerances:
  - {ops: rms_norm, dtypes: *wide, tensors: [dx, dgamma], slack: 2}
  - {dtype: bf16, atol: 0.1, rtol: 0.02, fd_step: 1e-4, fd_atol: 0.1, fd_rtol: 0.02}
cases:
  - layer_norm/bf16/4x2x2x4/axis=1/fill=offset/seed=7
  - shapes: [[4, 2, 8], "B=1/2,H=8..24:8"]
    ops: [layer_norm, rms_norm]
    fills: varied
    eps: [1e-6]
    axis: -1
    options: in-place
    calls: [plain, no-gamma/inference]
    count: 20
  - {draw: pairs, ops: group_norm, groups: 2, count: 9, rounds: 1, max_width: 64, max_drawn: 4096}
