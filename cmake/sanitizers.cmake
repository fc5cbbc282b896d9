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

# The emulator and the library of `dvrprof run` are loaded into programs with and without sanitizers.
# So all share one runtime, which the command preloads with them.
if(dvrprof_has_cuda)
  set(runtime libasan.so)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    set(runtime libclang_rt.asan-${CMAKE_SYSTEM_PROCESSOR}.so)
  endif()
  execute_process(COMMAND "${CMAKE_CXX_COMPILER}" -print-file-name=${runtime}
    OUTPUT_VARIABLE sanitizer_runtime OUTPUT_STRIP_TRAILING_WHITESPACE COMMAND_ERROR_IS_FATAL ANY)
  if(CMAKE_CXX_COMPILER_ID STREQUAL "Clang")
    cmake_path(GET sanitizer_runtime PARENT_PATH folder)
    add_link_options(-shared-libsan "-Wl,-rpath,${folder}")
  endif()
endif()

# A target opts out with the property UNSANITIZED.
add_compile_options("$<$<AND:$<COMPILE_LANGUAGE:CXX>,$<NOT:$<BOOL:$<TARGET_PROPERTY:UNSANITIZED>>>>:${sanitizers}>")
