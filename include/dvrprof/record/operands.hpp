// What the macros of hooks.hpp expand to: functions that take their operands apart, and call the
// back end's hook.
#pragma once

#include <type_traits>

#include "dvrprof/record/hook.hpp"

// The preprocessor cannot tell the commas in template arguments from the comma after a store's
// lvalue. With one comma, the store expands to a plain assignment, which a bit-field needs. With
// more, it expands to a function call, so that the compiler splits the arguments.
#define DVRPROF_DETAIL_PICK(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, chosen, ...) chosen
#define DVRPROF_DETAIL_CHOOSE_STORE(...)                                                           \
  DVRPROF_DETAIL_JOIN(DVRPROF_DETAIL_STORE_, DVRPROF_DETAIL_PICK(__VA_ARGS__, N, N, N, N, N, N, N, \
                                                                 N, N, N, N, N, N, N, N, 1, ))
#define DVRPROF_DETAIL_JOIN_(a, b) a##b
#define DVRPROF_DETAIL_JOIN(a, b) DVRPROF_DETAIL_JOIN_(a, b)

#if !DVRPROF_DETAIL_HOOKS

#define DVRPROF_DETAIL_DO(function, letter, text, ...) ::dvrprof::detail::ignore(text, __VA_ARGS__)
#define DVRPROF_DETAIL_WRAP(function, letter, text, ...) (__VA_ARGS__)
#define DVRPROF_DETAIL_SCOPE(name) static_cast<void>(name)
#define DVRPROF_DETAIL_STORE_1(text, all, lvalue, value) \
  ((lvalue) = value)  // NOLINT(*-parentheses)
#define DVRPROF_DETAIL_STORE_N(text, all, ...) ::dvrprof::detail::assign(__VA_ARGS__)
#define DVRPROF_DETAIL_FETCH(function, T, text, ...) function<T>(__VA_ARGS__)

#else

#define DVRPROF_DETAIL_DO(function, letter, text, ...) \
  ::dvrprof::detail::function(DVRPROF_DETAIL_SITE(letter, text), __VA_ARGS__)
#define DVRPROF_DETAIL_WRAP(function, letter, text, ...) \
  ::dvrprof::detail::function(DVRPROF_DETAIL_SITE(letter, text), (__VA_ARGS__))
#define DVRPROF_DETAIL_SCOPE(name)                                   \
  const ::dvrprof::detail::Scope DVRPROF_DETAIL_JOIN(dvrprof_scope_, \
                                                     __COUNTER__)(DVRPROF_DETAIL_SITE("s", name))
#define DVRPROF_DETAIL_STORE_1(text, all, lvalue, value)                              \
  (::dvrprof::detail::store_hook<true>(DVRPROF_DETAIL_SITE("a", text)),               \
   (::dvrprof::detail::store_hook<false>(DVRPROF_DETAIL_SITE("a", text)), (lvalue)) = \
       value)  // NOLINT(*-parentheses)
