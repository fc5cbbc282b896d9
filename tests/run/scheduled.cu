// scheduled NAME: kernels whose blocks wait for each other, or for a few long threads.

#include <dvrprof/scheduler.hpp>
#include <string>

constexpr unsigned items = 1 << 15;

__device__ float churn(float value, unsigned steps) {
#pragma unroll 1
  for (unsigned step = 0; step < steps; ++step) {
    for (int i = 0; i < 8; ++i) value = value * value + 0.25F;
  }
  return value;
}

/// Each block works once the one `distance` before it has finished.
__global__ void relay(volatile unsigned* finished, unsigned distance, float* out) {
  if (threadIdx.x == 0 && blockIdx.x >= distance) {
    while (finished[blockIdx.x - distance] == 0) __nanosleep(1000);
  }
  __syncthreads();
  out[blockIdx.x * blockDim.x + threadIdx.x] = churn(static_cast<float>(threadIdx.x), 1000);
  __syncthreads();
  if (threadIdx.x == 0) finished[blockIdx.x] = 1;
}

/// Each block looks at one word, and then takes a ticket from another, 32 times over.
__global__ void crowd(volatile unsigned* polled, unsigned* tickets) {
#pragma unroll 1
  for (int round = 0; round < 32; ++round) {
    if (*polled != 0 || atomicAdd(tickets, 1) == ~0U) __nanosleep(1000);
  }
}

/// No result of its atomics is used. But with the fence, ptxas makes each iteration wait for the
/// atomic of the one before.
template <bool fences>
__global__ void scatter(unsigned steps, float* out) {
  const float weight = out[threadIdx.x];
#pragma unroll 1
  for (unsigned step = 0; step < steps; ++step) {
    if (step % 64 != 63)
      atomicMax(reinterpret_cast<unsigned*>(out) + (step * 32 + threadIdx.x),
                __float_as_uint(weight + static_cast<float>(step)));
  }
  if (fences) __threadfence();
}

/// Each item sums a series. One in 4,096 is `longest` terms long, and the others have up to 3.
struct Series {
  struct State {
    unsigned item, term, terms;
    float sum;
  };
  using Probe = float;

  float* out;
  unsigned longest;

  __device__ State seed(unsigned long long index) const {
    const auto item = static_cast<unsigned>(index);
    return {item, 0, item % 4096 == 7 ? longest : item % 4, 0};
  }
  __device__ State resume(State state) const { return state; }
  __device__ State suspend(State state) const { return state; }
  __device__ bool is_live(const State& state) const { return state.term < state.terms; }
  __device__ unsigned expected(const State& state) const { return state.terms - state.term; }
  __device__ bool probe(const State& state, unsigned ahead, Probe& value) const {
    value = churn(static_cast<float>(state.term + ahead) * 1e-4F, 16);
    return state.term + ahead < state.terms;
  }
  __device__ void fold(State& state, Probe value) const { state.sum += value; }
  __device__ void advance(State& state, unsigned terms) const { state.term += terms; }
  __device__ void finish(const State& state) const { out[state.item] = state.sum; }
};

__global__ void sum_plainly(Series series) {
  Series::State state = series.seed(blockIdx.x * blockDim.x + threadIdx.x);
#pragma unroll 1
  for (float value = 0; series.is_live(state); series.advance(state, 1)) {
    series.probe(state, 0, value);
    series.fold(state, value);
  }
  series.finish(state);
}

int main(int /*argc*/, char** argv) {
  const std::string name = argv[1];
  const auto number = static_cast<unsigned>(std::stoul(argv[2]));
  float* out = nullptr;
  unsigned* finished = nullptr;
  cudaMalloc(&out, sizeof(float) * items);
  cudaMalloc(&finished, sizeof(unsigned) * 64);
  cudaMemset(finished, 0, sizeof(unsigned) * 64);
  dvrprof::Splitter<Series::State> splitter(items);
  if (name == "relay") relay<<<8, 64>>>(finished, number, out);
  if (name == "crowd") crowd<<<1024, 1>>>(finished + number, finished);
  if (name == "scatter") scatter<false><<<1, 32>>>(number, out);
  if (name == "fenced") scatter<true><<<1, 32>>>(number, out);
  if (name == "plain") sum_plainly<<<items / 128, 128>>>({out, number});
  if (name == "split") splitter.run(Series{out, number}, items);
  return cudaDeviceSynchronize();
}
