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
include(viewer/bundle.cmake)
dvrprof_embed(viewer_page "${CMAKE_CURRENT_BINARY_DIR}/viewer.html")

add_library(dvrprof_tools STATIC
  import/accel_sim.cpp import/importer.cpp import/ncu_compare.cpp import/ncu_csv.cpp import/nvbit.cpp
  import/opcode.cpp import/open_trace.cpp import/pixel_layout.cpp import/simulate.cpp import/stored_frame.cpp import/timeline.cpp
  import/trace_match.cpp
  pictures/canvas.cpp pictures/chart.cpp pictures/colour_map.cpp pictures/grid.cpp pictures/loop_charts.cpp
  pictures/overview.cpp pictures/panel.cpp pictures/plot.cpp pictures/scale.cpp pictures/sheet.cpp
  reports/changes.cpp reports/explain.cpp reports/left_out.cpp reports/line_names.cpp reports/source.cpp reports/merge.cpp reports/metrics.cpp reports/npz.cpp
  reports/report_file.cpp reports/report_set.cpp reports/verdict.cpp
  viewer/details.cpp viewer/page.cpp viewer/privacy.cpp "${CMAKE_CURRENT_BINARY_DIR}/embedded_font.cpp" "${CMAKE_CURRENT_BINARY_DIR}/viewer_page.cpp")
target_link_libraries(dvrprof_tools PUBLIC dvrprof_io PRIVATE dvrprof_stb dvrprof_utfcpp)
# Nearly every file uses the JSON library, which takes longer to compile than the file.
set_target_properties(dvrprof_tools PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)

add_executable(dvrprof_command commands/annotate.cpp commands/inspect.cpp commands/check.cpp commands/compare.cpp commands/emulate.cpp commands/gpus.cpp
  commands/main.cpp commands/merge.cpp commands/plot.cpp commands/run.cpp commands/schema.cpp commands/simulate.cpp commands/summary.cpp
  commands/view.cpp emulator/emulate.cpp reports/schema.cpp run/child.cpp run/run.cpp)
set_target_properties(dvrprof_command PROPERTIES OUTPUT_NAME dvrprof UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_link_libraries(dvrprof_command PRIVATE dvrprof_tools dvrprof_cli11)
target_compile_definitions(dvrprof_command PRIVATE DVRPROF_VERSION="${PROJECT_VERSION}")
# CLI11 and the schema are slow to optimise, and none of this is hot.
target_compile_options(dvrprof_command PRIVATE -O0)

# The command finds the libraries that it preloads by this path from its own folder, in the build and once installed.
set(library_folder "${CMAKE_INSTALL_LIBDIR}/dvrprof")
cmake_path(ABSOLUTE_PATH library_folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE path_to_libraries)
cmake_path(RELATIVE_PATH path_to_libraries BASE_DIRECTORY "${CMAKE_INSTALL_FULL_BINDIR}")
cmake_path(ABSOLUTE_PATH path_to_libraries BASE_DIRECTORY "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" NORMALIZE OUTPUT_VARIABLE built_libraries)
set_source_files_properties(emulator/emulate.cpp PROPERTIES COMPILE_DEFINITIONS LIBRARY_FOLDER="${path_to_libraries}")
if(sanitizer_runtime)
  set_property(SOURCE emulator/emulate.cpp APPEND PROPERTY COMPILE_DEFINITIONS SANITIZER_RUNTIME="${sanitizer_runtime}")
endif()
if(dvrprof_has_cuda)
  add_subdirectory(emulator)
  add_subdirectory(run)
endif()
if(DVRPROF_INSTALL)
  install(TARGETS dvrprof_command)
endif()
