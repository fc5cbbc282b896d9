# The libraries that `dvrprof run` loads into a program: one core, with either of two adapters.
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
find_package(CUDAToolkit REQUIRED)

# The recorder's PTX, and a function that returns it.
set(instrument "${PROJECT_SOURCE_DIR}/capture/instrument")
foreach(architecture 75 80)
  set(name recorder_ptx_${architecture})
  add_custom_command(OUTPUT ${name}.cpp
    COMMAND "${CMAKE_CUDA_COMPILER}" -std=c++17 -rdc=true -arch=compute_${architecture} -ptx "-I${PROJECT_SOURCE_DIR}"
      "-I${PROJECT_SOURCE_DIR}/include" "$<$<BOOL:${CMAKE_CUDA_HOST_COMPILER}>:-ccbin=${CMAKE_CUDA_HOST_COMPILER}>"
      -MD -MF ${name}.d -MT ${name}.cpp "${instrument}/probes.cu" -o ${name}.ptx
    COMMAND "${CMAKE_COMMAND}" -DNAME=${name} -P "${CMAKE_CURRENT_SOURCE_DIR}/embed_recorder.cmake"
    DEPENDS "${instrument}/probes.cu" DEPFILE ${name}.d COMMAND_EXPAND_LISTS VERBATIM)
  list(APPEND recorders "${CMAKE_CURRENT_BINARY_DIR}/${name}.cpp")
endforeach()

add_library(run_settings INTERFACE)
target_link_libraries(run_settings INTERFACE dvrprof::dvrprof dvrprof_ptx)
target_include_directories(run_settings INTERFACE "${PROJECT_SOURCE_DIR}")
target_compile_options(run_settings INTERFACE
  "$<$<COMPILE_LANGUAGE:CXX>:${DVRPROF_EMULATOR_FLAGS};-fno-semantic-interposition;-Wno-missing-field-initializers>")

add_library(dvrprof_run SHARED)
add_library(run_kernels OBJECT gpu/ring_streams.cu process/repeats/differences.cu ${recorders})
target_link_libraries(run_kernels PRIVATE run_settings)

set(passes bare_kernel.cpp block_homes.cpp block_weights.cpp changes.cpp clocks.cpp double_literals.cpp fetch_lines.cpp instruction_costs.cpp function_probes.cpp hooks.cpp link_recorder.cpp
  loop_nest.cpp machine_blocks.cpp machine_code.cpp machine_costs.cpp plan.cpp ring_dialect.cpp
  shared_variables.cpp source_lines.cpp statements.cpp load_caching.cpp wide_accesses.cpp)
list(TRANSFORM passes PREPEND "${instrument}/")
dvrprof_add_part(run instrument -O1 ${passes})
dvrprof_add_part(run recorder -O3 emulator/emulator_capture.cpp emulator/warp_recorder.cpp emulator/warp_waits.cpp)
dvrprof_add_part(run report -O1 measured.cpp outcome.cpp gpu/ring_capture.cpp tags.cpp pixel_layout.cpp)
dvrprof_add_part(run image -O2 image/frame_image.cpp image/image_shape.cpp image/picture.cpp image/pixels.cpp
  image/store_log.cpp image/stored_pixels.cpp live/frame_layout.cpp live/timed_report.cpp)
target_compile_definitions(run_report PRIVATE DVRPROF_EXTERN)
dvrprof_add_part(run process -O1 buffers.cpp debug_info.cpp endings.cpp images.cpp names.cpp parameter_names.cpp
  progress.cpp python_names.cpp source_tokens.cpp frames/frame_choice.cpp frames/frame_finder.cpp frames/launch_targets.cpp
  frames/pointer_uses.cpp process/graphs.cpp process/profile.cpp process/profile_ending.cpp process/profile_graphs.cpp
  process/profile_memory.cpp process/program_memory.cpp process/run_link.cpp process/texture_objects.cpp process/twins.cpp)
