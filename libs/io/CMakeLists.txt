add_library(dvrprof_io STATIC base64.cpp csv.cpp decompressor.cpp deflate.cpp input_file.cpp png.cpp stb.cpp
  unpack.cpp written_number.cpp zip.cpp)
# stb_image copies 0 bytes to a null pointer for an empty chunk.
set_source_files_properties(stb.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
  COMPILE_OPTIONS "-w;-O2;-fno-sanitize=nonnull-attribute")
set_target_properties(dvrprof_io PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(dvrprof_io PUBLIC "${PROJECT_SOURCE_DIR}/libs" "${PROJECT_SOURCE_DIR}")
target_link_libraries(dvrprof_io PUBLIC dvrprof_headers)
dvrprof_link(dvrprof_io PRIVATE boost bz2 csv deflate lz4 lzma minizip stb zlib)

# Only the command needs it. Boost.Beast is slow to optimise, and none of this is hot.
add_library(dvrprof_server STATIC local_server.cpp)
target_include_directories(dvrprof_server PUBLIC "${PROJECT_SOURCE_DIR}/libs")
target_compile_options(dvrprof_server PRIVATE -O0)
dvrprof_link(dvrprof_server PRIVATE boost)
