# The libraries that dvrprof uses. A missing one is an error, so every build has every feature.

# Where scripts/fetch-deps unpacks packages for a machine with no network.
if(EXISTS "${PROJECT_SOURCE_DIR}/.deps/usr")
  list(APPEND CMAKE_PREFIX_PATH "${PROJECT_SOURCE_DIR}/.deps/usr")
endif()

# nlohmann/json is all that the headers need. It is the only download, so that a project can take
# dvrprof with FetchContent and install nothing. Sets json_headers if it had to download, and
# otherwise provides nlohmann_json::nlohmann_json.
macro(dvrprof_use_json)
  if(NOT TARGET nlohmann_json::nlohmann_json)
    find_package(nlohmann_json 3.9 QUIET)
  endif()
  if(NOT TARGET nlohmann_json::nlohmann_json)
    message(STATUS "nlohmann/json is not installed; downloading it")
    include(FetchContent)
    if(POLICY CMP0135)
      cmake_policy(SET CMP0135 NEW)
    endif()
    FetchContent_Declare(json SOURCE_SUBDIR none  # its own CMake code does not run
      URL https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz
      URL_HASH SHA256=d6c65aca6b1ed68e7a182f4757257b107ae403032760ed6ef121c9d55e81757d)
    FetchContent_MakeAvailable(json)
    set(json_source "${json_SOURCE_DIR}")
    set(json_headers "${json_source}/include")
  endif()
endmacro()

# For each library of the programs: its Debian package, a header, and the files to link. The
# packages are also listed in scripts/setup.sh.
set(dvrprof_library_boost libboost-dev boost/version.hpp)
set(dvrprof_library_bz2 libbz2-dev bzlib.h bz2)
set(dvrprof_library_cli11 libcli11-dev CLI/CLI.hpp)
set(dvrprof_library_csv libcsv-dev csv.h csv)
set(dvrprof_library_deflate libdeflate-dev libdeflate.h deflate)
set(dvrprof_library_doctest doctest-dev doctest/doctest.h)
set(dvrprof_library_dw libdw-dev elfutils/libdw.h libdw.so libelf.so)  # the static ones are not PIC
set(dvrprof_library_fmt libfmt-dev fmt/format.h)
set(dvrprof_library_lz4 liblz4-dev lz4.h lz4)
set(dvrprof_library_lzma liblzma-dev lzma.h lzma)
set(dvrprof_library_minizip libminizip-dev minizip/zip.h minizip)
set(dvrprof_library_pugixml libpugixml-dev pugixml.hpp pugixml)
set(dvrprof_library_stb libstb-dev stb_truetype.h)
set(dvrprof_library_thrust libthrust-dev thrust/version.h)
set(dvrprof_library_utf8cpp libutfcpp-dev utf8.h)
set(dvrprof_library_xxhash libxxhash-dev xxhash.h)
set(dvrprof_library_zlib zlib1g-dev zlib.h z)
set(dvrprof_library_zstd libzstd-dev zstd.h zstd)

# Reports an error unless `variable` holds something that was found. Configuring goes on, so that
# one run names all the missing packages.
function(dvrprof_require variable what package)
  if(NOT ${variable})
    message(SEND_ERROR "${what} is missing. Install the package ${package} (so named on Debian and Ubuntu), "
      "or add its prefix to CMAKE_PREFIX_PATH.")
  endif()
endfunction()

# dvrprof_link(<target> <PUBLIC or PRIVATE> <name of a library above>...)
function(dvrprof_link target scope)
  foreach(name IN LISTS ARGN)
    set(files ${dvrprof_library_${name}})
    list(POP_FRONT files package header)
    find_path(DVRPROF_${name}_INCLUDE_DIR ${header} PATH_SUFFIXES ${name})
    dvrprof_require(DVRPROF_${name}_INCLUDE_DIR ${header} ${package})
    if(NOT DVRPROF_${name}_INCLUDE_DIR)
      continue()
    endif()
    target_include_directories(${target} SYSTEM ${scope} "${DVRPROF_${name}_INCLUDE_DIR}")
    if(name STREQUAL "fmt")
      target_compile_definitions(${target} ${scope} FMT_HEADER_ONLY)
    endif()
    foreach(file IN LISTS files)
      # The static library first, so that the programs run wherever they are copied.
      find_library(DVRPROF_${file}_LIBRARY NAMES lib${file}.a ${file})
      dvrprof_require(DVRPROF_${file}_LIBRARY "The library ${file}" ${package})
      target_link_libraries(${target} ${scope} "${DVRPROF_${file}_LIBRARY}")
    endforeach()
  endforeach()
endfunction()
