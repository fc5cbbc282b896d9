add_executable(validate validation/capacities.cpp validation/counters.cpp validation/expression.cpp
  validation/main.cpp validation/program.cpp)
target_link_libraries(validate PRIVATE dvrprof_traces dvrprof_cli11)
set_source_files_properties(validation/main.cpp PROPERTIES COMPILE_OPTIONS -O0)

if(dvrprof_has_cuda)
  add_executable(probe probes.cu)
  target_link_libraries(probe PRIVATE dvrprof::dvrprof examples_common)
endif()
