# The tests are small, so compiling them takes longer than running them.
add_compile_options("$<$<COMPILE_LANGUAGE:CUDA>:-Xcompiler=>-O0")

add_library(test_harness STATIC harness/checks.cpp harness/naive_reference.cpp harness/sums.cpp)
set_source_files_properties(harness/naive_reference.cpp PROPERTIES COMPILE_OPTIONS -O1)
target_include_directories(test_harness PUBLIC .)
target_link_libraries(test_harness PUBLIC examples_common)
dvrprof_link(test_harness PUBLIC bz2 doctest zlib)

set(kernel_tests device/cost_test.cu device/cuda_features_test.cu device/findings_test.cu device/forms_test.cu
  device/guesses_test.cu device/hooks_test.cu device/loops_test.cu device/events_test.cu device/scale_test.cu device/scheduler_test.cu device/split_test.cu
  device/texture_test.cu)
set(library_tests harness/profile.cu harness/stage.cu device/frames_test.cu device/measured_test.cu
  device/olbvh_test.cu)
set(plain_tests harness/meshes.cpp harness/random_script.cpp device/caches_test.cpp device/caster_test.cpp device/march_test.cpp
  device/misuse_test.cpp device/particles_test.cpp device/simulator_test.cpp device/sweep_test.cpp)

# Sets `variable` to one file that includes all the others. Much of a test's compile time goes on
# headers, and CMake has no unity builds for nvcc.
function(dvrprof_join variable name)
  list(TRANSFORM ARGN REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE lines)
  string(JOIN "" text ${lines})
  file(CONFIGURE OUTPUT ${name} CONTENT "${text}")
  set(${variable} "${CMAKE_CURRENT_BINARY_DIR}/${name}" PARENT_SCOPE)
endfunction()

dvrprof_join(plain plain_tests.cpp ${plain_tests})
dvrprof_add_twice(device_tests EXECUTABLE LINK_TWIN olbvh scheduled LINK test_harness SOURCES harness/main.cpp ${plain})
dvrprof_join(joined cpu_tests.cpp ${kernel_tests} ${library_tests} device/out_of_memory_test.cpp)
target_sources(device_tests_cpu PRIVATE ${joined})
if(TARGET device_tests)
  dvrprof_join(kernels kernel_tests.cu ${kernel_tests} device/launches_test.cu device/occupancy_test.cu device/streams_test.cu)
  dvrprof_join(libraries library_tests.cu ${library_tests} device/ring_test.cu)
  target_sources(device_tests PRIVATE ${kernels} ${libraries})
endif()

# The readers of device code need C++20.
add_library(fuzz_device_code STATIC fuzz/device_code.cpp)
target_include_directories(fuzz_device_code PRIVATE .)
target_link_libraries(fuzz_device_code PRIVATE dvrprof_ptx)

add_executable(host_tests harness/main.cpp host/compiled_code_test.cpp host/import_test.cpp
  host/commands_test.cpp host/large_counts_test.cpp host/mesh_test.cpp
  host/host_simulator_test.cpp host/l1_stages_test.cpp host/model_test.cpp
  host/ncu_test.cpp host/plot_test.cpp host/programs_test.cpp host/report_test.cpp
  host/saved_trace_test.cpp host/renderers_test.cpp host/scheduled_test.cpp host/trace_test.cpp fuzz/targets.cpp host/broken_input_test.cpp
  host/cell_split_test.cpp host/real_files_test.cpp host/quantities_test.cpp host/table_test.cpp host/volume_test.cpp
  host/advisor_test.cpp host/schedule_test.cpp host/time_test.cpp host/verdict_test.cpp host/answers_test.cpp host/compact_test.cpp host/foreign_test.cpp)
