add_executable(validate validation/capacities.cpp validation/counters.cpp validation/expression.cpp
  validation/main.cpp validation/program.cpp)
target_link_libraries(validate PRIVATE dvrprof_tools)
dvrprof_link(validate PRIVATE cli11)
set_target_properties(validate PROPERTIES UNITY_BUILD ON)
set_source_files_properties(validation/main.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(dvrprof_has_cuda)
  add_executable(probe probes.cu)
  target_link_libraries(probe PRIVATE dvrprof_compiled examples_common)
  target_compile_options(probe PRIVATE -Xcompiler=-O0)  # it is not timed
endif()

dvrprof_add_twice(workloads STATIC SOURCES speed/workloads.cu LINK_TWIN olbvh)
set_target_properties(workloads_cpu PROPERTIES EXCLUDE_FROM_ALL ON)
if(dvrprof_has_cuda)
  add_executable(stages speed/stages.cu)
  target_link_libraries(stages PRIVATE workloads)
endif()

add_executable(scale EXCLUDE_FROM_ALL speed/scale.cpp)
target_link_libraries(scale PRIVATE workloads_cpu)

find_package(benchmark QUIET)
if(benchmark_FOUND)
  # The tests' reference is built again here, with the same optimisation as what it is compared with.
  add_executable(speed EXCLUDE_FROM_ALL speed/cpu.cpp ../tests/harness/naive_reference.cpp)
  target_include_directories(speed PRIVATE ../tests)
  target_compile_definitions(speed PRIVATE DOCTEST_CONFIG_DISABLE)
  target_link_libraries(speed PRIVATE workloads_cpu benchmark::benchmark)
  dvrprof_link(speed PRIVATE doctest)
else()
  message(STATUS "No Google Benchmark: the program speed is left out")
endif()

if(DVRPROF_SANITIZE)
  # These measure, and would take minutes.
  foreach(target validate workloads_cpu scale speed)
    if(TARGET ${target})
      set_target_properties(${target} PROPERTIES UNSANITIZED ON)
    endif()
  endforeach()
endif()
