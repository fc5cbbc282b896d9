# dvrprof_cpu_sources(<target> <file>...)
#
# Adds .cu files to a target, to be compiled as plain C++. CMake gives a file one language for all
# targets of a directory, so each gets a one-line .cpp file that includes it, and other targets can
# still give it to nvcc.
function(dvrprof_cpu_sources target)
  foreach(source IN LISTS ARGN)
    get_filename_component(path "${source}" ABSOLUTE)
    if(path MATCHES "\\.cu$")
      get_filename_component(name "${path}" NAME)
      string(MD5 id "${path}")
      string(SUBSTRING ${id} 0 8 id)
      set(wrapper "${CMAKE_CURRENT_BINARY_DIR}/${target}.cpu/${id}/${name}.cpp")
      file(CONFIGURE OUTPUT "${wrapper}" @ONLY
        CONTENT "#include \"@path@\"  // NOLINT(bugprone-suspicious-include)\n")
      set(path "${wrapper}")
    endif()
    target_sources(${target} PRIVATE "${path}")
  endforeach()
endfunction()
