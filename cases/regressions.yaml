# Calls that have broken real libraries.
version: 1
fills: [normal, varied]
cases:
  # A racy dgamma is right at (2,3,4,5) and wrong at (4,2,2,4).
  - {ops: layer_norm, axis: 1, shapes: [4x2x2x4, 2x3x4x5], calls: plain}
  # dx is written although nobody asked for it.
  - {ops: group_norm, groups: 2, shapes: [2x4x3x3, 3x8x5], calls: no-dx}
  # Gradients are shaped as if x were flattened.
  - {ops: [layer_norm, rms_norm], shapes: 2x3x768, calls: plain}
  - {ops: [layer_norm, rms_norm], axis: 1, shapes: 6x768x1x1, calls: plain}
  # Inference, with the scale and the bias each there or not.
  - ops: layer_norm
    shapes: [2x3x64, 4x2x2x4]
    options: inference
    calls: [plain, no-gamma, no-beta, no-gamma/no-beta]
  # dbeta is copied from dy instead of summed over the batch.
  - {shapes: ["B=2/3/5,4,6"], calls: plain}