#define DVRPROF_DETAIL_STORE_N(text, all, ...) DVRPROF_DETAIL_DO(store, "a", all, __VA_ARGS__)
#define DVRPROF_DETAIL_FETCH(function, T, text, ...) \
  DVRPROF_DETAIL_DO(hooked_##function<T>, "a", text, __VA_ARGS__)

#endif

namespace dvrprof::detail {
inline namespace DVRPROF_DETAIL_MODE {

template <class... Operands>
DVRPROF_DETAIL_INLINE void ignore(Operands... /*operands*/) {}

/// Assigns `value` to `lvalue`. The default for Value lets `value` be a list in braces.
template <class T, class Value = std::remove_cv_t<T>>
DVRPROF_DETAIL_INLINE void assign(T& lvalue, Value&& value) {
  lvalue = static_cast<Value&&>(value);
}

#if DVRPROF_DETAIL_HOOKS

/// Records an access to `*pointer`, and returns the pointer. `site` is a Site or a SourceLine.
template <Kind kind, class Where, class T>
DVRPROF_DETAIL_INLINE T* access(Where site, T* pointer) {
  // The compiler makes a volatile load bypass L1.
  constexpr Kind real = kind == Kind::load && std::is_volatile_v<T> ? Kind::uncached_load : kind;
  hook<real, Split<T>::width, Split<T>::parts>(site, reinterpret_cast<u64>(pointer));
  return pointer;
}

/// Records a load. A bit-field binds as a temporary copy, so no global access is recorded for it.
template <class T>
DVRPROF_DETAIL_INLINE const T& load(Site site, const T& value) {
  return *access<Kind::load>(site, __builtin_addressof(value));
}

/// The overload for a temporary, such as a function's result. It adds a warning to the report.
template <class T>
DVRPROF_DETAIL_INLINE const T& load(Site site, const T&& value) {
  hook_temporary(site);
  return load(site, value);
}

template <class T, class Value = std::remove_cv_t<T>>
DVRPROF_DETAIL_INLINE void store(Site site, T& lvalue, Value&& value) {
  *access<Kind::store>(site, __builtin_addressof(lvalue)) = static_cast<Value&&>(value);
}

/// A function cannot return a reference to a bit-field, but the built-in comma passes one through.
/// So a store has a StoreHook on the lvalue and one on the assignment's result. The comma is
/// overloaded for only one of them: the second if the type may be a bit-field, else the first.
template <bool after>
struct StoreHook {
  Site site;
};

template <bool after>
DVRPROF_DETAIL_INLINE StoreHook<after> store_hook(Site site) {
  return {site};
}

template <class T>
constexpr bool may_be_bit_field =
    (std::is_integral_v<T> || std::is_enum_v<T>) && !std::is_volatile_v<T>;

template <class T, std::enable_if_t<!may_be_bit_field<T>, int> = 0>
DVRPROF_DETAIL_INLINE T& operator,(StoreHook<false> hook, T& lvalue) {
  return *access<Kind::store>(hook.site, __builtin_addressof(lvalue));
}

template <class T, std::enable_if_t<may_be_bit_field<T>, int> = 0>
DVRPROF_DETAIL_INLINE const T& operator,(StoreHook<true> hook, const T& stored) {
  return *access<Kind::store>(hook.site, __builtin_addressof(stored));
}

template <class T>
DVRPROF_DETAIL_INLINE T* load_at(Site site, T* pointer) {
  return access<Kind::load>(site, pointer);
}
template <class T>
DVRPROF_DETAIL_INLINE T* bypass_at(Site site, T* pointer) {
  return access<Kind::uncached_load>(site, pointer);
}
template <class T>
DVRPROF_DETAIL_INLINE T* store_at(Site site, T* pointer) {
  return access<Kind::store>(site, pointer);
}
template <class T>
DVRPROF_DETAIL_INLINE T* atomic_at(Site site, T* pointer) {
  return access<Kind::atomic>(site, pointer);
}

DVRPROF_DETAIL_INLINE void load_range(Site site, const volatile void* pointer, u64 bytes) {
  hook_range<Kind::load>(site, reinterpret_cast<u64>(pointer), bytes);
}
DVRPROF_DETAIL_INLINE void store_range(Site site, const volatile void* pointer, u64 bytes) {
  hook_range<Kind::store>(site, reinterpret_cast<u64>(pointer), bytes);
}

template <class T>
__device__ __forceinline__ T hooked_tex1Dfetch(Site site, cudaTextureObject_t texture, int index) {
  hook_fetch<0>(site, texture, {0, {}, index});
  return tex1Dfetch<T>(texture, index);
}
template <class T>
__device__ __forceinline__ T hooked_tex1D(Site site, cudaTextureObject_t texture, float x) {
  hook_fetch<1>(site, texture, {1, {x, 0, 0}, 0});
  return tex1D<T>(texture, x);
}
template <class T>
__device__ __forceinline__ T hooked_tex2D(Site site, cudaTextureObject_t texture, float x,
                                          float y) {
  hook_fetch<2>(site, texture, {2, {x, y, 0}, 0});
  return tex2D<T>(texture, x, y);
}
template <class T>
__device__ __forceinline__ T hooked_tex3D(Site site, cudaTextureObject_t texture, float x, float y,
                                          float z) {
  hook_fetch<3>(site, texture, {3, {x, y, z}, 0});
  return tex3D<T>(texture, x, y, z);
}

template <class X, class Y>
DVRPROF_DETAIL_INLINE void bind_pixel(Site site, X x, Y y) {
  hook<Kind::pixel>(site, pack_pixel(static_cast<long long>(x), static_cast<long long>(y)));
}
template <class Index>
DVRPROF_DETAIL_INLINE void bind_pixel(Site site, Index index) {
  hook_index(site, static_cast<long long>(index));
}
DVRPROF_DETAIL_INLINE void bind_tile(Site site, long long x, long long y, long long width,
                                     long long height) {
  hook_tile(site, {x, y, width, height});
}
DVRPROF_DETAIL_INLINE void clear_pixel(Site site, int /*nothing*/) {
  hook<Kind::pixel>(site, cleared_pixel);
}

DVRPROF_DETAIL_INLINE void name_pass(Site site, int /*nothing*/) { hook_pass(site); }

template <class N>
DVRPROF_DETAIL_INLINE void add_count(Site site, N n) {
  // Clamp n to [0, max_count_step]. A double holds that range exactly, and NaN becomes 0.
  using Wide = std::conditional_t<std::is_floating_point_v<N>, double, u64>;
  const bool positive = n > N{};
  const bool fits = static_cast<Wide>(n) < static_cast<Wide>(max_count_step);
  hook<Kind::count>(site, !positive ? 0 : fits ? static_cast<u64>(n) : u64{max_count_step});
}

DVRPROF_DETAIL_INLINE bool branch(Site site, bool taken) {
  hook<Kind::branch>(site, taken ? 1 : 0);
  return taken;
}

DVRPROF_DETAIL_INLINE void iterate(Site site, int /*nothing*/) { hook<Kind::iteration>(site, 0); }

class Scope {
 public:
  DVRPROF_DETAIL_INLINE explicit Scope(Site site) : site_(site) {
    hook<Kind::enter_scope>(site, 0);
  }
  Scope(const Scope&) = delete;
  Scope& operator=(const Scope&) = delete;
  DVRPROF_DETAIL_INLINE ~Scope() noexcept(false) { hook<Kind::leave_scope>(site_, 0); }

 private:
  Site site_;
};

#endif

}  // namespace DVRPROF_DETAIL_MODE
}  // namespace dvrprof::detail
