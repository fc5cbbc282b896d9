// Pointers that record each use of an element, on the line where it happens. Declare an array as
// one, and the code that indexes it needs no hooks.
//
// Elements are real references, so whatever compiles with a T* means the same with these. That is
// also why the type has to say what is done with them.
#pragma once

#include "dvrprof/detail/hide_macros.inc"

#include <cstddef>
#include <type_traits>

#include "dvrprof/record/operands.hpp"

namespace dvrprof {

#ifdef DVRPROF_DISABLE

template <class T>
using LoadPointer = T*;
template <class T>
using StorePointer = T*;
template <class T>
using UpdatePointer = T*;

#else

namespace detail {
inline namespace DVRPROF_DETAIL_MODE {

/// An index that knows where it was written. nvcc gives a template's own line, so this is none.
struct Subscript {
  DVRPROF_DETAIL_INLINE constexpr Subscript(std::ptrdiff_t index, const char* in = __builtin_FILE(),
                                            u32 at = __builtin_LINE())
      : value(index), file(in), line(at) {}

  std::ptrdiff_t value;
  const char* file;
  u32 line;
};

/// It has the size and layout of a T*.
template <class T, bool loads, bool stores>
class Pointer {
  template <class From, class To>
  using IfConverts = std::enable_if_t<std::is_convertible_v<From*, To*>, int>;
  template <class N>
  using IfOffset = std::enable_if_t<std::is_integral_v<N> || std::is_enum_v<N>, int>;

 public:
  Pointer() = default;
  DVRPROF_DETAIL_INLINE constexpr Pointer(T* pointer) : raw_(pointer) {}
  template <class U, bool l, bool s, IfConverts<U, T> = 0>
  DVRPROF_DETAIL_INLINE constexpr Pointer(Pointer<U, l, s> other) : raw_(other.raw_) {}

  /// What is done through the plain pointer is not recorded. As a template, this brings in none of
  /// the built-in operators, which would be ambiguous with those below.
  template <class U, IfConverts<T, U> = 0>
  DVRPROF_DETAIL_INLINE constexpr operator U*() const {
    return raw_;
  }
  DVRPROF_DETAIL_INLINE constexpr explicit operator bool() const { return raw_ != nullptr; }

  DVRPROF_DETAIL_INLINE T& operator[](Subscript index) const {
    T* const element = raw_ + index.value;
#if DVRPROF_DETAIL_HOOKS
    if constexpr (loads) access<Kind::load>(SourceLine{index.file, index.line}, element);
    if constexpr (stores) access<Kind::store>(SourceLine{index.file, index.line}, element);
#endif
    return *element;
  }
  // These two can take no line, and so count for their own.
  DVRPROF_DETAIL_INLINE T& operator*() const { return (*this)[0]; }
  DVRPROF_DETAIL_INLINE T* operator->() const { return __builtin_addressof((*this)[0]); }

  template <class N, IfOffset<N> = 0>
  DVRPROF_DETAIL_INLINE constexpr Pointer operator+(N offset) const {
    return raw_ + offset;
  }
  template <class N, IfOffset<N> = 0>
  DVRPROF_DETAIL_INLINE friend constexpr Pointer operator+(N offset, Pointer pointer) {
    return pointer + offset;
  }
  template <class N, IfOffset<N> = 0>
  DVRPROF_DETAIL_INLINE constexpr Pointer operator-(N offset) const {
    return raw_ - offset;
  }
  DVRPROF_DETAIL_INLINE constexpr Pointer& operator+=(std::ptrdiff_t offset) {
    return *this = raw_ + offset;
  }
  DVRPROF_DETAIL_INLINE constexpr Pointer& operator-=(std::ptrdiff_t offset) {
    return *this = raw_ - offset;
  }
  DVRPROF_DETAIL_INLINE constexpr Pointer& operator++() { return *this += 1; }
  DVRPROF_DETAIL_INLINE constexpr Pointer& operator--() { return *this -= 1; }
  DVRPROF_DETAIL_INLINE constexpr Pointer operator++(int) { return raw_++; }
  DVRPROF_DETAIL_INLINE constexpr Pointer operator--(int) { return raw_--; }

  DVRPROF_DETAIL_INLINE friend constexpr std::ptrdiff_t operator-(Pointer a, Pointer b) {
    return a.raw_ - b.raw_;
  }
  DVRPROF_DETAIL_INLINE friend constexpr bool operator==(Pointer a, Pointer b) {
    return a.raw_ == b.raw_;
  }
  DVRPROF_DETAIL_INLINE friend constexpr bool operator!=(Pointer a, Pointer b) {
    return a.raw_ != b.raw_;
  }
  DVRPROF_DETAIL_INLINE friend constexpr bool operator<(Pointer a, Pointer b) {
    return a.raw_ < b.raw_;
  }
  DVRPROF_DETAIL_INLINE friend constexpr bool operator>(Pointer a, Pointer b) {
    return a.raw_ > b.raw_;
  }
  DVRPROF_DETAIL_INLINE friend constexpr bool operator<=(Pointer a, Pointer b) {
    return a.raw_ <= b.raw_;
  }
  DVRPROF_DETAIL_INLINE friend constexpr bool operator>=(Pointer a, Pointer b) {
    return a.raw_ >= b.raw_;
  }

 private:
  template <class, bool, bool>
  friend class Pointer;

  T* raw_;
};

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace detail

/// Each use of an element is a load.
template <class T>
using LoadPointer = detail::Pointer<T, true, false>;
/// Each use of an element is a store.
template <class T>
using StorePointer = detail::Pointer<T, false, true>;
/// Each use of an element is a load and then a store, as in sums[i] += x.
template <class T>
using UpdatePointer = detail::Pointer<T, true, true>;

#endif

}  // namespace dvrprof

#include "dvrprof/detail/restore_macros.inc"
