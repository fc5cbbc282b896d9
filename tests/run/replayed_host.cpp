// replayed_host CODE... -- CALL...: makes the calls that a host made on an H100, for those that do
// not run on the emulator's driver. As they do, it finds each function by dlsym or
// cuGetProcAddress. Each call that loads or compiles takes the next CODE, which is a form of
// driver_kernels.cu: a shared library, a cubin or the source. It prints the sum of the last image
// that it read back.
#include <cuda.h>
#include <dlfcn.h>
#include <nvJitLink.h>
#include <nvrtc.h>

#include <cstdio>
#include <cstdlib>
#include <fstream>
#include <functional>
#include <map>
#include <numeric>
#include <sstream>
#include <string>
#include <vector>

namespace {

template <class Function, class... Arguments>
void call(const char* name, Arguments... arguments) {
  static const auto get_address = [] {
    auto* first = reinterpret_cast<decltype(&cuGetProcAddress)>(
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuGetProcAddress_v2"));
    first("cuGetProcAddress", reinterpret_cast<void**>(&first), 12000, 0, nullptr);
    return first;
  }();
  Function* function = nullptr;
  get_address(name, reinterpret_cast<void**>(&function), 12000, 0, nullptr);
  if (function(arguments...) != CUDA_SUCCESS) std::puts(name), std::exit(1);
}
#define CALL(name, ...) call<decltype(name)>(#name, __VA_ARGS__)

template <class Function, class... Arguments>
void call_compiler(const char* library, const char* name, Arguments... arguments) {
  void* const function = dlsym(dlopen(library, RTLD_NOW), name);
  if (reinterpret_cast<Function*>(function)(arguments...) != 0) std::puts(name), std::exit(1);
}
#define NVRTC(name, ...) call_compiler<decltype(name)>("libnvrtc.so", #name, __VA_ARGS__)
#define JIT_LINK(name, ...) call_compiler<decltype(name)>("libnvJitLink.so", #name, __VA_ARGS__)

std::string read_file(const char* path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path).rdbuf();
  return bytes.str();
}

class Host {
 public:
  explicit Host(char** codes) : codes_(codes) {}

  /// The calls that are not here set up what differs between the hosts' scenes.
  void replay(const std::string& name) {
    const std::map<std::string, std::function<void()>> calls = {
        {"cuDevicePrimaryCtxRetain", [&] { start(); }},
        {"nvrtcCompileProgram", [&] { compile({"-arch=sm_90"}); }},
        {"nvrtcGetCUBIN", [&] { take_cubin(); }},
        {"nvJitLinkCreate", [&] { link(); }},
        {"cuModuleLoadData", [&] { CALL(cuModuleLoadData, &module_, next_image()); }},
        {"cuLibraryLoadData",
         [&] {
           CALL(cuLibraryLoadData, &libraries_.emplace_back(), next_image(), nullptr, nullptr, 0,
                nullptr, nullptr, 0);
         }},
        {"cuModuleGetFunction",
         [&] {
           CALL(cuModuleGetFunction, &function_, module_, "march_job");
           CALL(cuModuleGetGlobal, &gain_, nullptr, module_, "gain");
         }},
        {"cuLibraryGetKernel",
         [&] {
           CALL(cuLibraryGetKernel, reinterpret_cast<CUkernel*>(&function_), libraries_.back(),
                "march_job");
           CALL(cuLibraryGetGlobal, &gain_, nullptr, libraries_.back(), "gain");
         }},
        {"cuKernelGetFunction",
         [&] { CALL(cuKernelGetFunction, &function_, reinterpret_cast<CUkernel>(function_)); }},
        {"cuLaunchKernel",
         [&] {
           CALL(cuLaunchKernel, function_, 4, 4, 1, 16, 8, 1, 0, nullptr, arguments(), nullptr);
         }},
        {"cuLaunchKernelEx",
         [&] {
           const CUlaunchConfig config{4, 4, 1, 16, 8, 1, 0, nullptr, nullptr, 0};
           CALL(cuLaunchKernelEx, &config, function_, arguments(), nullptr);
         }},
        {"cuGraphCreate", [&] { CALL(cuGraphCreate, &graph_, 0); }},
        {"cuGraphAddKernelNode",
         [&] {
           CUgraphNode node = nullptr;
           const CUDA_KERNEL_NODE_PARAMS launch{function_, 4, 4, 1, 16, 8, 1, 0, arguments()};
           CALL(cuGraphAddKernelNode, &node, graph_, nullptr, 0, &launch);
         }},
        {"cuGraphInstantiateWithFlags",
         [&] { CALL(cuGraphInstantiateWithFlags, &runnable_, graph_, 0); }},
        {"cuGraphLaunch", [&] { CALL(cuGraphLaunch, runnable_, nullptr); }},
        {"cuMemcpyDtoH", [&] { CALL(cuMemcpyDtoH, image_.data(), job_.image, 8192); }},
        {"cuMemcpyDtoHAsync",
         [&] { CALL(cuMemcpyDtoHAsync, image_.data(), job_.image, 8192, nullptr); }},
        {"cuStreamSynchronize", [&] { CALL(cuStreamSynchronize, nullptr); }},
        {"cuModuleUnload", [&] { CALL(cuModuleUnload, module_); }},
        {"cuLibraryUnload",
         [&] {
           CALL(cuLibraryUnload, libraries_.back());
           libraries_.pop_back();
         }},
        {"cuDevicePrimaryCtxRelease", [&] { CALL(cuDevicePrimaryCtxRelease, 0); }}};
    if (calls.count(name) != 0) calls.at(name)();
  }