target_link_libraries(host_tests PRIVATE test_harness dvrprof_tools fuzz_device_code)
set_target_properties(host_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 10)
set_source_files_properties(harness/main.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON)
target_compile_definitions(host_tests PRIVATE
  TEST_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures" TEST_PROGRAMS="$<TARGET_FILE_DIR:host_tests>")
add_dependencies(host_tests dvrprof_command olbvh_raymarcher_cpu ipsvi_cpu pbvr_cpu raycast_cpu
  texture_raycaster_cpu wavefront_cpu validate viewer_scenes)

add_executable(viewer_scenes viewer/scenes.cpp)
target_link_libraries(viewer_scenes PRIVATE dvrprof_compiled_cpu examples_common)

if(DVRPROF_SANITIZE STREQUAL "fuzzer")
  add_executable(fuzz EXCLUDE_FROM_ALL fuzz/main.cpp fuzz/targets.cpp)
  target_include_directories(fuzz PRIVATE .)
  target_compile_definitions(fuzz PRIVATE TEST_FIXTURES="${CMAKE_CURRENT_SOURCE_DIR}/fixtures")
  target_link_libraries(fuzz PRIVATE examples_common dvrprof_tools fuzz_device_code)
  dvrprof_link(fuzz PRIVATE zlib)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
endif()

configure_file(harness/run-cuda "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/run-cuda" COPYONLY)

# A test skips by ending with status 77. Those named cuda.* need no GPU, so a build can forbid them to.
function(dvrprof_add_test name)
  string(REPLACE " " "_" name "${name}")
  add_test(NAME ${name} COMMAND ${ARGN})
  set_tests_properties(${name} PROPERTIES TIMEOUT 900
    ENVIRONMENT "DVRPROF_CUDA_LAUNCHER=${DVRPROF_CUDA_LAUNCHER};DVRPROF_TEST_DATA=${DVRPROF_TEST_DATA}")
  if(NOT (DVRPROF_REQUIRE_CUDA_TESTS AND name MATCHES "^cuda[.]"))
    set_tests_properties(${name} PROPERTIES SKIP_RETURN_CODE 77)
  endif()
  if(DVRPROF_SANITIZE)
    # out_of_memory_test.cpp replaces only some forms of new, CUDA maps memory in ASan's gap, and a test
    # asks for more than there is. Tests also preload libraries.
    set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT "ASAN_OPTIONS=alloc_dealloc_mismatch=0:protect_shadow_gap=0:allocator_may_return_null=1:verify_asan_link_order=0")
  endif()
endfunction()

function(dvrprof_add_skipped_test name reason)
  dvrprof_add_test(${name} sh -c "echo 'SKIPPED: ${reason}' && exit 77" ${ARGN})
endfunction()

# Each name is a TEST_SUITE.
set(device_suites "worked cases" "random traces" caches hooks guesses forms textures events frames measured
  "cuda features" misuse cost findings scale olbvh marcher loops scheduler split caster sweep particles)
foreach(suite meshes volumes tables "broken input" trace "stages of L1" model schedule time quantities report verdict answers plot commands programs renderers scheduled import
    "saved traces" "foreign files" compact ncu "large counts" "real data" "real traces" validation)
  dvrprof_add_test("host.${suite}" host_tests "--test-suite=${suite}")
endforeach()
foreach(suite IN LISTS device_suites)
  dvrprof_add_test("cpu.${suite}" device_tests_cpu "--test-suite=${suite}")
endforeach()

# dvrprof_add_script_test(<name> <interpreter> <script> <argument>...). The system's Python has its packages.
function(dvrprof_add_script_test name interpreter script)
  find_program(DVRPROF_${interpreter} ${interpreter} HINTS /usr/bin)
  if(DVRPROF_${interpreter})
    dvrprof_add_test(${name} "${DVRPROF_${interpreter}}" "${CMAKE_CURRENT_SOURCE_DIR}/${script}" ${ARGN})
  else()
    dvrprof_add_skipped_test(${name} "there is no ${interpreter}" ${ARGN})
  endif()
endfunction()

# dvrprof_add_workshop_test(<name> <script> <test> [<option of add_test>...]): see harness/workshop.py.
function(dvrprof_add_workshop_test name script)
  set(json "${json_headers}")
  if(TARGET nlohmann_json::nlohmann_json)
    set(json "$<JOIN:$<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>,:>")
  endif()
  dvrprof_add_script_test(${name} python3 ${script} "${CMAKE_CXX_COMPILER}" "--nvcc=${CMAKE_CUDA_COMPILER}"
    "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}" "$<TARGET_FILE_DIR:dvrprof_compiled_cpu>" "--json=${json}" ${ARGN})
  get_directory_property(options LINK_OPTIONS)
  list(JOIN options " " options)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT "DVRPROF_LINK_OPTIONS=${options}"
    "PYTHONPATH=${PROJECT_SOURCE_DIR}/tests/harness" PYTHONDONTWRITEBYTECODE=1)
endfunction()

