// live HOW: a renderer that draws when it is told to. Each line of its input is "FRAMES CAMERA
// WIDTH", and it answers with the frames and the pixels that it has drawn so far.
//
// The 8 columns from CAMERA on take 64 loads, and the others 1. A pixel's blue is CAMERA, and its
// red is its column.
#include <cstdio>
#include <iostream>
#include <string>
#include <vector>

constexpr int rows = 16;
__device__ unsigned long long drawn_pixels;

__global__ void draw(const int* volume, cudaTextureObject_t table, uchar4* image, int width,
                     int camera) {
  const int x = static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x),
            y = static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y);
  const int steps = x >= camera && x < camera + 8 ? 64 : 1;
  int green = tex1Dfetch<int>(table, y);
#pragma unroll 1
  for (int step = 0; step < steps; ++step) green += volume[step * 8 + x % 8];
  image[y * width + x] = make_uchar4(x, green, camera, 255);
  atomicAdd(&drawn_pixels, 1);
}

int main(int /*count*/, char** words) {
  const std::string how = words[1];
  int* volume = nullptr;
  cudaMalloc(&volume, 4096);
  cudaMemset(volume, 0, 4096);
  cudaResourceDesc source{cudaResourceTypeLinear};
  source.res.linear = {volume + 512, cudaCreateChannelDesc<int>(), 2048};
  const cudaTextureDesc sampling{};
  cudaTextureObject_t table = 0;
  cudaCreateTextureObject(&table, &source, &sampling, nullptr);
  cudaStream_t stream = nullptr;
  cudaStreamCreate(&stream);

  uchar4* images[2] = {};
  int drawn = 0;
  for (int frames = 0, camera = 0, width = 0, allocated = 0;
       std::cin >> frames >> camera >> width;) {
    std::vector<uchar4> shown(static_cast<size_t>(width) * rows);
    for (; frames > 0; --frames, ++drawn) {
      for (int i = 0; i < 2 && (allocated != width || how == "new_buffers"); ++i) {
        cudaFree(images[i]);
        cudaMalloc(&images[i], 4 * shown.size());
      }
      allocated = width;
      uchar4* const image = images[how == "swapped" ? drawn % 2 : 0];
      if (how == "graph") cudaStreamBeginCapture(stream, cudaStreamCaptureModeGlobal);
      draw<<<dim3(width / 8, rows / 4), dim3(8, 4), 0, stream>>>(volume, table, image, width,
                                                                 camera);
      if (how == "graph") {
        cudaGraph_t graph = nullptr;
        cudaGraphExec_t runnable = nullptr;
        cudaStreamEndCapture(stream, &graph);
        cudaGraphInstantiate(&runnable, graph, 0);
        cudaGraphLaunch(runnable, stream);
        cudaGraphExecDestroy(runnable), cudaGraphDestroy(graph);
      } else if (how != "redrawn") {
        cudaMemcpy(shown.data(), image, 4 * shown.size(), cudaMemcpyDeviceToHost);
      }
    }
    unsigned long long pixels = 0;
    cudaMemcpyFromSymbol(&pixels, drawn_pixels, sizeof pixels);
    std::printf("%d %llu %s\n", drawn, pixels, cudaGetErrorName(cudaGetLastError()));
    std::fflush(stdout);
  }
}
