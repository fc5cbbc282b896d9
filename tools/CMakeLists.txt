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

dvrprof_find_font(font)
dvrprof_embed(embedded_font "${font}")
include(viewer/bundle.cmake)
dvrprof_embed(viewer_page "${CMAKE_CURRENT_BINARY_DIR}/viewer.html")

add_library(dvrprof_reports STATIC reports/changes.cpp reports/explain.cpp reports/merge.cpp reports/metrics.cpp
  reports/npz.cpp reports/report_file.cpp reports/report_set.cpp)
target_link_libraries(dvrprof_reports PUBLIC dvrprof_support)

add_library(dvrprof_pictures STATIC pictures/canvas.cpp pictures/chart.cpp pictures/colour_map.cpp pictures/grid.cpp
  pictures/loop_charts.cpp pictures/panel.cpp pictures/plot.cpp pictures/scale.cpp pictures/sheet.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/embedded_font.cpp")
target_link_libraries(dvrprof_pictures PUBLIC dvrprof_reports PRIVATE dvrprof_stb)

add_library(dvrprof_traces STATIC traces/accel_sim.cpp traces/importer.cpp traces/nvbit.cpp traces/open_trace.cpp
  traces/pixel_layout.cpp traces/saved_trace.cpp traces/stored_frame.cpp)
target_link_libraries(dvrprof_traces PUBLIC dvrprof_support)

add_library(dvrprof_commands STATIC gpus.cpp ncu_compare.cpp ncu_csv.cpp simulate.cpp view.cpp
  "${CMAKE_CURRENT_BINARY_DIR}/viewer_page.cpp")
target_link_libraries(dvrprof_commands PUBLIC dvrprof_pictures dvrprof_traces)

# Nearly every file includes the JSON library, which takes longer to compile than the file.
set_target_properties(dvrprof_reports dvrprof_pictures dvrprof_traces dvrprof_commands PROPERTIES UNITY_BUILD ON
  UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties("${CMAKE_CURRENT_BINARY_DIR}/viewer_page.cpp" PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)

add_executable(dvrprof_command main.cpp emulator/emulate.cpp)
set_target_properties(dvrprof_command PROPERTIES OUTPUT_NAME dvrprof)
target_link_libraries(dvrprof_command PRIVATE dvrprof_commands dvrprof_cli11)
target_compile_definitions(dvrprof_command PRIVATE DVRPROF_VERSION="${PROJECT_VERSION}")
# CLI11 is slow to optimise, and none of it is hot.
target_compile_options(dvrprof_command PRIVATE -O0)

# The command finds the emulator by this path from its own folder, in the build and once installed.
set(emulator_folder "${CMAKE_INSTALL_LIBDIR}/dvrprof/emulator")
cmake_path(ABSOLUTE_PATH emulator_folder BASE_DIRECTORY "${CMAKE_INSTALL_PREFIX}" OUTPUT_VARIABLE path_to_emulator)
cmake_path(RELATIVE_PATH path_to_emulator BASE_DIRECTORY "${CMAKE_INSTALL_FULL_BINDIR}")
set_source_files_properties(emulator/emulate.cpp PROPERTIES COMPILE_DEFINITIONS EMULATOR_FOLDER="${path_to_emulator}")
if(dvrprof_has_cuda)
  add_subdirectory(emulator)
  add_dependencies(dvrprof_command dvrprof_emulator dvrprof_driver)
endif()
if(DVRPROF_INSTALL)
  install(TARGETS dvrprof_command)
endif()
