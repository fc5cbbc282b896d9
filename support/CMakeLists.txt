dvrprof_use_cli11()
dvrprof_use_stb()

add_library(dvrprof_support STATIC deflate.cpp input_file.cpp png.cpp stb.cpp)
set_source_files_properties(stb.cpp PROPERTIES COMPILE_OPTIONS "-w;-O2")
target_include_directories(dvrprof_support PUBLIC "${PROJECT_SOURCE_DIR}")
target_link_libraries(dvrprof_support PUBLIC dvrprof_headers PRIVATE dvrprof_stb)
dvrprof_link_compression(dvrprof_support)
