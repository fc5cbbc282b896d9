"""An extension's kernel on PyTorch's tensors. Each of its 512 warps makes 64 loads."""
import os

import torch
from torch.utils.cpp_extension import load_inline

extension = load_inline(
    "marcher", "void render(torch::Tensor table, torch::Tensor image);", r"""
__global__ void march(const float* table, float* image, int steps) {
  float light = 0;
  for (int z = 0; z < steps; ++z) light += table[z * 128 + threadIdx.x];
  image[blockIdx.x * 128 + threadIdx.x] = light;
}
void render(torch::Tensor table, torch::Tensor image) {
  march<<<128, 128>>>(table.data_ptr<float>(), image.data_ptr<float>(), 64);
}""", functions=["render"], extra_cuda_cflags=["-lineinfo"], build_directory=os.getcwd())
table, image = torch.ones(64 * 128, device="cuda"), torch.zeros(128, 128, device="cuda")
extension.render(table, image)
print(image.cpu().numpy().mean())
