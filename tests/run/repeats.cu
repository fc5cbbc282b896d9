// Kernels that dvrprof runs several times, to time them or to try changes. Each adds to what its
// output holds, so the printed sum shows whether a launch took effect more than once.
// Usage: repeats KERNEL STEPS
#include <pthread.h>

#include <atomic>
#include <cstdio>
#include <string>
#include <thread>
#include <vector>

constexpr int columns = 200, rows = 120, side = 256;
__device__ unsigned long long finished_pixels;
__constant__ int least_steps;
__constant__ unsigned* constant_image;

__device__ int thread_x() { return static_cast<int>(blockIdx.x * blockDim.x + threadIdx.x); }
__device__ int thread_y() { return static_cast<int>(blockIdx.y * blockDim.y + threadIdx.y); }

__device__ unsigned long long nanoseconds() {
  unsigned long long now = 0;
  asm volatile("mov.u64 %0, %%globaltimer;" : "=l"(now));
  return now;
}

/// Rays are long in a disc at the bottom, and neighbours in y read neighbouring voxels.
__device__ unsigned cast_ray(const unsigned* volume, int x, int y) {
  const int steps = least_steps * ((x - 150) * (x - 150) + (y - 100) * (y - 100) < 400 ? 2 : 1);
  unsigned sum = 0;
#pragma unroll 1
  for (int step = 0; step < steps; ++step) sum += volume[x * side + y + step % 2];
  return sum;
}

__global__ void in_plane(const unsigned* volume, unsigned* image, int width, int height) {
  const int x = thread_x(), y = thread_y();
  if (x < width && y < height) image[y * width + x] += cast_ray(volume, x, y);
}

__global__ void in_line(const unsigned* volume, unsigned* image, int width, int height) {
  const int pixel = thread_x();
  if (pixel < width * height) image[pixel] += cast_ray(volume, pixel % width, pixel / width);
}

/// Writes through a pointer that it loads, to a variable, and to a surface.
__global__ void by_detours(const unsigned* volume, unsigned* const* images,
                           cudaSurfaceObject_t copy) {
  const int x = thread_x(), y = thread_y();
  if (x >= columns) return;
  const unsigned value = surf2Dread<unsigned>(copy, 4 * x, y) + cast_ray(volume, x, y);
  surf2Dwrite(value, copy, 4 * x, y);
  images[0][y * columns + x] += value;
  atomicAdd(&finished_pixels, 1);
}

template <bool has_barrier>
__global__ void with_neighbours(const unsigned* volume, unsigned* image) {
  const int x = thread_x(), y = thread_y();
  unsigned value = cast_ray(volume, x, y);
  if constexpr (has_barrier) {
    __shared__ unsigned tile[8][32];
    tile[threadIdx.y][threadIdx.x] = value;
    __syncthreads();
    value = tile[7 - threadIdx.y][threadIdx.x];
  } else {
    value = __shfl_xor_sync(~0U, value, 16);
  }
  if (x < columns) image[y * columns + x] += value;
}

/// The order of its output is that in which the threads run.
__global__ void appending(const unsigned* volume, unsigned* list) {
  const int x = thread_x(), y = thread_y();
  if (x < columns) list[atomicAdd(&finished_pixels, 1)] += cast_ray(volume, x, y);
}

/// Each block reads 1 KiB that the block above it reads too, and 1 KiB that the one below does.
__global__ void overlapping(const unsigned* volume, unsigned* image) {
  const unsigned own = (blockIdx.y * gridDim.x + blockIdx.x) * 256 + threadIdx.y * 32 + threadIdx.x;
  const unsigned sum = volume[own] + volume[own + gridDim.x * 256];
  if (thread_x() < columns || sum == ~0U) image[thread_y() * columns + thread_x()] += sum;
}

__global__ void by_constant() { ++constant_image[threadIdx.x]; }

__global__ void printing(unsigned* image) {
  if (++image[threadIdx.x] == 1 && threadIdx.x == 0) printf("from the kernel\n");
}

/// The warp of the pixels 32 to 63 of row 4 waits for a fifth of a second.
__global__ void one_slow_warp(unsigned* image) {
  const int x = thread_x(), y = thread_y();
  if (blockIdx.x == 1 && y == 4) {
    const unsigned long long end = nanoseconds() + 200'000'000;
    while (nanoseconds() < end) __nanosleep(1'000'000);
  }
  if (x < columns) image[y * columns + x] += 1;
}

__global__ void waiting_for_host(const volatile unsigned* signal, unsigned* image) {
  while (*signal == 0) __nanosleep(1'000'000);
  ++image[thread_x()];
}

/// Adds 1 to the first half of the image.
__global__ void first_half(unsigned* const* images) { ++images[0][thread_x()]; }

