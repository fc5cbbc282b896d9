// What the emulator's test programs share. Each is built on its own, as a user's would be.
#pragma once

#include <cuda_runtime.h>

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <numeric>
#include <random>
#include <vector>

#define CHECK(condition)                                                 \
  do {                                                                   \
    if (!(condition)) {                                                  \
      std::printf("%s:%d: FAILED %s\n", __FILE__, __LINE__, #condition); \
      std::exit(1);                                                      \
    }                                                                    \
  } while (0)
#define OK(call) CHECK((call) == cudaSuccess)

// These two go on after a wrong answer, so that one run on a GPU shows all that differ.
inline int wrong_answers = 0;
#define GIVES(wanted, ...) note_status(__FILE__, __LINE__, #__VA_ARGS__, (__VA_ARGS__), wanted)
#define NEAR(wanted, tolerance, ...) \
  note_number(__FILE__, __LINE__, #__VA_ARGS__, double(__VA_ARGS__), double(wanted), tolerance)

inline void note_status(const char* file, int line, const char* call, cudaError_t got,
                        cudaError_t wanted) {
  cudaGetLastError();
  if (got == wanted) return;
  std::printf("%s:%d: FAILED %s gives %s, not %s\n", file, line, call, cudaGetErrorName(got),
              cudaGetErrorName(wanted));
  wrong_answers++;
}

inline void note_number(const char* file, int line, const char* expression, double got,
                        double wanted, double tolerance) {
  if (std::abs(got - wanted) <= tolerance) return;
  std::printf("%s:%d: FAILED %s is %.9g, not %.9g\n", file, line, expression, got, wanted);
  wrong_answers++;
}

// CUDA 13 no longer tells a launch's bad shape from another bad argument.
constexpr cudaError_t bad_shape =
    CUDART_VERSION >= 13000 ? cudaErrorInvalidValue : cudaErrorInvalidConfiguration;

// Runs a CUB device algorithm: once to size the temporary storage, once for real.
#define CUB(algorithm, ...)                     \
  do {                                          \
    size_t bytes = 0;                           \
    OK(algorithm(nullptr, bytes, __VA_ARGS__)); \
    Dev<char> temp(bytes);                      \
    OK(algorithm(temp.p, bytes, __VA_ARGS__));  \
    OK(cudaDeviceSynchronize());                \
  } while (0)

template <class T>
struct Dev {
  T* p = nullptr;
  size_t n;
  explicit Dev(size_t count) : n(count) { OK(cudaMalloc(&p, n * sizeof(T))); }
  explicit Dev(const std::vector<T>& v) : Dev(v.size()) {
    OK(cudaMemcpy(p, v.data(), n * sizeof(T), cudaMemcpyHostToDevice));
  }
  Dev(const Dev&) = delete;
  ~Dev() { cudaFree(p); }
  std::vector<T> get(size_t count) const {
    std::vector<T> v(count);
    OK(cudaMemcpy(v.data(), p, count * sizeof(T), cudaMemcpyDeviceToHost));
    return v;
  }
  std::vector<T> get() const { return get(n); }
};

// n pseudo-random values below `limit` (0: any 64-bit value, converted to T).
template <class T>
std::vector<T> randoms(size_t n, uint64_t limit = 0) {
  static std::mt19937_64 rng(1);
  std::vector<T> v(n);
  for (T& x : v) x = T(limit ? rng() % limit : rng());
  return v;
}
