# Other people's builds. Tests that compile the whole profiler once more take up to a minute each,
# so most of those run only with `ctest -C full`.
set(full CONFIGURATIONS full)

# dvrprof_add_package_test(<back end> <route> [<option of add_test>...])
function(dvrprof_add_package_test backend route)
  if(NOT DVRPROF_INSTALL AND NOT route STREQUAL "fetched")
    return()
  endif()
  string(REGEX REPLACE ";.*" "" architecture "${CMAKE_CUDA_ARCHITECTURES}")
  dvrprof_add_test(${backend}.${route} "${CMAKE_COMMAND}" -DBACKEND=${backend} -DROUTE=${route}
    "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DBUILD=${PROJECT_BINARY_DIR}" "-DGENERATOR=${CMAKE_GENERATOR}"
    "-DCXX=${CMAKE_CXX_COMPILER}" "-DNVCC=${CMAKE_CUDA_COMPILER}" -DARCHITECTURES=${architecture}
    "-DCPACK=${CMAKE_CPACK_COMMAND}" "-DJSON_SOURCE=${json_source}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/package_test.cmake" ${ARGN})
endfunction()

# dvrprof_add_build_test(<name> <test of builds_test.py> [<option of add_test>...])
function(dvrprof_add_build_test name test)
  set(json "${json_headers}")
  if(TARGET nlohmann_json::nlohmann_json)
    set(json "$<JOIN:$<TARGET_PROPERTY:nlohmann_json::nlohmann_json,INTERFACE_INCLUDE_DIRECTORIES>,:>")
  endif()
  dvrprof_add_script_test(${name} python3 builds_test.py "${CMAKE_CXX_COMPILER}" "--nvcc=${CMAKE_CUDA_COMPILER}"
    "$<TARGET_FILE_DIR:profiler_cpu>" "--json=${json}" ${test} ${ARGN})
  get_directory_property(options LINK_OPTIONS)
  list(JOIN options " " options)
  set_property(TEST ${name} APPEND PROPERTY ENVIRONMENT "DVRPROF_LINK_OPTIONS=${options}")
endfunction()

dvrprof_add_package_test(cpu archive)
dvrprof_add_package_test(cpu fetched ${full})
dvrprof_add_package_test(cpu installed ${full})
dvrprof_add_build_test(cpu.builds Cpu)
dvrprof_add_build_test(cpu.public_headers Headers.test_public_on_cpu ${full})
dvrprof_add_build_test(cpu.all_headers Headers.test_all_on_cpu ${full})
dvrprof_add_build_test(cpu.clang FirstExample.test_clang_on_cpu ${full})
if(NOT dvrprof_has_cuda)
  return()
endif()
dvrprof_add_package_test(cuda installed ${full})
dvrprof_add_package_test(cuda archive ${full})
dvrprof_add_package_test(cuda fetched ${full})
dvrprof_add_build_test(cuda.builds Cuda)
set_tests_properties(cuda.builds PROPERTIES COST 100)  # started first, or it would end alone
dvrprof_add_build_test(cuda.compilers CudaCompilers ${full})
dvrprof_add_build_test(cuda.all_headers Headers.test_all_with_nvcc ${full})
dvrprof_add_build_test(cuda.bare_nvcc FirstExample.test_bare_nvcc ${full})
dvrprof_add_build_test(cuda.clang FirstExample.test_nvcc_with_clang_cpp20_rdc_and_sm_90 ${full})
dvrprof_add_build_test(cuda.toolkit_12 FirstExample.test_cuda_12 ${full})
