# Other people's builds. Tests that compile the whole profiler once more take up to a minute each,
# so most of those run only with `ctest -C full`.
set(full CONFIGURATIONS full)

# dvrprof_add_package_test(<back end> <route> [<option of add_test>...])
function(dvrprof_add_package_test backend route)
  if(NOT DVRPROF_INSTALL AND NOT route STREQUAL "fetched")
    return()
  endif()
  find_package(Git QUIET)
  if(route STREQUAL "fetched" AND NOT Git_FOUND)
    dvrprof_add_skipped_test(${backend}.${route} "there is no git" ${ARGN})
    return()
  endif()
  set(nvcc "")
  if(dvrprof_has_cuda)
    set(nvcc "${CMAKE_CUDA_COMPILER}")
  endif()
  string(REGEX REPLACE ";.*" "" architecture "${CMAKE_CUDA_ARCHITECTURES}")
  string(REPLACE compiled. cuda.compiled_ name ${backend}.${route})
  dvrprof_add_test(${name} "${CMAKE_COMMAND}" -DBACKEND=${backend} -DROUTE=${route}
    "-DSOURCE=${PROJECT_SOURCE_DIR}" "-DBUILD=${PROJECT_BINARY_DIR}" "-DGENERATOR=${CMAKE_GENERATOR}"
    "-DCXX=${CMAKE_CXX_COMPILER}" "-DNVCC=${nvcc}" -DARCHITECTURES=${architecture}
    "-DCPACK=${CMAKE_CPACK_COMMAND}" "-DJSON_SOURCE=${json_source}"
    -P "${CMAKE_CURRENT_SOURCE_DIR}/package_test.cmake" ${ARGN})
endfunction()

function(dvrprof_add_build_test name)
  dvrprof_add_workshop_test(${name} builds_test.py ${ARGN})
endfunction()

dvrprof_add_script_test(layers python3 layers_test.py)
dvrprof_add_script_test(dependencies python3 dependencies_test.py "${CMAKE_COMMAND}" "-G${CMAKE_GENERATOR}"
  "-DCMAKE_CXX_COMPILER=${CMAKE_CXX_COMPILER}" "-DFETCHCONTENT_SOURCE_DIR_JSON=${json_source}")
dvrprof_add_package_test(cpu archive)
dvrprof_add_package_test(cpu fetched ${full})
dvrprof_add_package_test(cpu installed ${full})
dvrprof_add_build_test(cpu.builds Cpu)
dvrprof_add_build_test(cpu.public_headers Headers.test_public_on_cpu ${full})
dvrprof_add_build_test(cpu.all_headers Headers.test_all_on_cpu ${full})
dvrprof_add_build_test(cpu.clang FirstExample.test_clang_on_cpu ${full})
dvrprof_add_build_test(cpu.portable FirstExample.test_without_x86_vectors_on_cpu ${full})
dvrprof_add_build_test(cpu.libcxx FirstExample.test_libcxx_on_cpu ${full})
if(NOT dvrprof_has_cuda)
  return()
endif()
dvrprof_add_package_test(compiled installed)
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

dvrprof_add_workshop_test(cuda.light_hooks machine_code_test.py Hooks)
# These two need one release of the toolkit, and a disassembler that not every toolkit has.
dvrprof_add_workshop_test(sass.examples machine_code_test.py Examples)
dvrprof_add_workshop_test(sass.yields machine_code_test.py Yields)
