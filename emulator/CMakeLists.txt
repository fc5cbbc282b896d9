# The emulator is a shared library that replaces the CUDA runtime.
set(CMAKE_LIBRARY_OUTPUT_DIRECTORY "${built_libraries}/emulator")
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(CUDAToolkit REQUIRED)
find_path(DVRPROF_CUDA_HEADERS cuda_runtime_api.h PATHS ${CUDAToolkit_INCLUDE_DIRS} NO_DEFAULT_PATH REQUIRED)

set(vector_flags "")
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  set(vector_flags -march=x86-64-v3)  # AVX2 and FMA
endif()
set(DVRPROF_EMULATOR_FLAGS "${vector_flags}" CACHE STRING "The processor that the emulator is built for")

# Writes `file` with one line of `template` for each name that `pattern` matches in the given CUDA
# headers.
function(dvrprof_list_names file pattern template)
  set(names "")
  foreach(header IN LISTS ARGN)
    file(READ "${DVRPROF_CUDA_HEADERS}/${header}" text)
    string(REGEX MATCHALL "${pattern}" found "${text}")
    list(APPEND names ${found})
  endforeach()
  list(TRANSFORM names REPLACE "${pattern}" "\\1")
  list(REMOVE_DUPLICATES names)
  list(TRANSFORM names REPLACE "(.+)" "${template}\n")
  string(JOIN "" text ${names})
  file(CONFIGURE OUTPUT ${file} CONTENT "${text}")
endfunction()
dvrprof_list_names(errors.inc "\n *(cudaSuccess|cudaError[A-Za-z0-9]+) *=" "ERROR(\\1)" driver_types.h)
dvrprof_list_names(driver_errors.inc "\n *(CUDA_SUCCESS|CUDA_ERROR_[A-Z0-9_]+) *=" "ERROR(\\1)" cuda.h)
dvrprof_list_names(driver.inc "[^A-Za-z0-9_](cu[A-Z][A-Za-z0-9_]+)" "FUNCTION(\\1)" cuda.h)
file(GLOB interop RELATIVE "${DVRPROF_CUDA_HEADERS}" "${DVRPROF_CUDA_HEADERS}/cuda_*_interop.h")
dvrprof_list_names(runtime.inc "CUDARTAPI +(cuda[A-Za-z0-9]+) *\\("
  "FUNCTION(\\1) FUNCTION(\\1_ptds) FUNCTION(\\1_ptsz) FUNCTION(\\1_v2) FUNCTION(\\1_v2_ptsz)"
  cuda_runtime_api.h ${interop})
# These get no weak stub, which would hide their two versioned symbols.
file(READ "${CMAKE_CURRENT_BINARY_DIR}/runtime.inc" names)
string(REGEX REPLACE "FUNCTION\\(cuda(RuntimeGetVersion|GraphGetEdges|GraphAddDependencies)\\)" "" names "${names}")
file(CONFIGURE OUTPUT missing.inc CONTENT "${names}")

add_library(emulator_settings INTERFACE)
target_link_libraries(emulator_settings INTERFACE dvrprof_ptx)
target_include_directories(emulator_settings INTERFACE "${PROJECT_SOURCE_DIR}" "${PROJECT_SOURCE_DIR}/include" "${CMAKE_CURRENT_BINARY_DIR}")
target_include_directories(emulator_settings SYSTEM INTERFACE "${DVRPROF_CUDA_HEADERS}")
target_compile_options(emulator_settings INTERFACE ${DVRPROF_EMULATOR_FLAGS} -fno-semantic-interposition
  -fno-strict-aliasing -fno-math-errno -fno-trapping-math
  -Wno-missing-field-initializers -Wno-deprecated-declarations)

add_library(dvrprof_emulator SHARED runtime/missing.cpp)
target_compile_definitions(dvrprof_emulator PRIVATE EMULATOR_NAMES="missing.inc")
dvrprof_add_part(emulator accesses -O3 instructions/access.cpp instructions/async.cpp instructions/compressed.cpp
  instructions/memory.cpp instructions/probe.cpp instructions/surface.cpp instructions/texture.cpp)
dvrprof_add_part(emulator arithmetic -O3 instructions/convert.cpp instructions/floating_point.cpp instructions/floats.cpp
  instructions/integer.cpp instructions/move.cpp instructions/warp.cpp)
