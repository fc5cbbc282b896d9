# Each dependency is an installed package if there is one, or else a download of a pinned version.
# Only sources are taken from a download: its own CMake code does not run.
include(FetchContent)
if(POLICY CMP0135)
  cmake_policy(SET CMP0135 NEW)
endif()

# Where scripts/fetch-deps unpacks packages for a machine with no network.
if(EXISTS "${PROJECT_SOURCE_DIR}/.deps/usr")
  list(APPEND CMAKE_PREFIX_PATH "${PROJECT_SOURCE_DIR}/.deps/usr")
endif()

# Sets `folder` to the unpacked archive. FETCHCONTENT_SOURCE_DIR_<NAME> names a copy to use instead.
function(dvrprof_download folder name url)
  message(STATUS "${name} is not installed; taking it from ${url}")
  FetchContent_Declare(${name} URL "${url}" SOURCE_SUBDIR none)
  FetchContent_MakeAvailable(${name})
  set(${folder} "${${name}_SOURCE_DIR}" PARENT_SCOPE)
endfunction()

# Makes the target dvrprof_<name> for a header-only library, and sets <name>_headers to its folder.
# Further arguments are other folders within include/ that may hold the header.
function(dvrprof_header_library name header url folder_in_archive)
  find_path(DVRPROF_${name}_INCLUDE_DIR "${header}" PATH_SUFFIXES ${name} ${ARGN})
  set(headers "${DVRPROF_${name}_INCLUDE_DIR}")
  if(NOT headers)
    dvrprof_download(source ${name} "${url}")
    set(headers "${source}/${folder_in_archive}")
  endif()
  add_library(dvrprof_${name} INTERFACE)
  target_include_directories(dvrprof_${name} SYSTEM INTERFACE "${headers}")
  set(${name}_headers "${headers}" PARENT_SCOPE)
endfunction()

