# Lets .cpp files that use dvrprof::dvrprof find the CUDA headers, if this machine has a toolkit.
# It is decided where the package is used, so an installation made without CUDA serves both.
function(dvrprof_add_cuda_headers target)
  find_package(CUDAToolkit QUIET)
  if(NOT CUDAToolkit_FOUND)
    return()
  endif()
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_INCLUDE_DIRECTORIES
    "$<BUILD_INTERFACE:${CUDAToolkit_INCLUDE_DIRS}>")
  set_property(TARGET ${target} APPEND PROPERTY INTERFACE_SYSTEM_INCLUDE_DIRECTORIES
    "$<BUILD_INTERFACE:${CUDAToolkit_INCLUDE_DIRS}>")
endfunction()
