# Each side of the sizes at which `cuda` changes its path, its tiles or its runs with the channels last.
version: 1
ops: [group_norm, instance_norm, batch_norm]
dtypes: [f32, f16, bf16]
groups: 4
cases:
  - shapes: ["2,C=4/8/24/128/136/256/264/328,S=15/16/33", "1,8,S=1023/1024/1025", "B=1/5,40,7,9"]
    calls: [channels-last]
    fills: [varied]
    count: 400
  - shapes: [3x24x11x13, 2x8x2100]
    options: channels-last
    count: 600
  - shapes: [3x24x11x13]
    options: channels-last
    calls: [no-dx, no-gamma/no-beta, inference, in-place/in-place-grad]
    fills: [varied]
    count: 36