# Sets json_headers if it had to download, and otherwise provides nlohmann_json::nlohmann_json.
macro(dvrprof_use_json)
  if(NOT TARGET nlohmann_json::nlohmann_json)
    find_package(nlohmann_json 3.9 QUIET)
  endif()
  if(NOT TARGET nlohmann_json::nlohmann_json)
    dvrprof_download(json_source json https://github.com/nlohmann/json/releases/download/v3.11.3/json.tar.xz)
    set(json_headers "${json_source}/include")
  endif()
endmacro()

function(dvrprof_use_cli11)
  dvrprof_header_library(cli11 CLI/CLI.hpp https://github.com/CLIUtils/CLI11/archive/refs/tags/v2.1.2.tar.gz include)
endfunction()

function(dvrprof_use_doctest)
  dvrprof_header_library(doctest doctest/doctest.h https://github.com/doctest/doctest/archive/refs/tags/v2.4.11.tar.gz .)
endfunction()

function(dvrprof_use_stb)
  dvrprof_header_library(stb stb_truetype.h
    https://github.com/nothings/stb/archive/8b5f1f37b5b75829fc72d38e7b5d4bcbf8a26d55.tar.gz .)
endfunction()

function(dvrprof_use_utfcpp)
  dvrprof_header_library(utfcpp utf8.h https://github.com/nemtrif/utfcpp/archive/refs/tags/v3.2.3.tar.gz source utf8cpp)
endfunction()

function(dvrprof_use_xxhash)
  dvrprof_header_library(xxhash xxhash.h https://github.com/Cyan4973/xxHash/archive/refs/tags/v0.8.1.tar.gz .)
endfunction()

# Thrust for the CPU back end. nvcc brings its own.
function(dvrprof_use_thrust)
  dvrprof_header_library(thrust thrust/version.h https://github.com/NVIDIA/thrust/archive/refs/tags/1.17.2.tar.gz .)
  find_package(OpenMP QUIET COMPONENTS CXX)
  if(OpenMP_CXX_FOUND)
    target_link_libraries(dvrprof_thrust INTERFACE OpenMP::OpenMP_CXX)
    target_compile_definitions(dvrprof_thrust INTERFACE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_OMP)
  else()
    message(STATUS "No OpenMP: the CPU examples will build their trees on one core")
    target_compile_definitions(dvrprof_thrust INTERFACE THRUST_DEVICE_SYSTEM=THRUST_DEVICE_SYSTEM_CPP)
  endif()
endfunction()

# Links `target` with the library `name`, if it is installed, and sets <name>_found.
function(dvrprof_link_installed target name header)
  find_path(DVRPROF_${name}_INCLUDE_DIR ${header})
  # The static library first, so that programs built from .deps run wherever they are copied.
  find_library(DVRPROF_${name}_LIBRARY NAMES lib${name}.a ${name})
  set(${name}_found FALSE PARENT_SCOPE)
  if(DVRPROF_${name}_INCLUDE_DIR AND DVRPROF_${name}_LIBRARY)
    target_include_directories(${target} SYSTEM PUBLIC "${DVRPROF_${name}_INCLUDE_DIR}")
    target_link_libraries(${target} PUBLIC "${DVRPROF_${name}_LIBRARY}")
    set(${name}_found TRUE PARENT_SCOPE)
  endif()
endfunction()

# Links `target` with the library `name`: the installed one, or else one compiled from the sources
# that match `pattern` in the archive, beside which its headers lie.
function(dvrprof_link_library target name header url pattern)
  dvrprof_link_installed(${target} ${name} ${header})
  if(${name}_found)
    return()
  endif()
  dvrprof_download(source ${name} "${url}")
  file(GLOB sources "${source}/${pattern}")
  get_filename_component(headers "${source}/${pattern}" DIRECTORY)
  if(header MATCHES /)  # it names its folder, and may include others from the top of the archive
    set(headers "${headers}/.." "${source}")
  endif()
  add_library(dvrprof_${name} STATIC ${sources})
  target_include_directories(dvrprof_${name} SYSTEM PUBLIC ${headers})
  target_compile_options(dvrprof_${name} PRIVATE -w)
  target_link_libraries(${target} PUBLIC dvrprof_${name})
endfunction()

macro(dvrprof_link_compression target)
  enable_language(C)
  set(zlib_url https://github.com/madler/zlib/archive/refs/tags/v1.3.1.tar.gz)
  # zip.c and ioapi.c. They come before zlib, which they call.
  dvrprof_link_library(${target} minizip minizip/zip.h ${zlib_url} contrib/minizip/[iz][io][ap]*.c)
  # All but gz*.c, which need a configure step and are not used.
  dvrprof_link_library(${target} z zlib.h ${zlib_url} [!g]*.c)
  dvrprof_link_installed(${target} lz4 lz4.h)
  dvrprof_link_installed(${target} lzma lzma.h)
  dvrprof_link_installed(${target} bz2 bzlib.h)
  target_compile_definitions(${target} PUBLIC $<$<BOOL:${bz2_found}>:IO_HAVE_BZIP2>)
  target_compile_definitions(${target} PUBLIC
    $<$<BOOL:${lz4_found}>:IO_HAVE_LZ4> $<$<BOOL:${lzma_found}>:IO_HAVE_LZMA>)
endmacro()

function(dvrprof_link_xml target)
  dvrprof_link_library(${target} pugixml pugixml.hpp
    https://github.com/zeux/pugixml/archive/refs/tags/v1.13.tar.gz src/*.cpp)
endfunction()

# Sets `file` to DejaVu Sans.
function(dvrprof_find_font file)
  find_file(DVRPROF_FONT DejaVuSans.ttf PATHS ${CMAKE_PREFIX_PATH} /usr /usr/local NO_DEFAULT_PATH
    PATH_SUFFIXES share/fonts/truetype/dejavu share/fonts/dejavu-sans-fonts share/fonts/dejavu share/fonts/TTF)
  set(${file} "${DVRPROF_FONT}" PARENT_SCOPE)
  if(NOT DVRPROF_FONT)
    dvrprof_download(source dejavu
      https://github.com/dejavu-fonts/dejavu-fonts/releases/download/version_2_37/dejavu-fonts-ttf-2.37.tar.bz2)
    set(${file} "${source}/ttf/DejaVuSans.ttf" PARENT_SCOPE)
  endif()
endfunction()
