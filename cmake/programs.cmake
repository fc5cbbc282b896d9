# How this project's own programs are built. None of it reaches users of the library.
if(PROJECT_IS_TOP_LEVEL AND NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "The kind of build" FORCE)
endif()
set(CMAKE_RUNTIME_OUTPUT_DIRECTORY "${PROJECT_BINARY_DIR}/bin")
set(CMAKE_CXX_STANDARD 17)
set(CMAKE_CXX_EXTENSIONS OFF)

set(dvrprof_has_cuda FALSE)
if(DVRPROF_WITH_CUDA STREQUAL "AUTO")
  include(CheckLanguage)
  check_language(CUDA)
  if(CMAKE_CUDA_COMPILER)
    set(dvrprof_has_cuda TRUE)
  endif()
elseif(DVRPROF_WITH_CUDA)
  set(dvrprof_has_cuda TRUE)
endif()

if(dvrprof_has_cuda)
  if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
    # PTX that any GPU from Turing on can run. The scripts pass the GPU's own architecture.
    set(CMAKE_CUDA_ARCHITECTURES 75-virtual CACHE STRING "CUDA architectures")
  endif()
  enable_language(CUDA)
  # A launcher stands in for the shared runtime, and reads the program's uncompressed PTX.
  set(CMAKE_CUDA_RUNTIME_LIBRARY Shared)
  # Without fused multiply-adds, every build of a renderer takes the same branches.
  add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:--no-compress;-lineinfo;-fmad=false;-Xcompiler=-Wall,-Wextra>")
endif()
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-ffp-contract=off;-Wall;-Wextra>")
if(DVRPROF_WERROR)
  add_compile_options($<$<COMPILE_LANGUAGE:CXX>:-Werror> $<$<COMPILE_LANGUAGE:CUDA>:-Werror=all-warnings>)
endif()
# Reports name source files relative to the checkout.
add_compile_options("$<$<COMPILE_LANGUAGE:CXX>:-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>"
  "$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=-fmacro-prefix-map=${PROJECT_SOURCE_DIR}/=>")

# dvrprof_add_twice(<name> <EXECUTABLE or STATIC> SOURCES <file>... [LINK <target>...] [LINK_TWIN <target>...])
#
# Builds <name>_cpu and, with CUDA, <name> from the same sources. LINK_TWIN names libraries that
# were themselves built twice.
function(dvrprof_add_twice name kind)
  cmake_parse_arguments(PARSE_ARGV 2 arg "" "" "SOURCES;LINK;LINK_TWIN")
  set(targets ${name}_cpu)
  if(dvrprof_has_cuda)
    list(APPEND targets ${name})
  endif()
  foreach(target IN LISTS targets)
    if(kind STREQUAL "EXECUTABLE")
      add_executable(${target})
    else()
      add_library(${target} ${kind})
    endif()
    if(target STREQUAL name)
      target_sources(${target} PRIVATE ${arg_SOURCES})
      target_link_libraries(${target} PUBLIC dvrprof::dvrprof ${arg_LINK_TWIN} ${arg_LINK})
    else()
      dvrprof_cpu_sources(${target} ${arg_SOURCES})
      list(TRANSFORM arg_LINK_TWIN APPEND _cpu OUTPUT_VARIABLE twins)
      target_link_libraries(${target} PUBLIC dvrprof::cpu ${twins} ${arg_LINK})
    endif()
  endforeach()
endfunction()
