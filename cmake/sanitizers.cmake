# DVRPROF_SANITIZE: ON builds the C++ of this project's programs with ASan and UBSan, and `fuzzer`
# with libFuzzer's instrumentation too. What nvcc compiles is only linked with their runtimes.
if(NOT DVRPROF_SANITIZE)
  return()
endif()

set(sanitizers -fsanitize=address,undefined -fno-sanitize-recover=all)
add_link_options(-fsanitize=address,undefined)
if(DVRPROF_SANITIZE STREQUAL "fuzzer")
  list(APPEND sanitizers -fsanitize=fuzzer-no-link -O1 -gline-tables-only -D_GLIBCXX_ASSERTIONS
    -Wno-deprecated-declarations)  # which Clang 19 gives for the stable_sort of GCC 12
else()
  # With all checks it would take twice as long to compile as a release. Those left out come with
  # every pointer and local variable; ASan finds much of what they would, and Thrust fails `null`.
  list(APPEND sanitizers -O1 -fno-sanitize-address-use-after-scope
    -fno-sanitize=null,alignment,vptr,object-size,pointer-overflow)
  # At this level GCC warns falsely of CUB.
  add_compile_options($<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-Wno-maybe-uninitialized>)
  string(REPLACE -O3 -O1 CMAKE_CUDA_FLAGS_RELEASE "${CMAKE_CUDA_FLAGS_RELEASE}")
endif()
if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU")
  # The shared runtime must be the first library, but the emulator puts its own before it.
  add_link_options(-static-libasan -static-libubsan)
endif()

# A target opts out with the property UNSANITIZED.
add_compile_options("$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<NOT:$<BOOL:$<TARGET_PROPERTY:UNSANITIZED>>>>:${sanitizers}>")