set(repeats change_texts.cpp gpu_counters.cpp measure.cpp repeated_launch.cpp repeats.cpp saved_memory.cpp timers.cpp tries.cpp variants.cpp)
list(TRANSFORM repeats PREPEND process/repeats/)
dvrprof_add_part(run repeats -O1 ${repeats} process/timed_frames.cpp)
dvrprof_link(run_repeats PRIVATE fmt)
# The GPU's counters need the headers of CUPTI's range profiler. Its library is loaded at run time.
find_path(DVRPROF_CUPTI_HEADERS cupti_range_profiler.h HINTS ${CUDAToolkit_INCLUDE_DIRS} "${CUDAToolkit_LIBRARY_ROOT}/extras/CUPTI/include")
if(DVRPROF_CUPTI_HEADERS AND CUDA_cupti_LIBRARY)
  cmake_path(GET CUDA_cupti_LIBRARY PARENT_PATH cupti_folder)
  target_include_directories(run_repeats SYSTEM PRIVATE "${DVRPROF_CUPTI_HEADERS}")
  target_compile_definitions(run_repeats PRIVATE "DVRPROF_HAS_CUPTI=\"${cupti_folder}\"")
else()
  message(STATUS "CUPTI of CUDA 12.6 or later is not installed, so dvrprof run will read no counters of the GPU")
endif()
dvrprof_add_part(run runtime_adapter -O1 emulator/adapter.cpp emulator/interpose.cpp emulator/transfers.cpp)
dvrprof_link(run_instrument PRIVATE boost fmt)
dvrprof_link(run_process PRIVATE dw)

add_library(run_driver_adapter OBJECT driver/entries.cpp driver/hooks.cpp driver/modules.cpp host_symbols.cpp)
set_target_properties(run_driver_adapter PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
set_source_files_properties(driver/entries.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_link_libraries(run_driver_adapter PRIVATE run_settings)
target_compile_options(run_driver_adapter PRIVATE -O1)
dvrprof_link(run_driver_adapter PRIVATE dw)

# Links libdvrprof-<name>.so, with the target of a CUDA runtime. `adapter` is its folder here.
function(dvrprof_link_capture target name runtime adapter)
  set(exports "${CMAKE_CURRENT_SOURCE_DIR}/${adapter}/exports.map")
  set_target_properties(${target} PROPERTIES OUTPUT_NAME dvrprof-${name} LINK_DEPENDS "${exports}" LINKER_LANGUAGE CXX
    LIBRARY_OUTPUT_DIRECTORY "${built_libraries}/run")
  target_sources(${target} PRIVATE $<TARGET_OBJECTS:dvrprof_compiled>)
  target_link_libraries(${target} PRIVATE run_kernels run_settings ${runtime})
  set_target_properties(${target} PROPERTIES CUDA_RUNTIME_LIBRARY None)
  # libdw needs libelf. The loader finds one in .deps only if this library names it too.
  target_link_options(${target} PRIVATE ${own_cxx_library} "LINKER:--version-script=${exports}"
    LINKER:--no-as-needed,-Bsymbolic,-z,defs,-z,nodelete,--enable-new-dtags)
endfunction()

# For the emulator, whose runtime it shares with the program.
dvrprof_link_capture(dvrprof_run run CUDA::cudart emulator)
# For a GPU. Its runtime is private, so the program may have any release of CUDA.
add_library(dvrprof_run_gpu SHARED)
dvrprof_link_capture(dvrprof_run_gpu run-gpu CUDA::cudart_static driver)
# The same hooks in front of the emulator's driver, for the tests.
add_library(dvrprof_run_driver SHARED)
dvrprof_link_capture(dvrprof_run_driver run-driver CUDA::cudart driver)
foreach(target dvrprof_run_gpu dvrprof_run_driver)
  target_link_libraries(${target} PRIVATE run_instrument run_recorder run_report run_image run_process run_repeats run_driver_adapter)
endforeach()
set_target_properties(dvrprof_run PROPERTIES INSTALL_RPATH "${CUDAToolkit_LIBRARY_DIR}")
add_dependencies(dvrprof_run dvrprof_emulator dvrprof_run_gpu dvrprof_run_driver)

configure_file("${instrument}/dvrprof-nvcc" "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/dvrprof-nvcc" COPYONLY)
if(DVRPROF_INSTALL)
  install(TARGETS dvrprof_run dvrprof_run_gpu LIBRARY DESTINATION "${library_folder}/run")
  install(PROGRAMS "${instrument}/dvrprof-nvcc" TYPE BIN)
endif()
