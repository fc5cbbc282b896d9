// What each intercepted function of the CUDA runtime begins with.
#pragma once

#include <dlfcn.h>

#include "capture/process/profile.hpp"

// The linker's marks at either end of this library's code.
extern "C" const char __ehdr_start[] __attribute__((visibility("hidden")));
extern "C" const char __etext[] __attribute__((visibility("hidden")));

namespace run {

/// The Profile, or null if `caller` is in this library, whose own CUDA calls are not watched.
inline Profile* profile_for(const void* caller) {
  return caller >= __ehdr_start && caller < __etext ? nullptr : Profile::instance();
}

template <class Result, class... Arguments>
auto bind_call(void* function, Arguments... arguments) {
  return [=] { return reinterpret_cast<Result (*)(Arguments...)>(function)(arguments...); };
}

/// Declares call(), which calls the runtime's own function with these arguments, and `profile`,
/// which is null if the call is not to be watched.
#define WATCH(Result, ...)                                \
  static void* const next = dlsym(RTLD_NEXT, __func__);   \
  const auto call = bind_call<Result>(next, __VA_ARGS__); \
  Profile* const profile = profile_for(__builtin_return_address(0))

#define UNPACK(...) __VA_ARGS__

inline u64 address_of(const void* pointer) { return reinterpret_cast<u64>(pointer); }

/// In the calls that end in _ptsz, the null stream is the per-thread default stream.
inline cudaStream_t per_thread(cudaStream_t stream) {
  return stream == nullptr ? cudaStreamPerThread : stream;
}

}  // namespace run
