// Types whose loads are compared with what nvcc makes of them.
#pragma once

#include <cstddef>

namespace testing {

template <class T, std::size_t count, std::size_t alignment = alignof(T)>
struct alignas(alignment) Array {
  T members[count];
};

template <class A, class B, class C>
struct Mixed {
  A a;
  B b;
  C c;
};

}  // namespace testing

// X(name, type)
// clang-format off
#define TEST_STRUCTS(X) \
  X(char_1, Array<char, 1>) \
  X(char_3, Array<char, 3>) \
  X(char_2_in_2, Array<char, 2, 2>) \
  X(char_4_in_4, Array<char, 4, 4>) \
  X(char_12_in_4, Array<char, 12, 4>) \
  X(short_1, Array<short, 1>) \
  X(short_3, Array<short, 3>) \
  X(short_6_in_4, Array<short, 6, 4>) \
  X(short_4_in_8, Array<short, 4, 8>) \
  X(short_8_in_16, Array<short, 8, 16>) \
  X(float_1, Array<float, 1>) \
  X(float_2, Array<float, 2>) \
  X(float_3, Array<float, 3>) \
  X(float_4, Array<float, 4>) \
  X(float_6, Array<float, 6>) \
  X(float_9, Array<float, 9>) \
  X(float_2_in_8, Array<float, 2, 8>) \
  X(float_6_in_8, Array<float, 6, 8>) \
  X(float_3_in_16, Array<float, 3, 16>) \
  X(float_4_in_16, Array<float, 4, 16>) \
  X(float_8_in_16, Array<float, 8, 16>) \
  X(float_8_in_32, Array<float, 8, 32>) \
  X(float_16_in_64, Array<float, 16, 64>) \
  X(double_1, Array<double, 1>) \
  X(double_3, Array<double, 3>) \
  X(double_2_in_16, Array<double, 2, 16>) \
  X(double_4_in_16, Array<double, 4, 16>) \
  X(float_int_float, Mixed<float, int, float>) \
  X(double_float_float, Mixed<double, float, float>) \
  X(float_double_float, Mixed<float, double, float>) \
  X(float_short_short, Mixed<float, short, short>) \
  X(char_char_int, Mixed<char, char, int>) \
  X(double_int_float, Mixed<double, int, float>)
// clang-format on
