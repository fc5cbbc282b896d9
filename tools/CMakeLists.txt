# Writes <function>.cpp, which defines a function that returns the file's bytes, followed by a zero.
function(dvrprof_embed function file)
  file(READ "${file}" bytes HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" bytes "${bytes}")
  file(CONFIGURE OUTPUT ${function}.cpp @ONLY CONTENT [[
namespace tools {
const char* @function@() { return "@bytes@"; }
}
]])
endfunction()

find_file(DVRPROF_FONT DejaVuSans.ttf PATHS ${CMAKE_PREFIX_PATH} /usr /usr/local NO_DEFAULT_PATH
  PATH_SUFFIXES share/fonts/truetype/dejavu share/fonts/dejavu-sans-fonts share/fonts/dejavu share/fonts/TTF)
dvrprof_require(DVRPROF_FONT "The font DejaVu Sans" fonts-dejavu-core)
find_program(DVRPROF_ESBUILD esbuild)
dvrprof_require(DVRPROF_ESBUILD "The bundler esbuild" esbuild)
if(NOT DVRPROF_FONT OR NOT DVRPROF_ESBUILD)
  return()
endif()
dvrprof_embed(embedded_font "${DVRPROF_FONT}")

# The viewer is one page: index.html, with the style sheet and the bundled modules in it.
set(viewer "${CMAKE_CURRENT_SOURCE_DIR}/views/viewer")
file(GLOB viewer_files "${viewer}/*.js" "${viewer}/*.css" "${viewer}/*.html")
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${viewer_files})
execute_process(COMMAND "${DVRPROF_ESBUILD}" main.js --bundle --format=esm --charset=utf8 --log-level=warning
  WORKING_DIRECTORY "${viewer}" OUTPUT_VARIABLE script COMMAND_ERROR_IS_FATAL ANY)
file(READ "${viewer}/style.css" style)
configure_file("${viewer}/index.html" viewer.html @ONLY)
dvrprof_embed(viewer_page "${CMAKE_CURRENT_BINARY_DIR}/viewer.html")

add_library(dvrprof_tools STATIC ../capture/pixel_layout.cpp
  readers/accel_sim.cpp readers/importer.cpp readers/ncu_csv.cpp readers/nvbit.cpp
  readers/opcode.cpp readers/open_trace.cpp readers/saved_fetches.cpp readers/saved_trace.cpp
  readers/simulate.cpp reports/analysis.cpp
  reports/left_out.cpp reports/line_names.cpp reports/merge.cpp reports/metrics.cpp
  reports/npz.cpp reports/report_file.cpp reports/report_set.cpp
  views/timeline.cpp views/trace_match.cpp
  views/pictures/canvas.cpp views/pictures/chart.cpp views/pictures/colour_map.cpp views/pictures/grid.cpp
  views/pictures/loop_charts.cpp views/pictures/overview.cpp views/pictures/panel.cpp views/pictures/plot.cpp
  views/pictures/scale.cpp views/pictures/sheet.cpp
  views/text/changes.cpp views/text/explain.cpp views/text/ncu_compare.cpp views/text/source.cpp
  views/text/verdict.cpp
  views/viewer/details.cpp views/viewer/page.cpp views/viewer/page_maps.cpp views/viewer/privacy.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/embedded_font.cpp" "${CMAKE_CURRENT_BINARY_DIR}/viewer_page.cpp")
target_link_libraries(dvrprof_tools PUBLIC dvrprof_io)
dvrprof_link(dvrprof_tools PRIVATE boost fmt stb utf8cpp zlib)
target_compile_definitions(dvrprof_tools PUBLIC DVRPROF_EXTERN)
set_source_files_properties(reports/analysis.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
# Nearly every file uses the JSON library, which takes longer to compile than the file.
set_target_properties(dvrprof_tools PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(dvrprof_command reports/schema.cpp
  commands/annotate.cpp commands/check.cpp commands/compare.cpp commands/emulate.cpp
  commands/gpus.cpp commands/inspect.cpp commands/main.cpp commands/merge.cpp
  commands/plot.cpp commands/run.cpp commands/schema.cpp commands/simulate.cpp
  commands/summary.cpp commands/try.cpp commands/view.cpp
  launch/child.cpp launch/delivery.cpp launch/run_setup.cpp
  launch/signal_relay.cpp launch/emulate.cpp launch/progress_lines.cpp launch/run.cpp
  launch/try_results.cpp live/held_frames.cpp live/live_run.cpp live/live_site.cpp)
set_target_properties(dvrprof_command PROPERTIES OUTPUT_NAME dvrprof UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(dvrprof_command PRIVATE dvrprof_tools dvrprof_server)
dvrprof_link(dvrprof_command PRIVATE boost cli11 fmt)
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
