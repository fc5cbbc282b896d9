// The hooks that go into kernels; docs/hooks.md describes each. This header is light: no CUB, no
// JSON.
//
// Any subset of a warp may execute a hook. Operands are evaluated once. In host code, and outside a
// frame, hooks record nothing. With DVRPROF_DISABLE defined they are the bare expressions.
#pragma once

#ifdef __CUDACC_RTC__
#error "dvrprof's hooks need the standard library, which NVRTC lacks; build the kernel with nvcc"
#endif

#include "dvrprof/detail/hide_macros.inc"

#include "dvrprof/dynamic_shared.hpp"
#include "dvrprof/pointer.hpp"
#include "dvrprof/record/operands.hpp"

/// (x, y), or a row-major index: what this thread does from now on is for that pixel.
#define DVRPROF_PIXEL(...) DVRPROF_DETAIL_DO(bind_pixel, "p", "", __VA_ARGS__)
/// (x, y, width, height): what this thread does from now on is for all of those pixels.
#define DVRPROF_TILE(...) DVRPROF_DETAIL_DO(bind_tile, "p", "", __VA_ARGS__)
/// What this thread does from now on is for no pixel.
#define DVRPROF_NO_PIXEL() DVRPROF_DETAIL_DO(clear_pixel, "p", "", 0)

/// Names a phase, up to the end of the enclosing braces. All names are string literals.
#define DVRPROF_SCOPE(name) DVRPROF_DETAIL_SCOPE("" name)
/// Goes at the top of a loop's body. It is a scope, and counts the idle lanes of each iteration.
#define DVRPROF_LOOP(name)       \
  DVRPROF_DETAIL_SCOPE("" name); \
  DVRPROF_DETAIL_DO(iterate, "i", "" name, 0)
/// Names the pass of the launch that executes it.
#define DVRPROF_PASS(name) DVRPROF_DETAIL_DO(name_pass, "n", "" name, 0)
/// (name, n): adds n to the pixel's count of that name.
#define DVRPROF_COUNT(name, ...) DVRPROF_DETAIL_DO(add_count, "c", "" name, __VA_ARGS__)
/// (condition): records which lanes go which way, and yields the condition as a bool.
#define DVRPROF_BRANCH(...) \
  DVRPROF_DETAIL_WRAP(branch, "b", #__VA_ARGS__, static_cast<bool>(__VA_ARGS__))

/// (lvalue): records a read, and yields the same lvalue, const.
#define DVRPROF_LOAD(...) DVRPROF_DETAIL_WRAP(load, "a", #__VA_ARGS__, __VA_ARGS__)
/// (lvalue, value): records a write, and assigns.
#define DVRPROF_STORE(lvalue, ...) \
  DVRPROF_DETAIL_CHOOSE_STORE(__VA_ARGS__)(#lvalue, #lvalue ", " #__VA_ARGS__, lvalue, __VA_ARGS__)
/// (pointer): records an atomic, and yields the pointer, as in atomicAdd(DVRPROF_ATOMIC(&sum), 1).
#define DVRPROF_ATOMIC(...) DVRPROF_DETAIL_WRAP(atomic_at, "a", #__VA_ARGS__, __VA_ARGS__)
/// (pointer, bytes): records an access that is made elsewhere. It touches no memory.
#define DVRPROF_RECORD_LOAD(...) DVRPROF_DETAIL_DO(load_range, "a", #__VA_ARGS__, __VA_ARGS__)
#define DVRPROF_RECORD_STORE(...) DVRPROF_DETAIL_DO(store_range, "a", #__VA_ARGS__, __VA_ARGS__)

/// (pointer): __ldg, and the loads with a cache operator.
#define DVRPROF_LDG(...) __ldg(DVRPROF_DETAIL_WRAP(load_at, "a", #__VA_ARGS__, __VA_ARGS__))
#define DVRPROF_LDCA(...) __ldca(DVRPROF_DETAIL_WRAP(load_at, "a", #__VA_ARGS__, __VA_ARGS__))
#define DVRPROF_LDCS(...) __ldcs(DVRPROF_DETAIL_WRAP(load_at, "a", #__VA_ARGS__, __VA_ARGS__))
#define DVRPROF_LDLU(...) __ldlu(DVRPROF_DETAIL_WRAP(bypass_at, "a", #__VA_ARGS__, __VA_ARGS__))
#define DVRPROF_LDCG(...) __ldcg(DVRPROF_DETAIL_WRAP(bypass_at, "a", #__VA_ARGS__, __VA_ARGS__))
#define DVRPROF_LDCV(...) __ldcv(DVRPROF_DETAIL_WRAP(bypass_at, "a", #__VA_ARGS__, __VA_ARGS__))

/// (pointer, value): the stores with a cache operator.
#define DVRPROF_STWB(pointer, ...) \
  __stwb(DVRPROF_DETAIL_WRAP(store_at, "a", #pointer, pointer), __VA_ARGS__)
#define DVRPROF_STCG(pointer, ...) \
  __stcg(DVRPROF_DETAIL_WRAP(store_at, "a", #pointer, pointer), __VA_ARGS__)
#define DVRPROF_STCS(pointer, ...) \
  __stcs(DVRPROF_DETAIL_WRAP(store_at, "a", #pointer, pointer), __VA_ARGS__)
#define DVRPROF_STWT(pointer, ...) \
  __stwt(DVRPROF_DETAIL_WRAP(store_at, "a", #pointer, pointer), __VA_ARGS__)

/// (T, texture, coordinates...): tex3D<T>(texture, coordinates...), and so on.
#define DVRPROF_TEX1DFETCH(T, ...) DVRPROF_DETAIL_FETCH(tex1Dfetch, T, #__VA_ARGS__, __VA_ARGS__)
#define DVRPROF_TEX1D(T, ...) DVRPROF_DETAIL_FETCH(tex1D, T, #__VA_ARGS__, __VA_ARGS__)
#define DVRPROF_TEX2D(T, ...) DVRPROF_DETAIL_FETCH(tex2D, T, #__VA_ARGS__, __VA_ARGS__)
#define DVRPROF_TEX3D(T, ...) DVRPROF_DETAIL_FETCH(tex3D, T, #__VA_ARGS__, __VA_ARGS__)

#include "dvrprof/detail/restore_macros.inc"
