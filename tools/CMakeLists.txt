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

add_executable(dvrprof_command main.cpp)
set_target_properties(dvrprof_command PROPERTIES OUTPUT_NAME dvrprof)
target_link_libraries(dvrprof_command PRIVATE dvrprof_pictures dvrprof_cli11)
target_compile_definitions(dvrprof_command PRIVATE DVRPROF_VERSION="${PROJECT_VERSION}")
# CLI11 is slow to optimise, and none of it is hot.
target_compile_options(dvrprof_command PRIVATE -O0)
if(DVRPROF_INSTALL)
  install(TARGETS dvrprof_command)
endif()