  double sum() const { return std::accumulate(image_.begin(), image_.end(), 0.0); }

 private:
  /// The volume is of 2.0, and the texture of zeros.
  void start() {
    CUcontext context = nullptr;
    CALL(cuInit, 0);
    CALL(cuDevicePrimaryCtxRetain, &context, 0);
    CALL(cuCtxSetCurrent, context);
    CALL(cuMemAlloc, &job_.volume, 1024);
    CALL(cuMemsetD32, job_.volume, 0x40000000, 256);
    CALL(cuMemAlloc, &job_.image, 8192);
    CUDA_RESOURCE_DESC resource{CU_RESOURCE_TYPE_PITCH2D, {}, 0};
    resource.res.pitch2D = {0, CU_AD_FORMAT_FLOAT, 1, 64, 32, 256};
    CALL(cuMemAlloc, &resource.res.pitch2D.devPtr, 8192);
    CALL(cuMemsetD8, resource.res.pitch2D.devPtr, 0, 8192);
    const CUDA_TEXTURE_DESC sampling{};
    CALL(cuTexObjectCreate, &job_.texture, &resource, &sampling, nullptr);
  }

  void compile(std::vector<const char*> options) {
    const char* const path = *codes_++;
    NVRTC(nvrtcCreateProgram, &program_, read_file(path).c_str(), path, 0, nullptr, nullptr);
    NVRTC(nvrtcCompileProgram, program_, static_cast<int>(options.size()), options.data());
  }

  void take_cubin() {
    size_t bytes = 0;
    NVRTC(nvrtcGetCUBINSize, program_, &bytes);
    compiled_.resize(bytes);
    NVRTC(nvrtcGetCUBIN, program_, compiled_.data());
  }

  void link() {
    size_t bytes = 0;
    compile({"-arch=compute_90", "-dlto"});
    NVRTC(nvrtcGetLTOIRSize, program_, &bytes);
    std::string code(bytes, 0);
    NVRTC(nvrtcGetLTOIR, program_, code.data());
    nvJitLinkHandle linker = nullptr;
    const char* options[] = {"-arch=sm_90", "-lto", "-variables-used=gain"};
    JIT_LINK(nvJitLinkCreate, &linker, 3, options);
    JIT_LINK(nvJitLinkAddData, linker, NVJITLINK_INPUT_LTOIR, code.data(), bytes, "code");
    JIT_LINK(nvJitLinkComplete, linker);
    JIT_LINK(nvJitLinkGetLinkedCubinSize, linker, &bytes);
    compiled_.resize(bytes);
    JIT_LINK(nvJitLinkGetLinkedCubin, linker, compiled_.data());
  }

  const void* next_image() {
    loaded_ = std::move(compiled_);
    compiled_.clear();
    if (!loaded_.empty()) return loaded_.data();
    const std::string path = *codes_++;
    if (path.find(".so") == std::string::npos) return (loaded_ = read_file(path.c_str())).data();
    return *static_cast<void**>(dlsym(dlopen(path.c_str(), RTLD_LAZY), "registered_wrapper"));
  }

  void** arguments() {
    constexpr float half = 0.5F;
    CALL(cuMemcpyHtoD, gain_, &half, sizeof half);
    return &argument_;
  }

  struct {
    CUdeviceptr volume;
    CUtexObject texture;
    CUdeviceptr image;
    int steps;
  } job_{0, 0, 0, 4};
  void* argument_ = &job_;
  char** codes_;
  nvrtcProgram program_ = nullptr;
  std::string compiled_, loaded_;
  CUmodule module_ = nullptr;
  std::vector<CUlibrary> libraries_;
  CUfunction function_ = nullptr;
  CUdeviceptr gain_ = 0;
  CUgraph graph_ = nullptr;
  CUgraphExec runnable_ = nullptr;
  std::vector<float> image_ = std::vector<float>(2048);
};

}  // namespace

int main(int count, char** words) {
  Host host(words + 1);
  int next = 1;
  while (std::string(words[next++]) != "--") {
  }
  for (; next < count; ++next) host.replay(words[next]);
  std::printf("%g\n", host.sum());
}
