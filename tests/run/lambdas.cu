// Extended lambdas, whose captures have no names in the debug information. The buffers differ in
// size.
template <class Body>
__global__ void for_each(Body body) {
  body(static_cast<int>(threadIdx.x));
}

static float* buffer(int bytes) {
  float* memory = nullptr;
  cudaMalloc(&memory, bytes);
  return memory;
}

struct Layer {
  int count;
  const float* weights;
};

namespace scene {

template <int steps>
void draw(const float* volume, float* image, const Layer& given) {
  const float *const table = buffer(108), *const unused = nullptr;
  const Layer layer = given;
  const int first = unused == nullptr ? 1 : 0;
  for_each<<<1, 1>>>([=] __device__(int thread) {
    float light = 0;
    for (int i = first; i < steps; ++i) light += table[i] * volume[i] + layer.weights[thread];
    image[thread] = light;
  });
  float *const left = buffer(200), *const right = buffer(204);
  for_each<<<1, 1>>>(
      [right, left] __host__ __device__(int thread) { left[thread] = right[thread]; });
}

}  // namespace scene

int main() {
  scene::draw<3>(buffer(100), buffer(104), {1, buffer(112)});
  return cudaDeviceSynchronize();
}
