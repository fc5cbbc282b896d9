# The two header-only targets.
include("${CMAKE_CURRENT_LIST_DIR}/dvrprof-cuda-headers.cmake")
find_package(Threads REQUIRED)
dvrprof_use_json()

add_library(dvrprof_headers INTERFACE)
set_target_properties(dvrprof_headers PROPERTIES EXPORT_NAME detail_headers)
target_compile_features(dvrprof_headers INTERFACE cxx_std_17)
target_include_directories(dvrprof_headers INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>" $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}>)
target_link_libraries(dvrprof_headers INTERFACE Threads::Threads ${CMAKE_DL_LIBS})
if(json_headers)
  target_include_directories(dvrprof_headers SYSTEM INTERFACE
    "$<BUILD_INTERFACE:${json_headers}>" $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/dvrprof/third_party>)
else()
  target_link_libraries(dvrprof_headers INTERFACE nlohmann_json::nlohmann_json)
endif()

add_library(dvrprof_cuda INTERFACE)
add_library(dvrprof::dvrprof ALIAS dvrprof_cuda)
set_target_properties(dvrprof_cuda PROPERTIES EXPORT_NAME dvrprof)
target_link_libraries(dvrprof_cuda INTERFACE dvrprof_headers)
target_compile_definitions(dvrprof_cuda INTERFACE DVRPROF_CUDA)
target_compile_features(dvrprof_cuda INTERFACE cuda_std_17)
dvrprof_add_cuda_headers(dvrprof_cuda)

add_library(dvrprof_cpu INTERFACE)
add_library(dvrprof::cpu ALIAS dvrprof_cpu)
set_target_properties(dvrprof_cpu PROPERTIES EXPORT_NAME cpu)
target_link_libraries(dvrprof_cpu INTERFACE dvrprof_headers)
target_include_directories(dvrprof_cpu INTERFACE
  "$<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include/dvrprof/cpu/compat>"
  $<INSTALL_INTERFACE:${CMAKE_INSTALL_INCLUDEDIR}/dvrprof/cpu/compat>)
# For `#pragma unroll`.
target_compile_options(dvrprof_cpu INTERFACE $<$<COMPILE_LANG_AND_ID:CXX,GNU>:-Wno-unknown-pragmas>)