if(DVRPROF_SANITIZE)
  # These touch only rows of registers. ASan would keep their loops over lanes from being vectorised.
  target_compile_options(emulator_arithmetic PRIVATE -fno-sanitize=address)
endif()
dvrprof_add_part(emulator device -O3 common.cpp memory.cpp device/device.cpp device/divergence.cpp
  device/logging.cpp device/scheduler.cpp device/turn.cpp device/warp.cpp)
dvrprof_add_part(emulator program -O1 instructions/builtins.cpp program/branch_match.cpp program/decoder.cpp
  program/image.cpp program/layout.cpp program/machine_joins.cpp program/program.cpp program/registers.cpp
  program/symbols.cpp program/translate.cpp)
dvrprof_add_part(emulator runtime -O1 runtime/arrays.cpp runtime/capture.cpp runtime/compiled_ptx.cpp runtime/device.cpp runtime/formats.cpp runtime/graph.cpp
  runtime/graph_nodes.cpp runtime/graphics.cpp runtime/last_thread.cpp runtime/launch.cpp runtime/memory.cpp runtime/ordered.cpp runtime/stream.cpp runtime/texture.cpp runtime/versions.cpp)
dvrprof_add_part(emulator hardware -O0 hardware.cpp)
target_link_libraries(emulator_hardware PRIVATE dvrprof::dvrprof)
dvrprof_add_part(emulator per_thread -O1 runtime/ordered.cpp)
target_compile_definitions(emulator_per_thread PRIVATE CUDA_API_PER_THREAD_DEFAULT_STREAM)

set(exports "${CMAKE_CURRENT_SOURCE_DIR}/runtime/exports.map")
set_target_properties(dvrprof_emulator PROPERTIES OUTPUT_NAME dvrprof-emulator LINK_DEPENDS "${exports}")
target_link_libraries(dvrprof_emulator PRIVATE Threads::Threads ${CMAKE_DL_LIBS})
target_link_options(dvrprof_emulator PRIVATE
  LINKER:-Bsymbolic,-z,defs,-z,nodelete,--exclude-libs,ALL "LINKER:--version-script=${exports}")

# libcuda.so.1, for programs that use the driver's API. Its calls of the runtime are left for the
# loader to find, since both `dvrprof emulate` and `dvrprof run` preload the emulator.
add_library(dvrprof_driver SHARED runtime/missing.cpp)
target_compile_definitions(dvrprof_driver PRIVATE EMULATOR_NAMES="driver.inc")
add_library(driver_settings INTERFACE)
target_link_libraries(driver_settings INTERFACE emulator_settings)
dvrprof_add_part(driver calls -O1 driver/context.cpp driver/graphics.cpp driver/graphs.cpp driver/launch.cpp driver/memory.cpp driver/module.cpp driver/textures.cpp)
set(exports "${CMAKE_CURRENT_SOURCE_DIR}/driver/exports.map")
set_target_properties(dvrprof_driver PROPERTIES OUTPUT_NAME cuda SUFFIX .so.1 LINK_DEPENDS "${exports}")
target_link_options(dvrprof_driver PRIVATE LINKER:-Bsymbolic,-z,nodelete "LINKER:--version-script=${exports}")

add_dependencies(dvrprof_emulator dvrprof_driver)

foreach(target dvrprof_emulator dvrprof_driver)
  target_include_directories(${target} PRIVATE "${PROJECT_SOURCE_DIR}" "${CMAKE_CURRENT_BINARY_DIR}")
  target_compile_options(${target} PRIVATE -O0)
  target_link_options(${target} PRIVATE ${own_cxx_library})
endforeach()

file(MAKE_DIRECTORY "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}")
set(runtime_names "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libcudart.so.12" "${CMAKE_LIBRARY_OUTPUT_DIRECTORY}/libcudart.so.13")
foreach(name IN LISTS runtime_names)
  file(CREATE_LINK libdvrprof-emulator.so "${name}" SYMBOLIC)
endforeach()
if(DVRPROF_INSTALL)
  install(TARGETS dvrprof_emulator dvrprof_driver LIBRARY DESTINATION "${library_folder}/emulator")
  install(FILES ${runtime_names} DESTINATION "${library_folder}/emulator")
endif()
