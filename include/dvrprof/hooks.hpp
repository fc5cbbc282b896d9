// The hooks that go into kernels. This header is light: no CUB, no JSON.
//
//   DVRPROF_PIXEL(x, y)           What this thread does from now on is for that pixel.
//   DVRPROF_LOAD(lvalue)          Records a read, and yields the same lvalue, const.
//   DVRPROF_STORE(lvalue, value)  Records a write, and assigns.
//   DVRPROF_SCOPE("name")         Names a phase, up to the end of the enclosing braces.
//
// Any subset of a warp may execute a hook. Operands are evaluated once. In host code, and outside a
// frame, hooks record nothing. With DVRPROF_DISABLE defined they are the bare expressions.
#pragma once

#include "dvrprof/detail/config.hpp"
#include "dvrprof/dynamic_shared.hpp"

#if DVRPROF_DETAIL_CUDA
#include <cuda_runtime.h>
#else
#include "dvrprof/cpu/cuda.hpp"
#endif

#if defined(DVRPROF_DISABLE) || (DVRPROF_DETAIL_CUDA && !defined(__CUDACC__))

#define DVRPROF_PIXEL(x, y) (static_cast<void>(x), static_cast<void>(y))
#define DVRPROF_LOAD(...) (__VA_ARGS__)
#define DVRPROF_STORE(lvalue, ...) ((lvalue) = __VA_ARGS__)
#define DVRPROF_SCOPE(name) static_cast<void>("" name)

#else

#define DVRPROF_DETAIL_QUOTE_(text) #text
#define DVRPROF_DETAIL_QUOTE(text) DVRPROF_DETAIL_QUOTE_(text)
#define DVRPROF_DETAIL_JOIN_(a, b) a##b
#define DVRPROF_DETAIL_JOIN(a, b) DVRPROF_DETAIL_JOIN_(a, b)

#ifdef __CUDACC__
#include "dvrprof/record/cuda_recorder.cuh"
#define DVRPROF_DETAIL_SITE(name) DVRPROF_DETAIL_QUOTE(__LINE__) "\0" __FILE__ "\0" name
#else
#include "dvrprof/record/cpu_hook.hpp"
#define DVRPROF_DETAIL_SITE(name)                                     \
  [] {                                                                \
    static ::dvrprof::detail::CpuSite site{__FILE__, __LINE__, name}; \
    return &site;                                                     \
  }()
#endif

#define DVRPROF_PIXEL(x, y) ::dvrprof::detail::bind_pixel(DVRPROF_DETAIL_SITE(""), (x), (y))
#define DVRPROF_LOAD(...) ::dvrprof::detail::load(DVRPROF_DETAIL_SITE(#__VA_ARGS__), (__VA_ARGS__))
#define DVRPROF_STORE(lvalue, ...) \
  (::dvrprof::detail::store(DVRPROF_DETAIL_SITE(#lvalue), (lvalue)) = __VA_ARGS__)
#define DVRPROF_SCOPE(name)                                          \
  const ::dvrprof::detail::Scope DVRPROF_DETAIL_JOIN(dvrprof_scope_, \
                                                     __COUNTER__)(DVRPROF_DETAIL_SITE("" name))

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

#ifdef __CUDACC__
using Site = const char*;
#else
using Site = CpuSite*;
#endif

template <Kind kind, class T>
DVRPROF_DETAIL_HD __forceinline__ void access(Site site, const T& value) {
  hook<kind, Split<T>::width, Split<T>::parts>(site,
                                               reinterpret_cast<u64>(__builtin_addressof(value)));
}

template <class T>
DVRPROF_DETAIL_HD __forceinline__ const T& load(Site site, const T& value) {
  access<Kind::load>(site, value);
  return value;  // NOLINT(bugprone-return-const-ref-from-parameter): that is the contract
}

template <class T>
DVRPROF_DETAIL_HD __forceinline__ T& store(Site site, T& value) {
  access<Kind::store>(site, value);
  return value;
}

template <class X, class Y>
DVRPROF_DETAIL_HD __forceinline__ void bind_pixel(Site site, X x, Y y) {
  hook<Kind::pixel>(site, pack_pixel(static_cast<long long>(x), static_cast<long long>(y)));
}

class Scope {
 public:
  DVRPROF_DETAIL_HD __forceinline__ explicit Scope(Site site) : site_(site) {
    hook<Kind::enter_scope>(site, 0);
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  DVRPROF_DETAIL_HD __forceinline__ ~Scope() noexcept(false) { hook<Kind::leave_scope>(site_, 0); }

 private:
  Site site_;
};

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail

#endif
