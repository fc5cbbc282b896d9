// CUDA's vector types. Their alignments are CUDA's, since they decide how an access splits.
#pragma once

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types
#define DVRPROF_DETAIL_VECTORS(name, T)                                         \
  struct name##1 { T x; };                                                      \
  struct alignas(2 * sizeof(T)) name##2 { T x, y; };                            \
  struct name##3 { T x, y, z; };                                                \
  struct alignas(sizeof(T) < 4 ? 4 * sizeof(T) : 16) name##4 { T x, y, z, w; }; \
  constexpr name##1 make_##name##1(T x) { return {x}; }                         \
  constexpr name##2 make_##name##2(T x, T y) { return {x, y}; }                 \
  constexpr name##3 make_##name##3(T x, T y, T z) { return {x, y, z}; }         \
  constexpr name##4 make_##name##4(T x, T y, T z, T w) { return {x, y, z, w}; }
// NOLINTEND(bugprone-macro-parentheses)

DVRPROF_DETAIL_VECTORS(char, signed char)
DVRPROF_DETAIL_VECTORS(uchar, unsigned char)
DVRPROF_DETAIL_VECTORS(short, short)
DVRPROF_DETAIL_VECTORS(ushort, unsigned short)
DVRPROF_DETAIL_VECTORS(int, int)
DVRPROF_DETAIL_VECTORS(uint, unsigned)
DVRPROF_DETAIL_VECTORS(long, long)
DVRPROF_DETAIL_VECTORS(ulong, unsigned long)
DVRPROF_DETAIL_VECTORS(longlong, long long)
DVRPROF_DETAIL_VECTORS(ulonglong, unsigned long long)
DVRPROF_DETAIL_VECTORS(float, float)
DVRPROF_DETAIL_VECTORS(double, double)
#undef DVRPROF_DETAIL_VECTORS

struct dim3 {
  unsigned x, y, z;

  constexpr dim3(unsigned width = 1, unsigned height = 1, unsigned depth = 1)
      : x(width), y(height), z(depth) {}
  constexpr dim3(uint3 size) : x(size.x), y(size.y), z(size.z) {}
  constexpr operator uint3() const { return {x, y, z}; }
};
