dvrprof_use_cli11()
dvrprof_use_stb()

add_library(dvrprof_support STATIC csv.cpp deflate.cpp input_file.cpp png.cpp stb.cpp unpack.cpp)
# stb_image copies 0 bytes to a null pointer for an empty chunk.
set_source_files_properties(stb.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "-w;-O2;-fno-sanitize=nonnull-attribute")
set_target_properties(dvrprof_support PROPERTIES UNITY_BUILD ON)
target_include_directories(dvrprof_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(dvrprof_support PUBLIC dvrprof_headers PRIVATE dvrprof_stb)
dvrprof_link_compression(dvrprof_support)

if(DVRPROF_BUILD_EXAMPLES OR DVRPROF_BUILD_TESTS)
  dvrprof_add_twice(profiler STATIC SOURCES profiler.cu)
  target_compile_definitions(profiler_cpu PUBLIC DVRPROF_EXTERN)
  if(TARGET profiler)
    target_compile_definitions(profiler PUBLIC DVRPROF_EXTERN)
  endif()
endif()