set(viewer_test node viewer/viewer_test.js "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
dvrprof_add_script_test(viewer ${viewer_test})
dvrprof_add_script_test(viewer.dense ${viewer_test} chromium 2 CONFIGURATIONS full)
dvrprof_add_script_test(viewer.dense_canvas ${viewer_test} chromium 2 "colour|hovering|dragged|zoom|picture|difference map|grey")
dvrprof_add_script_test(viewer.firefox ${viewer_test} firefox CONFIGURATIONS full)
dvrprof_add_script_test(exports python3 python/exports_test.py "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}")
dvrprof_add_script_test(gpu_check.bounds python3 builds/bounds_test.py)
dvrprof_add_workshop_test(manual python/manual_test.py Links)
dvrprof_add_workshop_test(sources python/sources_test.py Hooks)
dvrprof_add_workshop_test(replay python/replay_test.py Hooks Import)
add_subdirectory(builds)

if(NOT dvrprof_has_cuda)
  dvrprof_add_skipped_test(cuda.all "this build has no CUDA")
  return()
endif()
set(device_tests $<TARGET_FILE:device_tests>)
set(run_cuda "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/run-cuda")
set(emulate dvrprof_command emulate)
foreach(suite IN LISTS device_suites ITEMS occupancy ring streams)
  dvrprof_add_test("cuda.${suite}" "${run_cuda}" ${device_tests} "--test-suite=${suite}")
endforeach()
# Another launcher need not know graphs or registers.
dvrprof_add_test(cuda.launches env DVRPROF_CUDA_LAUNCHER= "${run_cuda}" ${device_tests} --test-suite=launches)
dvrprof_add_test(cuda.display ${emulate} --display -- ${device_tests} "--test-case=*watchdog*")
# Other seeds interleave the warps in other ways.
foreach(seed 1 2 3)
  dvrprof_add_test(cuda.overflow_${seed} ${emulate} --seed ${seed} -- ${device_tests} "--test-case=a trace of over 100 times*")
  dvrprof_add_test(cuda.schedules_${seed} ${emulate} --seed ${seed} -- ${device_tests} "--test-case=in any order*")
endforeach()
dvrprof_add_test(hardware.two_devices "${run_cuda}" ${device_tests} "--test-suite=two devices")
set_tests_properties(hardware.two_devices PROPERTIES LABELS hardware)
add_subdirectory(emulator)
add_subdirectory(run)
dvrprof_add_workshop_test(cuda.manual python/manual_test.py Commands)
dvrprof_add_workshop_test(cuda.run_sources python/sources_test.py Run)
dvrprof_add_workshop_test(cuda.run_replay python/replay_test.py Run)
add_dependencies(host_tests dvrprof_run first ipsvi olbvh_raymarcher pbvr probe raycast stages texture_raycaster wavefront)

# Kernels that are only compiled, to build/bin/<name>.ptx.
function(dvrprof_add_ptx name source)
  add_library(ptx_${name} OBJECT ${source})
  set_target_properties(ptx_${name} PROPERTIES CUDA_PTX_COMPILATION ON CUDA_ARCHITECTURES 75-virtual)
  target_include_directories(ptx_${name} PRIVATE .)
  target_link_libraries(ptx_${name} PRIVATE dvrprof::dvrprof)
  target_compile_definitions(ptx_${name} PRIVATE ${ARGN})
  set(ptx "${CMAKE_RUNTIME_OUTPUT_DIRECTORY}/${name}.ptx")
  add_custom_command(OUTPUT "${ptx}" COMMAND "${CMAKE_COMMAND}" -E copy $<TARGET_OBJECTS:ptx_${name}> "${ptx}"
    DEPENDS ptx_${name} $<TARGET_OBJECTS:ptx_${name}>)
  target_sources(host_tests PRIVATE "${ptx}")
endfunction()
dvrprof_add_ptx(structs compiler/structs.cu)
dvrprof_add_ptx(hooked compiler/hooks.cu)
dvrprof_add_ptx(disabled compiler/hooks.cu DVRPROF_DISABLE)
dvrprof_add_ptx(unwrapped compiler/hooks.cu TEST_UNWRAPPED)
dvrprof_add_test(cuda.ptx host_tests --test-suite=ptx)
dvrprof_add_test(cuda.executed host_tests "--test-suite=executed loads")
dvrprof_add_test(cuda.programs host_tests "--test-suite=cuda programs")
dvrprof_add_test(cuda.renderers host_tests "--test-suite=cuda renderers")
dvrprof_add_test(cuda.absent host_tests "--test-suite=no gpu")
dvrprof_add_test(cuda.real_data host_tests "--test-suite=cuda real data" CONFIGURATIONS full)
