// This library's dlsym, and its exported symbols. It must not include cuda.h, since it defines
// those symbols with a type of its own.
#include "capture/driver/entries.hpp"

#include <dlfcn.h>

#include "ptx/nvrtc.hpp"

// The linker's marks at either end of this library's code.
extern "C" const char __ehdr_start[] __attribute__((visibility("hidden")));
extern "C" const char __etext[] __attribute__((visibility("hidden")));

namespace run::driver {
namespace {

bool is_in_this_library(const void* address) {
  return address >= __ehdr_start && address < __etext;
}

#ifdef __x86_64__
constexpr const char* first_glibc = "GLIBC_2.2.5";
#else
constexpr const char* first_glibc = "GLIBC_2.17";
#endif

void* real_dlsym = nullptr;  // It is accessed with built-in atomics, which no sanitizer sees.

void* dlsym_with_entries(void* library, const char* symbol) {
  void* const found = plain_dlsym(library, symbol);
  return found == nullptr || is_in_this_library(found) ? found : entry_for_symbol(symbol, found);
}

using Exported = int(Word, Word, Word, Word, Word, Word, Word, Word, Word, Word, Word);

Exported* entry_of_export(const char* symbol) {
  void* const function = symbol[0] == 'n' ? ptx::nvrtc_function(symbol) : driver_function(symbol);
  static constexpr int not_found = 500;
  if (function == nullptr) return [](auto...) { return not_found; };
  return reinterpret_cast<Exported*>(entry_for_symbol(symbol, function));
}

}  // namespace

/// The function that serves a call of dlsym. This library's own runtime gets the real driver, and
/// so does another library that stands in front of it. A sanitizer or an allocator calls this
/// before it can work, so it must need neither.
extern "C" __attribute__((no_sanitize("address", "undefined"), used)) void* dvrprof_choose_dlsym(
    void* library, const char* symbol, const void* caller) {
  if (library != RTLD_NEXT && symbol != nullptr &&
      (symbol[0] == 'c' || symbol[0] == 'n' || symbol[0] == 'o' || symbol[0] == '_')) {
    const bool may_be_hooked =
        (symbol[0] == 'c' && symbol[1] == 'u' && symbol[2] <= 'Z') ||
        (symbol[0] == 'n' && symbol[1] == 'v') ||
        (symbol[0] == 'o' && symbol[1] == 'p' && symbol[2] == 't' && symbol[3] == 'i') ||
        (symbol[1] == '_' && symbol[2] == 'n' && symbol[3] == 'v');
    if (may_be_hooked && !is_in_this_library(caller) && is_hooked(symbol))
      return reinterpret_cast<void*>(&dlsym_with_entries);
  }
  void* real = __atomic_load_n(&real_dlsym, __ATOMIC_RELAXED);
  if (real != nullptr) return real;
  real = dlvsym(RTLD_NEXT, "dlsym", "GLIBC_2.34");
  if (real == nullptr) real = dlvsym(RTLD_NEXT, "dlsym", first_glibc);
  __atomic_store_n(&real_dlsym, real, __ATOMIC_RELAXED);
  return real;
}

void* plain_dlsym(void* library, const char* symbol) {
  return reinterpret_cast<decltype(&plain_dlsym)>(dvrprof_choose_dlsym(nullptr, nullptr, nullptr))(
      library, symbol);
}

void* driver_function(const char* symbol) {
  static void* const library = dlopen("libcuda.so.1", RTLD_NOW);
  return library == nullptr ? nullptr : plain_dlsym(library, symbol);
}

}  // namespace run::driver

// dlsym reads its return address to resolve RTLD_NEXT, so the real one must be jumped to.
#ifdef __x86_64__
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, @function
dlsym:
  endbr64
  push %rdi
  push %rsi
  sub $8, %rsp
  mov 24(%rsp), %rdx
  call dvrprof_choose_dlsym
  add $8, %rsp
  pop %rsi
  pop %rdi
  jmp *%rax
  .popsection
)");
#else
asm(R"(
  .pushsection .text
  .globl dlsym
  .type dlsym, %function
dlsym:
  stp x0, x1, [sp, -32]!
  str x30, [sp, 16]
  mov x2, x30
  bl dvrprof_choose_dlsym
  mov x16, x0
  ldr x30, [sp, 16]
  ldp x0, x1, [sp], 32
  br x16
  .popsection
)");
#endif

using run::driver::Word;

// No hooked function has more arguments than cuLaunchKernel's eleven.
#define EXPORT(symbol)                                                                          \
  extern "C" int symbol(Word a, Word b, Word c, Word d, Word e, Word f, Word g, Word h, Word i, \
                        Word j, Word k) {                                                       \
    static run::driver::Exported* const entry = run::driver::entry_of_export(#symbol);          \
    return entry(a, b, c, d, e, f, g, h, i, j, k);                                              \
  }
#define HOOK(symbol, ...) EXPORT(symbol) EXPORT(symbol##_ptds) EXPORT(symbol##_ptsz)
#define HOOK_FOUND(symbol, ...)
#include "capture/driver/hooked.inc"
