# dvrprof_instrument(<target>)
#
# Builds the target as dvrprof-nvcc would, so that `dvrprof run` can rewrite its PTX and name its
# lines and buffers. Call it for the program, and for each of its libraries that has kernels.
function(dvrprof_instrument target)
  get_target_property(architectures ${target} CUDA_ARCHITECTURES)
  get_target_property(optimises ${target} INTERPROCEDURAL_OPTIMIZATION)
  get_target_property(separable ${target} CUDA_SEPARABLE_COMPILATION)
  if(optimises AND separable)
    message(FATAL_ERROR "dvrprof_instrument(${target}): link-time optimisation (-dlto) leaves no PTX to instrument; turn INTERPROCEDURAL_OPTIMIZATION off")
  endif()
  if(architectures STREQUAL "native")  # which would embed no PTX
    set(architectures "${CMAKE_CUDA_ARCHITECTURES_NATIVE}")
  endif()
  if(architectures MATCHES "^all(-major)?$")  # which would embed PTX only for the newest
    execute_process(COMMAND "${CMAKE_CUDA_COMPILER}" --dryrun -arch=${architectures} -x cu -c /dev/null
      ERROR_VARIABLE plan COMMAND_ERROR_IS_FATAL ANY)
    string(REGEX MATCHALL "kind=elf,sm=[0-9]+" architectures "${plan}")
    list(TRANSFORM architectures REPLACE "kind=elf,sm=" "")
  endif()
  if(architectures)
    list(TRANSFORM architectures REPLACE "-real$" "")
    set_target_properties(${target} PROPERTIES CUDA_ARCHITECTURES "${architectures}")
  endif()
  set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY Shared)
  target_compile_options(${target} PRIVATE "$<$<COMPILE_LANGUAGE:CUDA>:-lineinfo;-g>")
  # So that the program finds the shared runtime, as it needed none before.
  find_library(DVRPROF_CUDA_RUNTIME libcudart.so PATHS ${CMAKE_CUDA_IMPLICIT_LINK_DIRECTORIES} NO_DEFAULT_PATH)
  if(DVRPROF_CUDA_RUNTIME)
    get_filename_component(folder "${DVRPROF_CUDA_RUNTIME}" DIRECTORY)
    set_property(TARGET ${target} APPEND PROPERTY BUILD_RPATH "${folder}")
  endif()
endfunction()
