# Writes <function>.cpp, whose function returns the bytes of `file`, and a zero after them.
function(dvrprof_embed function file)
  file(READ "${file}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  file(CONFIGURE OUTPUT ${function}.cpp @ONLY CONTENT [[
namespace tools {
const char* @function@() { return "@bytes@"; }
}
]])
endfunction()

dvrprof_use_utfcpp()
dvrprof_find_font(font)
dvrprof_embed(embedded_font "${font}")
include(views/viewer/bundle.cmake)
dvrprof_embed(viewer_page "${CMAKE_CURRENT_BINARY_DIR}/viewer.html")

add_library(dvrprof_tools STATIC ../capture/pixel_layout.cpp
  readers/accel_sim.cpp readers/importer.cpp readers/ncu_csv.cpp readers/nvbit.cpp
  readers/opcode.cpp readers/open_trace.cpp readers/simulate.cpp readers/stored_frame.cpp
  reports/left_out.cpp reports/line_names.cpp reports/merge.cpp reports/metrics.cpp
  reports/npz.cpp reports/report_file.cpp reports/report_set.cpp
  views/timeline.cpp views/trace_match.cpp
  views/pictures/canvas.cpp views/pictures/chart.cpp views/pictures/colour_map.cpp views/pictures/grid.cpp
  views/pictures/loop_charts.cpp views/pictures/overview.cpp views/pictures/panel.cpp views/pictures/plot.cpp
  views/pictures/scale.cpp views/pictures/sheet.cpp
  views/text/changes.cpp views/text/explain.cpp views/text/ncu_compare.cpp views/text/source.cpp
  views/text/verdict.cpp
  views/viewer/details.cpp views/viewer/page.cpp views/viewer/privacy.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/embedded_font.cpp" "${CMAKE_CURRENT_BINARY_DIR}/viewer_page.cpp")
target_link_libraries(dvrprof_tools PUBLIC dvrprof_io PRIVATE dvrprof_stb dvrprof_utfcpp)
# Nearly every file uses the JSON library, which takes longer to compile than the file.
set_target_properties(dvrprof_tools PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(dvrprof_command reports/schema.cpp
  commands/annotate.cpp commands/check.cpp commands/compare.cpp commands/emulate.cpp
  commands/gpus.cpp commands/inspect.cpp commands/main.cpp commands/merge.cpp
  commands/plot.cpp commands/run.cpp commands/schema.cpp commands/simulate.cpp
  commands/summary.cpp commands/view.cpp
  launch/child.cpp launch/emulate.cpp launch/run.cpp)
set_target_properties(dvrprof_command PROPERTIES OUTPUT_NAME dvrprof UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(dvrprof_command PRIVATE dvrprof_tools dvrprof_cli11)
target_compile_definitions(dvrprof_command PRIVATE DVRPROF_VERSION="${PROJECT_VERSION}")
# CLI11 and the schema are slow to optimise, and none of this is hot.
target_compile_options(dvrprof_command PRIVATE -O0)

set_source_files_properties(launch/emulate.cpp PROPERTIES COMPILE_DEFINITIONS LIBRARY_FOLDER="${path_to_libraries}")
if(sanitizer_runtime)
  set_property(SOURCE launch/emulate.cpp APPEND PROPERTY COMPILE_DEFINITIONS SANITIZER_RUNTIME="${sanitizer_runtime}")
endif()
if(DVRPROF_INSTALL)
  install(TARGETS dvrprof_command)
endif()
