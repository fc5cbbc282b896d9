dvrprof_find_font(font)
file(READ "${font}" font_bytes HEX)
string(REGEX REPLACE "(..)" "\\\\x\\1" font_bytes "${font_bytes}")
file(CONFIGURE OUTPUT embedded_font.cpp @ONLY CONTENT [[
namespace tools {
const unsigned char* embedded_font() { return reinterpret_cast<const unsigned char*>("@font_bytes@"); }
}
]])

add_library(dvrprof_pictures STATIC canvas.cpp colour_map.cpp metrics.cpp plot.cpp sheet.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/embedded_font.cpp")
target_link_libraries(dvrprof_pictures PUBLIC dvrprof_support PRIVATE dvrprof_stb)

add_library(dvrprof_traces STATIC traces/accel_sim.cpp traces/importer.cpp traces/nvbit.cpp traces/open_trace.cpp
  traces/pixel_layout.cpp traces/saved_trace.cpp traces/stored_frame.cpp)
target_link_libraries(dvrprof_traces PUBLIC dvrprof_support)

add_library(dvrprof_commands STATIC gpus.cpp ncu_compare.cpp ncu_csv.cpp simulate.cpp)
target_link_libraries(dvrprof_commands PUBLIC dvrprof_pictures dvrprof_traces)

add_executable(dvrprof_command main.cpp)
set_target_properties(dvrprof_command PROPERTIES OUTPUT_NAME dvrprof)
target_link_libraries(dvrprof_command PRIVATE dvrprof_commands dvrprof_cli11)
target_compile_definitions(dvrprof_command PRIVATE DVRPROF_VERSION="${PROJECT_VERSION}")
# CLI11 is slow to optimise, and none of it is hot.
target_compile_options(dvrprof_command PRIVATE -O0)
if(DVRPROF_INSTALL)
  install(TARGETS dvrprof_command)
endif()
