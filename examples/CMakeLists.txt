dvrprof_add_twice(first EXECUTABLE SOURCES first/first.cu)

add_library(examples_common STATIC common/bracket.cpp common/input.cpp common/mesh.cpp common/mesh_order.cpp
  common/transfer_file.cpp common/voxel_grid.cpp common/formats/cell_shapes.cpp common/formats/grid_to_mesh.cpp
  common/formats/grid_to_volume.cpp common/formats/legacy_vtk.cpp common/formats/metaimage.cpp common/formats/nrrd.cpp
  common/formats/numbers.cpp common/formats/point_table.cpp common/formats/raw_volume.cpp common/formats/recognise.cpp
  common/formats/voxel_data.cpp common/formats/vtk_grid.cpp common/formats/vtk_payload.cpp common/formats/vtk_xml.cpp)
set_target_properties(examples_common PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(examples_common PUBLIC "${CMAKE_CURRENT_SOURCE_DIR}")
target_link_libraries(examples_common PUBLIC dvrprof_support)
dvrprof_link_xml(examples_common)

dvrprof_add_twice(olbvh STATIC LINK_TWIN profiler LINK examples_common SOURCES olbvh_raymarcher/bare_kernels.cu
  olbvh_raymarcher/hooked_kernels.cu olbvh_raymarcher/olbvh.cu olbvh_raymarcher/renderer.cpp)
dvrprof_use_thrust()
target_link_libraries(olbvh_cpu PRIVATE dvrprof_thrust)
if(TARGET olbvh)
  target_compile_options(olbvh PRIVATE $<$<COMPILE_LANGUAGE:CUDA>:--extended-lambda>)
endif()

# CLI11 is slow to compile and to optimise, and none of it is hot.
add_library(command_lines STATIC common/frame_command.cpp olbvh_raymarcher/command_line.cpp raycast/command_line.cpp
  ../support/frame_arguments.cpp)
set_target_properties(command_lines PROPERTIES UNITY_BUILD ON)
target_link_libraries(command_lines PUBLIC examples_common PRIVATE dvrprof_cli11)
target_compile_options(command_lines PRIVATE -O0)

dvrprof_add_twice(run_frames STATIC SOURCES common/run_frames.cpp LINK_TWIN profiler LINK command_lines)
dvrprof_add_twice(olbvh_raymarcher EXECUTABLE SOURCES olbvh_raymarcher/main.cu LINK_TWIN olbvh run_frames)
dvrprof_add_twice(raycast EXECUTABLE SOURCES raycast/main.cu raycast/shells.cpp LINK_TWIN run_frames)

foreach(name texture_raycaster wavefront)
  dvrprof_add_twice(${name} EXECUTABLE SOURCES ${name}/${name}.cu LINK_TWIN profiler LINK command_lines)
endforeach()

# Optimising the first example would take far longer than running it.
target_compile_options(first_cpu PRIVATE -O0)
set_target_properties(first_cpu PROPERTIES UNSANITIZED ON)
if(TARGET first)
  target_compile_options(first PRIVATE -Xcompiler=-O0)
endif()