/// Launches while another thread keeps writing to the image's second half, and to pinned memory.
/// Prints how many of that thread's writes were undone.
void launch_beside_writer(unsigned* image) {
  constexpr int half = columns * rows / 2;
  unsigned** images = nullptr;
  cudaMalloc(&images, sizeof image);
  cudaMemcpy(static_cast<void*>(images), static_cast<void*>(&image), sizeof image,
             cudaMemcpyDefault);
  volatile unsigned* pinned = nullptr;
  cudaMallocHost(&pinned, 4);
  *pinned = 0;
  std::atomic<bool> is_over = false;
  unsigned copies = 0, increments = 0, undone = 0;
  std::thread counter([&] {
    for (; !is_over; ++increments) *pinned = *pinned + 1, std::this_thread::yield();
  });
  std::thread writer([&] {
    for (std::vector<unsigned> values; !is_over; ++copies) {
      unsigned kept = 0;
      cudaMemcpy(&kept, image + half, 4, cudaMemcpyDefault);
      undone += kept != copies ? 1 : 0;
      values.assign(half, copies + 1);
      cudaMemcpy(image + half, values.data(), 4 * values.size(), cudaMemcpyDefault);
    }
  });
  for (int launch = 0; launch < 8; ++launch) first_half<<<half / 96, 96>>>(images);
  cudaDeviceSynchronize();
  is_over = true;
  writer.join(), counter.join();
  cudaMemset(image + half, 0, size_t{4} * half);
  std::printf("%u %u undone, ", undone, increments - *pinned);
}

/// The same for a thread that writes to the last word of a managed image, with no call.
void launch_beside_managed_writer(const unsigned* volume, unsigned* image) {
  volatile unsigned& word = image[columns * rows - 1];
  cudaDeviceSynchronize();
  std::atomic<bool> is_over = false;
  unsigned increments = 0;
  std::thread counter([&] {
    for (; !is_over; ++increments) word = word + 1, std::this_thread::yield();
  });
  pthread_setname_np(counter.native_handle(), "cuda_worker");  // nearly like the driver's threads
  in_line<<<8, 256>>>(volume, image, 64, 32);
  cudaDeviceSynchronize();
  is_over = true;
  counter.join();
  std::printf("%u undone, ", increments - word);
  cudaMemset(image, 0, size_t{4} * columns * rows);
}

int main(int /*count*/, char** words) {
  const std::string kernel = words[1];
  std::vector<unsigned> host(size_t{side} * side);
  for (size_t i = 0; i < host.size(); ++i) host[i] = i * 2654435761U >> 20;
  unsigned *volume = nullptr, *image = nullptr, **images = nullptr;
  cudaMalloc(&volume, 4 * host.size());
  cudaMemcpy(volume, host.data(), 4 * host.size(), cudaMemcpyDefault);
  constexpr int bytes = 4 * columns * rows;
  kernel.find("in_host") != std::string::npos   ? cudaMallocHost(&image, bytes)
  : kernel.find("managed") != std::string::npos ? cudaMallocManaged(&image, bytes)
                                                : cudaMalloc(&image, bytes);
  cudaMemset(image, 0, bytes);

  const int steps = std::stoi(words[2]);
  cudaMemcpyToSymbol(least_steps, &steps, sizeof steps);
  const dim3 block(32, 8), grid((columns + 31) / 32, rows / 8);
  if (kernel == "in_plane" || kernel == "in_host" || kernel == "managed" || kernel == "both")
    in_plane<<<grid, block>>>(volume, image, columns, rows);
  if (kernel == "in_line" || kernel == "both")
    in_line<<<(columns * rows + 255) / 256, 256>>>(volume, image, columns, rows);
  if (kernel == "barrier") with_neighbours<true><<<grid, block>>>(volume, image);
  if (kernel == "shuffle") with_neighbours<false><<<grid, block>>>(volume, image);
  if (kernel == "overlapping") overlapping<<<grid, block>>>(volume, image);
  if (kernel == "appending") appending<<<grid, block>>>(volume, image);
  cudaMemcpyToSymbol(constant_image, static_cast<void*>(&image), sizeof image);
  if (kernel == "by_constant_in_host") by_constant<<<1, 32>>>();
  if (kernel == "beside_writer") launch_beside_writer(image);
  if (kernel == "beside_managed_writer") launch_beside_managed_writer(volume, image);
  if (kernel == "waiting_for_host") {
    volatile unsigned* signal = nullptr;
    cudaMallocHost(&signal, 4);
    *signal = 0;
    waiting_for_host<<<48, 32>>>(signal, image);
    *signal = 1;
  }
  if (kernel == "printing") printing<<<1, 32>>>(image);
  if (kernel == "one_slow_warp") one_slow_warp<<<dim3(grid.x, rows), 32>>>(image);
  if (kernel == "by_detours" || kernel == "by_detours_in_host") {
    cudaMalloc(&images, sizeof image);
    cudaMemcpy(static_cast<void*>(images), static_cast<void*>(&image), sizeof image,
               cudaMemcpyDefault);
    const cudaChannelFormatDesc texel = cudaCreateChannelDesc<unsigned>();
    cudaResourceDesc array{};
    cudaMallocArray(&array.res.array.array, &texel, columns, rows, cudaArraySurfaceLoadStore);
    cudaMemcpy2DToArray(array.res.array.array, 0, 0, host.data(), bytes / rows, bytes / rows, rows,
                        cudaMemcpyDefault);
    cudaSurfaceObject_t copy = 0;
    cudaCreateSurfaceObject(&copy, &array);
    by_detours<<<grid, block>>>(volume, images, copy);
  }

  unsigned long long sum = 0, finished = 0;
  cudaMemcpy(host.data(), image, bytes, cudaMemcpyDefault);
  cudaMemcpyFromSymbol(&finished, finished_pixels, sizeof finished);
  for (int i = 0; i < columns * rows; ++i) sum += host[i] * (kernel == "appending" ? 1ULL : i + 1);
  std::printf("%llu %llu %s\n", sum, finished, cudaGetErrorName(cudaGetLastError()));
}
