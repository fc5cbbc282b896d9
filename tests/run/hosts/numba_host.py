"""Draws three frames with Numba, and prints the sum of the last. Frame n takes 2n steps."""
import numpy as np
from numba import cuda, float32


@cuda.jit(lineinfo=True)
def march(volume, table, out, steps):
    x, y = cuda.grid(2)
    light = float32(0)
    for z in range(steps):
        light += volume[z, y, x] * table[z]  # @load
    out[y, x] = light


def main():
    density = cuda.to_device(np.ones((8, 32, 64), np.float32))
    picture = cuda.device_array((32, 64), np.float32)
    for steps in 2, 4, 6:
        march[(4, 4), (16, 8)](density, cuda.to_device(np.full(8, 0.125, np.float32)), picture,
                               steps)
        total = picture.copy_to_host().sum()
    print(total)


main()
