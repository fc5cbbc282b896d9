"""A RawKernel that reads a 3D texture and a table. Each of its 512 warps makes 64 loads."""
import cupy
import numpy
from cupy.cuda import runtime, texture

march = cupy.RawKernel(r"""
extern "C" __global__ void march(cudaTextureObject_t volume, const float* table, float* image,
                                 int steps) {
  const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
  float light = 0;
  for (int z = 0; z < steps; ++z)
    light += table[int(tex3D<float>(volume, x * 0.5f, y * 0.5f, z) * 4)];
  image[y * 128 + x] = light;
}""", "march")
channel = texture.ChannelFormatDescriptor(32, 0, 0, 0, runtime.cudaChannelFormatKindFloat)
array = texture.CUDAarray(channel, 64, 64, 64)
array.copy_from(numpy.full((64, 64, 64), 0.5, numpy.float32))
volume = texture.TextureObject(
    texture.ResourceDescriptor(runtime.cudaResourceTypeArray, cuArr=array),
    texture.TextureDescriptor((runtime.cudaAddressModeClamp,) * 3, runtime.cudaFilterModeLinear,
                              runtime.cudaReadModeElementType))
table = cupy.array([4, 2, 1, 0], cupy.float32)
image = cupy.zeros((128, 128), cupy.float32)
march((8, 16), (16, 8), (volume, table, image, cupy.int32(64)))
print(image.get().mean())
