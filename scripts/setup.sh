# shellcheck shell=bash
# What the scripts share: installing packages, finding a GPU, and building. Source it.

root=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
build=$root/build
# What cmake/dependencies.cmake and tools/CMakeLists.txt look for.
library_packages=(doctest-dev esbuild fonts-dejavu-core libboost-dev libbz2-dev libcli11-dev libcsv-dev
  libdeflate-dev libdw-dev libfmt-dev liblz4-dev liblzma-dev libminizip-dev libpugixml-dev libstb-dev
  libthrust-dev libutfcpp-dev libxxhash-dev libzstd-dev nlohmann-json3-dev zlib1g-dev)

# The toolkit's installer leaves nvcc off the path.
if ! command -v nvcc >/dev/null && [[ -x /usr/local/cuda/bin/nvcc ]]; then
  PATH=$PATH:/usr/local/cuda/bin
fi

say() { echo "dvrprof: $*" >&2; }
has() { command -v "$1" >/dev/null; }

# Prints those lines of the script's own comment, such as 2,5, and ends it.
usage() {
  sed -n "$1s/^# //p" "$0" >&2
  exit 2
}

# Installs those of the Debian packages that are missing. Fails if it cannot.
install_packages() {
  local package missing=() available=() as_root=()
  has apt-get && has dpkg-query || return 1
  for package in "$@"; do
    [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
  done
  ((${#missing[@]})) || return 0
  say "installing ${missing[*]}"
  if ((EUID != 0)); then
    has sudo || return 1
    as_root=(sudo)
  fi
  "${as_root[@]}" apt-get update -qq >&2 || say "could not update the package lists"
  for package in "${missing[@]}"; do
    if [[ $(LC_ALL=C apt-cache policy "$package") =~ Candidate:\ [0-9] ]]; then available+=("$package"); fi
  done
  "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
    apt-get install -y -qq --no-install-recommends "${available[@]}" >/dev/null &&
    ((${#available[@]} == ${#missing[@]}))
}

install_dependencies() {
  local packages=()
  has cmake || packages+=(cmake)
  has "${CXX:-c++}" || packages+=(g++)
  [[ ${CXX-} != *clang* ]] || packages+=("libomp${CXX##*clang++}-dev") # GCC brings its own OpenMP
  has ninja || has make || packages+=(ninja-build)
  [[ -d $root/.deps/usr ]] || packages+=("${library_packages[@]}")
  if ((${#packages[@]})) && ! install_packages "${packages[@]}"; then
    say "not everything could be installed as a package; CMake will name whatever is missing"
  fi
  if ! has cmake || ! has "${CXX:-c++}"; then
    say "install CMake 3.22 or later and a C++20 compiler, then try again"
    exit 1
  fi
}

# Installs the programs that check the viewer, in the versions of package-lock.json.
install_node_tools() {
  has npm || install_packages npm || return 1
  [[ $root/node_modules/.package-lock.json -nt $root/package-lock.json ]] ||
    (cd "$root" && say "installing node_modules/" && npm ci --silent --no-audit --no-fund --ignore-scripts)
}

# Puts NVIDIA's disassembler on the path. Small toolkits lack it, and conda-forge and PyPI have it.
# `dvrprof run` in build/bin also looks where this installs it.
install_nvdisasm() {
  local prefix=$build/nvdisasm
  PATH=$PATH:$(cuda_toolkit)/bin:$prefix/bin
  has nvdisasm && return
  say "installing nvdisasm"
  has micromamba &&
    micromamba create --yes --quiet --prefix "$prefix" --channel conda-forge 'cuda-nvdisasm=13.0' >&2 && return
  python3 -m pip install --quiet --target "$prefix/wheel" 'nvidia-cuda-nvdisasm==13.0.*' >&2 &&
    install -D "$prefix/wheel/nvidia/cu13/bin/nvdisasm" "$prefix/bin/nvdisasm" && return
  say "nvdisasm could not be installed, so dvrprof run will model times from the PTX, and its tests will skip"
  return 1
}

# Installs a Python with Numba for the tests of `dvrprof run`, which look for it there.
install_numba() {
  [[ ! -x $build/numba/bin/python ]] || return 0
  has micromamba || return 1
  say "installing Numba"
  micromamba create --yes --quiet --prefix "$build/numba" --channel conda-forge \
    python=3.12 numba-cuda=0.5 cuda-nvcc-impl cuda-nvrtc cuda-version=12.9 >&2
}

# Prints the folder of nvcc's toolkit. nvcc is asked, since the one on the path may be a wrapper script.
cuda_toolkit() {
  local top
  top=$(nvcc --dryrun -E -x cu /dev/null 2>&1 | sed -n 's/^#\$ TOP=//p')
  [[ -f $top/include/cuda.h ]] && readlink -f "$top"
}

# Lets programs find the shared CUDA runtime. They have no rpath, and not every toolkit registers it.
find_cuda_runtime() {
  local toolkit folder
  has nvcc && toolkit=$(cuda_toolkit) || return 0
  for folder in "$toolkit"/lib{64,}; do
    [[ ! -e $folder/libcudart.so ]] || export LD_LIBRARY_PATH=${LD_LIBRARY_PATH:+$LD_LIBRARY_PATH:}$folder
  done
}

# Prints the first GPU's architecture, such as 90. Fails without a GPU and nvcc.
gpu_architecture() {
  local capability
  has nvcc && has nvidia-smi && [[ ${CUDA_VISIBLE_DEVICES-any} ]] &&
    capability=$(nvidia-smi --query-gpu=compute_cap --format=csv,noheader 2>/dev/null) &&
    [[ $capability =~ ^([0-9]+)\.([0-9]) ]] && echo "${BASH_REMATCH[1]}${BASH_REMATCH[2]}"
}

# Configures build/ for this machine, and shows CMake's output only if that fails or downloads.
configure() {
  local architecture log options=("-DDVRPROF_CUDA_LAUNCHER=${DVRPROF_CUDA_LAUNCHER-}" "-DDVRPROF_WERROR=${CI:+ON}"
    "-DDVRPROF_TEST_DATA=${DVRPROF_TEST_DATA:-$root/../shared}")
  options+=("-DDVRPROF_SANITIZE=${DVRPROF_SANITIZE:-OFF}" "-DDVRPROF_REQUIRE_CUDA_TESTS=$(has nvcc && echo "${CI:+ON}")")
  if architecture=$(gpu_architecture); then options+=("-DCMAKE_CUDA_ARCHITECTURES=$architecture"); fi
  find_cuda_runtime
  if has ninja && [[ ! -e $build/CMakeCache.txt && ! ${CMAKE_GENERATOR-} ]]; then options+=(-G Ninja); fi
  if ! log=$(cd "$root" && cmake --preset default "${options[@]}" 2>&1); then
    echo "$log" >&2
    return 1
  fi
  grep 'is not installed' <<<"$log" >&2 || true
}

# Builds the targets, or everything.
build_targets() {
  cmake --build "$build" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-all}" >&2
}

# Sets up, builds the dvrprof command and the ray marcher for this machine, and sets $marcher.
build_marcher() {
  install_dependencies
  configure
  marcher=$build/bin/olbvh_raymarcher
  if ! gpu_architecture >/dev/null; then
    say "no GPU with nvcc here, so the CPU back end runs the kernel"
    marcher+=_cpu
  fi
  build_targets "${marcher##*/}" dvrprof_command
}
