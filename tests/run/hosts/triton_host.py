"""A Triton kernel among PyTorch's own. Each of its 512 warps makes 64 loads."""
import torch
import triton
import triton.language as tl


@triton.jit
def march(table, image, steps):
    x, y = tl.arange(0, 128), tl.program_id(0)
    light = tl.zeros([128], tl.float32)
    for z in range(steps):
        light += tl.load(table + (z * 64 + y // 2) * 64 + x // 2)
    tl.store(image + y * 128 + x, light)


table, image = torch.ones(64 ** 3, device="cuda"), torch.zeros(128, 128, device="cuda")
march[(128,)](table, image, 64)
print(image.cpu().numpy().mean())
