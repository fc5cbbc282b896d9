// The runtime API: memory, symbols, streams, events and errors.
#include <atomic>
#include <cstring>
#include <thread>

#include "check.hpp"

struct Big {
  int values[40];
};
__device__ int table[4] = {1, 2};
__device__ int* into_table = table + 1;
__constant__ float weights[3] = {0.5f, 1.5f};
__device__ __managed__ int managed_value = 3;

__global__ void set(int* p, int value) { *p = value; }
__global__ void append(int* p, int digit) { *p = *p * 10 + digit; }
__global__ void await(volatile int* flag) {
  while (!*flag) {
  }
}
__global__ void __launch_bounds__(64) bounded() {}
__global__ void use_symbols(int* out, int i, const __grid_constant__ Big big) {
  const int* volatile in_parameters = big.values;
  *out = *into_table + table[3] + int(weights[i]) + managed_value++ + in_parameters[i];
}

__global__ void spaces(int* out) {
  extern __shared__ int dynamic[];
  __shared__ int fixed[3];
  int local[2], last = 60000 / 4 - 1;
  out[1] = fixed[1];
  int* volatile pointers[] = {out, fixed, dynamic + last, local};
  for (int i = 0; i < 4; i++)
    *pointers[i] = i + int(10 * __isGlobal(pointers[i]) + 20 * __isShared(pointers[i]) +
                           40 * __isLocal(pointers[i]));
  int* heap = new int(out[0] + fixed[0] + dynamic[last] + local[0]);
  out[0] = *heap;
  delete heap;
  printf("device says %d %s %.2f %llx %c%%\n", -5, "text", 2.5f, 1ull << 40, 'z');
}

void test_memory() {
  Dev<int> out(2);
  CHECK(out.get()[0] == int(0xCDCDCDCD));
  spaces<<<1, 1, 60000>>>(out.p);
  CHECK(cudaGetLastError() == cudaErrorInvalidValue);
  OK(cudaFuncSetAttribute(spaces, cudaFuncAttributeMaxDynamicSharedMemorySize, 60000));
  spaces<<<1, 1, 60000>>>(out.p);
  CHECK((out.get() == std::vector<int>{96, int(0xCDCDCDCD)}));

  int ten = 10, *address;
  float weight = 100;
  OK(cudaMemcpyToSymbol(table, &ten, 4, 12));
  OK(cudaMemcpyToSymbolAsync(weights, &weight, 4, 8));
  weight = 0;  // a pageable source has been read by now
  use_symbols<<<1, 1>>>(out.p, 2, {{0, 0, 1000}});
  CHECK(out.get()[0] == 1115 && managed_value == 4);
  OK(cudaGetSymbolAddress((void**)&address, table));
  set<<<1, 1>>>(address + 2, 8);
  OK(cudaMemcpyFromSymbol(&ten, table, 4, 8));
  CHECK(ten == 8 && cudaMemcpyToSymbol(table, &ten, 4, 16) == cudaErrorInvalidValue);

  char *pitched, rows[3][5];
  size_t pitch, free, total, free_later;
  OK(cudaMemGetInfo(&free, &total));
  OK(cudaMallocPitch(&pitched, &pitch, 5, 3));
  OK(cudaMemset2D(pitched, pitch, 'a', 5, 3));
  OK(cudaMemcpy2D(pitched + pitch + 1, pitch, "wxyz", 2, 2, 2, cudaMemcpyHostToDevice));
  OK(cudaMemcpy2D(rows, 5, pitched, pitch, 5, 3, cudaMemcpyDefault));
  OK(cudaMemGetInfo(&free_later, &total));
  CHECK(!std::memcmp(rows, "aaaaaawxaaayzaa", 15) && free_later == free - 3 * pitch);
  CHECK(cudaMemcpy(pitched, rows, 3 * pitch + 1, cudaMemcpyHostToDevice) == cudaErrorInvalidValue);
  CHECK(cudaFree(pitched + 1) == cudaErrorInvalidValue && cudaFree(pitched) == cudaSuccess &&
        cudaFree(pitched) == cudaErrorInvalidValue);
  CHECK(cudaMalloc(&pitched, total + 1) == cudaErrorMemoryAllocation);

  int plain = 0, *managed, *temporary;
  cudaPointerAttributes attributes;
  auto type_of = [&](void* p) { return cudaPointerGetAttributes(&attributes, p), attributes.type; };
  OK(cudaMallocManaged(&managed, 4));
  CHECK(type_of(&plain) == cudaMemoryTypeUnregistered &&
        type_of(out.p + 1) == cudaMemoryTypeDevice && type_of(managed) == cudaMemoryTypeManaged);
  OK(cudaHostRegister(&plain, 4, cudaHostRegisterMapped));
  OK(cudaMallocAsync(&temporary, 4, nullptr));
  set<<<1, 1>>>(temporary, 6);
  OK(cudaMemcpyAsync(managed, temporary, 4, cudaMemcpyDefault));
  OK(cudaFreeAsync(temporary, nullptr));
  set<<<1, 1>>>(&plain, 7);
  OK(cudaStreamSynchronize(nullptr));
  CHECK(*managed == 6 && plain == 7 && type_of(&plain) == cudaMemoryTypeHost);
  OK(cudaHostUnregister(&plain));
  cudaGetLastError();
}

