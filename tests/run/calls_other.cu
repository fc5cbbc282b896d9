// The other unit of calls.cu.

__device__ int descend(const int* nodes, int node, int depth) {
  const int next = nodes[node];
  if (depth == 0 || next % 3 == 0) return next;
  return descend(nodes, next, depth - 1) * descend(nodes, next + 1, depth - 1) % 1000;
}

/// All 48 values are live at once, so it spills if it has 32 registers.
__global__ void crowded(const int* nodes, int* out) {
  int values[48];
#pragma unroll
  for (int i = 0; i < 48; ++i) values[i] = nodes[i * 32 + threadIdx.x];
#pragma unroll 1
  for (int round = nodes[1]; round != 0; --round) {
#pragma unroll
    for (int i = 0; i < 48; ++i) values[i] ^= values[(i + 1) % 48] + round;
  }
  int sum = 0;
#pragma unroll
  for (const int value : values) sum += value;
  out[threadIdx.x] = sum;
}

void launch_other(const int* nodes, int* out) { crowded<<<1, 32>>>(nodes, out); }
