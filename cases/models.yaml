# The shapes and eps of well-known models, at small batches.
version: 1
dtypes: [f32, f16, bf16]
fills: [normal, varied]
cases:
  # GPT-2, small to XL
  - {ops: layer_norm, eps: 1e-5, shapes: ["B=1,S=1/1024,H=768/1024/1280/1600"]}
  # BERT, base and large
  - {ops: layer_norm, eps: 1e-12, shapes: ["B=2,S=128/512,H=768/1024"]}
  # Llama 7B, 13B and 70B: decoding, and a prompt
  - {ops: rms_norm, eps: [1e-5, 1e-6], shapes: ["B=1,S=1/7/256,H=4096/5120/8192"]}
  # ViT-B/16, ViT-L/16 and ViT-H/14
  - {ops: layer_norm, eps: 1e-6, shapes: [2x197x768, 2x197x1024, 2x257x1280]}
  # ResNet-50
  - ops: batch_norm
    eps: 1e-5
    calls: [plain, running, inference, channels-last]
    shapes: [2x64x112x112, 2x256x56x56, 2x512x28x28, 2x1024x14x14, 2x2048x7x7]
  # Stable Diffusion's U-Net
  - ops: group_norm
    groups: 32
    eps: [1e-5, 1e-6]
    calls: [plain, channels-last]
    shapes: [2x320x64x64, 2x640x32x32, 2x1280x16x16, 2x2560x8x8]
