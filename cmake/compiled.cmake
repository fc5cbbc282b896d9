# dvrprof::compiled: dvrprof::dvrprof, with the host side and the GPU simulator in a static library.
function(dvrprof_add_compiled)
  if(NOT CMAKE_CUDA_COMPILER_LOADED)
    return()
  endif()
  add_library(dvrprof_compiled STATIC ${ARGN} "${CMAKE_CURRENT_FUNCTION_LIST_DIR}/dvrprof-compiled.cu")
  add_library(dvrprof::compiled ALIAS dvrprof_compiled)
  set_target_properties(dvrprof_compiled PROPERTIES EXPORT_NAME compiled POSITION_INDEPENDENT_CODE ON)
  target_link_libraries(dvrprof_compiled PUBLIC dvrprof_cuda)
  target_compile_definitions(dvrprof_compiled PUBLIC DVRPROF_EXTERN)
endfunction()

if(dvrprof_has_cuda)
  dvrprof_add_compiled()
elseif(NOT PROJECT_IS_TOP_LEVEL)
  # The project that includes this one may enable CUDA later. It builds the library only if it uses it.
  cmake_language(DEFER DIRECTORY "${CMAKE_SOURCE_DIR}" CALL dvrprof_add_compiled EXCLUDE_FROM_ALL)
endif()
