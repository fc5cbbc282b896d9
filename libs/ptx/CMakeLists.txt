add_library(dvrprof_ptx STATIC EXCLUDE_FROM_ALL barriers.cpp basics.cpp cache.cpp elf.cpp fatbin.cpp flow.cpp line_table.cpp loaded_code.cpp module.cpp nvrtc.cpp
  parser.cpp prune.cpp sass.cpp syntax.cpp tool.cpp toolkit.cpp)
# It goes into the emulator, which is a shared library.
set_target_properties(dvrprof_ptx PROPERTIES POSITION_INDEPENDENT_CODE ON UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_compile_features(dvrprof_ptx PUBLIC cxx_std_20)
target_compile_options(dvrprof_ptx PRIVATE -O1)
target_include_directories(dvrprof_ptx PUBLIC .. ../../include)
if(dvrprof_has_cuda)
  find_package(CUDAToolkit REQUIRED)
endif()
target_compile_definitions(dvrprof_ptx PRIVATE PTX_TOOLKIT_BIN="${CUDAToolkit_BIN_DIR}")

# nvcc compresses device code with LZ4 in CUDA 12, and with Zstandard in CUDA 13.
dvrprof_link(dvrprof_ptx PRIVATE boost lz4 xxhash zstd)
# Boost.Process takes vfork for absent, since POSIX has dropped it. Linux has not.
target_compile_definitions(dvrprof_ptx PRIVATE BOOST_POSIX_HAS_VFORK=1)
