dvrprof_add_twice(first EXECUTABLE SOURCES first/first.cu)

add_library(examples_common STATIC common/bracket.cpp common/legacy_vtk.cpp common/mesh.cpp common/mesh_order.cpp
  common/vtk_grid.cpp
  common/vtk_numbers.cpp common/vtu.cpp common/vtu_payload.cpp)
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

add_library(olbvh_command_line STATIC olbvh_raymarcher/command_line.cpp)
target_link_libraries(olbvh_command_line PUBLIC examples_common PRIVATE dvrprof_cli11)
# CLI11 is slow to optimise, and none of it is hot.
target_compile_options(olbvh_command_line PRIVATE -O0)

dvrprof_add_twice(olbvh_raymarcher EXECUTABLE SOURCES olbvh_raymarcher/main.cu LINK_TWIN olbvh LINK olbvh_command_line)

add_library(frame_arguments STATIC ../support/frame_arguments.cpp)
target_link_libraries(frame_arguments PUBLIC examples_common PRIVATE dvrprof_cli11)
target_compile_options(frame_arguments PRIVATE -O0)
foreach(name texture_raycaster wavefront)
  dvrprof_add_twice(${name} EXECUTABLE SOURCES ${name}/${name}.cu LINK_TWIN profiler LINK frame_arguments)
endforeach()

# Optimising the first example would take far longer than running it.
target_compile_options(first_cpu PRIVATE -O0)
if(TARGET first)
  target_compile_options(first PRIVATE -Xcompiler=-O0)
endif()