void test_errors() {
  set<<<0, 1>>>(nullptr, 0);
  CHECK(cudaPeekAtLastError() == bad_shape && cudaGetLastError() && !cudaGetLastError());
  CHECK(!std::strcmp(cudaGetErrorName(cudaErrorInvalidConfiguration),
                     "cudaErrorInvalidConfiguration"));
  bounded<<<1, 65>>>();
  CHECK(cudaGetLastError() != cudaSuccess && cudaSetDevice(1) == cudaErrorInvalidDevice &&
        cudaGetLastError());
  cudaDeviceProp properties;
  cudaFuncAttributes attributes;
  int blocks, threads;
  OK(cudaGetDeviceProperties(&properties, 0));
  OK(cudaFuncGetAttributes(&attributes, bounded));
  OK(cudaOccupancyMaxPotentialBlockSize(&blocks, &threads, set));
  CHECK(properties.major == 9 && attributes.maxThreadsPerBlock == 64 &&
        blocks * threads == properties.multiProcessorCount * 2048);
}

void test_streams() {
  int *value, *gate;
  OK(cudaMallocHost(&value, 4));
  OK(cudaMallocHost(&gate, 4));
  *value = *gate = 0;
  cudaStream_t blocking, independent;
  cudaEvent_t start, end;
  OK(cudaStreamCreate(&blocking));
  OK(cudaStreamCreateWithPriority(&independent, cudaStreamNonBlocking, -1));
  OK(cudaEventCreate(&start));
  OK(cudaEventCreate(&end));

  // Everything ordered after the gate must wait for it; the non-blocking stream must not.
  OK(cudaEventRecord(start, blocking));
  await<<<1, 1, 0, blocking>>>(gate);
  append<<<1, 1, 0, cudaStreamLegacy>>>(value, 2);
  append<<<1, 1, 0, cudaStreamPerThread>>>(value, 3);
  OK(cudaEventRecord(end, cudaStreamPerThread));
  append<<<1, 1, 0, independent>>>(value, 1);
  OK(cudaStreamSynchronize(independent));
  CHECK(*value == 1 && cudaEventQuery(end) == cudaErrorNotReady && !cudaGetLastError());
  OK(cudaStreamWaitEvent(independent, end));
  OK(cudaLaunchHostFunc(
      independent, [](void* p) { *static_cast<int*>(p) = *static_cast<int*>(p) * 10 + 4; }, value));
  cudaLaunchConfig_t config{1, 1, 0, independent};
  OK(cudaLaunchKernelEx(&config, append, value, 5));
  *(volatile int*)gate = 1;
  OK(cudaStreamSynchronize(independent));
  float milliseconds;
  OK(cudaEventElapsedTime(&milliseconds, start, end));
  CHECK(*value == 12345 && milliseconds > 0);

  // The default stream waits for a blocking stream, unless it is the per-thread one.
  *gate = 0;
  await<<<1, 1, 0, blocking>>>(gate);
  set<<<1, 1>>>(value, 9);
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
  OK(cudaStreamSynchronize(0));
  CHECK(*value == 9);
#else
  std::this_thread::sleep_for(std::chrono::milliseconds(30));
  CHECK(*value == 12345);
#endif
  *(volatile int*)gate = 1;
  OK(cudaStreamDestroy(blocking));
  OK(cudaDeviceSynchronize());
  CHECK(*value == 9 && cudaStreamQuery(blocking) == cudaErrorInvalidResourceHandle &&
        cudaGetLastError());

  std::vector<std::thread> threads;
  for (int t = 0; t < 4; t++)
    threads.emplace_back([t] {
      for (int i = 0; i < 50; i++) {
        Dev<int> d(std::vector<int>{t});
        append<<<1, 1, 0, cudaStreamPerThread>>>(d.p, i % 10);
        OK(cudaStreamSynchronize(cudaStreamPerThread));
        CHECK(d.get()[0] == t * 10 + i % 10);
      }
    });
  for (auto& thread : threads) thread.join();
}

int main() {
  test_memory();
  test_errors();
  test_streams();
  OK(cudaDeviceReset());
}
