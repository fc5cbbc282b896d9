// The device's properties, and errors.
#include <utility>

#include "tools/emulator/runtime/api.hpp"

using namespace emulator;

namespace {

thread_local cudaError_t last_error = cudaSuccess;
unsigned device_flags = cudaDeviceMapHost;
size_t limits[] = {1024, 1 << 20, 8 << 20, 2, 2048, 64, 0};  // by cudaLimit; stored, not enforced

}  // namespace

int emulator::attribute_value(cudaDeviceAttr attribute) {
  switch (attribute) {
    case cudaDevAttrMaxThreadsPerBlock:
    case cudaDevAttrMaxBlockDimX:
    case cudaDevAttrMaxBlockDimY:
      return max_block_threads;
    case cudaDevAttrMaxBlockDimZ:
      return 64;
    case cudaDevAttrMaxGridDimX:
    case cudaDevAttrMaxPitch:
      return INT32_MAX;
    case cudaDevAttrMaxGridDimY:
    case cudaDevAttrMaxGridDimZ:
      return 65535;
    case cudaDevAttrMaxSharedMemoryPerBlock:
      return shared_per_block;
    case cudaDevAttrMaxSharedMemoryPerBlockOptin:
      return shared_per_block_opt_in;
    case cudaDevAttrMaxSharedMemoryPerMultiprocessor:
      return shared_per_sm;
    case cudaDevAttrReservedSharedMemoryPerBlock:
      return shared_reserved;
    case cudaDevAttrTotalConstantMemory:
      return 64 << 10;
    case cudaDevAttrWarpSize:
      return warp_size;
    case cudaDevAttrMaxRegistersPerBlock:
    case cudaDevAttrMaxRegistersPerMultiprocessor:
      return sm_registers;
    case cudaDevAttrMultiProcessorCount:
      return int(options().sms);
    case cudaDevAttrMaxThreadsPerMultiProcessor:
      return max_sm_warps * warp_size;
    case cudaDevAttrMaxBlocksPerMultiprocessor:
      return max_sm_blocks;
    case cudaDevAttrComputeCapabilityMajor:
      return device_architecture / 10;
    case cudaDevAttrComputeCapabilityMinor:
      return device_architecture % 10;
    case cudaDevAttrClockRate:
      return clock_khz;
    case cudaDevAttrMemoryClockRate:
      return 2619000;
    case cudaDevAttrGlobalMemoryBusWidth:
      return 5120;
    case cudaDevAttrL2CacheSize:
      return 50 << 20;
    case cudaDevAttrMaxPersistingL2CacheSize:
      return 30 << 20;
    case cudaDevAttrMaxAccessPolicyWindowSize:
      return (128 << 20) - 4096;
    case cudaDevAttrTextureAlignment:
    case cudaDevAttrSurfaceAlignment:
      return 512;
    case cudaDevAttrTexturePitchAlignment:
      return 32;
    case cudaDevAttrMaxTexture1DWidth:
    case cudaDevAttrMaxTexture2DWidth:
      return 131072;
    case cudaDevAttrMaxTexture1DLinearWidth:
      return 1 << 28;
    case cudaDevAttrMaxTexture2DHeight:
      return 65536;
    case cudaDevAttrMaxTexture3DWidth:
    case cudaDevAttrMaxTexture3DHeight:
    case cudaDevAttrMaxTexture3DDepth:
      return 16384;
    case cudaDevAttrAsyncEngineCount:
      return 3;
    case cudaDevAttrSingleToDoublePrecisionPerfRatio:
      return 2;
    case cudaDevAttrKernelExecTimeout:
      return options().display;
    case cudaDevAttrGpuOverlap:
    case cudaDevAttrCanMapHostMemory:
    case cudaDevAttrConcurrentKernels:
    case cudaDevAttrUnifiedAddressing:
    case cudaDevAttrStreamPrioritiesSupported:
    case cudaDevAttrGlobalL1CacheSupported:
    case cudaDevAttrLocalL1CacheSupported:
    case cudaDevAttrManagedMemory:
    case cudaDevAttrConcurrentManagedAccess:
    case cudaDevAttrComputePreemptionSupported:
    case cudaDevAttrCanUseHostPointerForRegisteredMem:
    case cudaDevAttrCooperativeLaunch:
    case cudaDevAttrHostRegisterSupported:
    case cudaDevAttrMemoryPoolsSupported:
      return 1;
    case cudaDevAttrIntegrated:
    case cudaDevAttrComputeMode:
    case cudaDevAttrEccEnabled:
    case cudaDevAttrPciBusId:
    case cudaDevAttrPciDeviceId:
    case cudaDevAttrPciDomainId:
    case cudaDevAttrTccDriver:
    case cudaDevAttrIsMultiGpuBoard:
    case cudaDevAttrHostNativeAtomicSupported:
    case cudaDevAttrPageableMemoryAccess:
    case cudaDevAttrPageableMemoryAccessUsesHostPageTables:
    case cudaDevAttrDirectManagedMemAccessFromHost:
    case cudaDevAttrMemoryPoolSupportedHandleTypes:
#if CUDART_VERSION >= 12030
    case cudaDevAttrMpsEnabled:
#endif
    case cudaDevAttrClusterLaunch:
      return 0;
    default:
      unsupported(format("cudaDeviceGetAttribute(%d)", attribute));
  }
}

cudaError_t emulator::fail(cudaError_t error) { return last_error = error; }

cudaError_t cudaGetLastError() { return std::exchange(last_error, cudaSuccess); }

cudaError_t cudaPeekAtLastError() { return last_error; }

const char* cudaGetErrorName(cudaError_t error) {
  switch (error) {
#define ERROR(name) \
  case name:        \
    return #name;
#include "errors.inc"  // CMake lists them, from driver_types.h
#undef ERROR
    default:
      return "unrecognized error code";
  }
}

const char* cudaGetErrorString(cudaError_t error) {
  switch (error) {
    case cudaSuccess:
      return "no error";
    case cudaErrorInvalidValue:
      return "invalid argument";
    case cudaErrorMemoryAllocation:
      return "out of memory";
    case cudaErrorInvalidConfiguration:
      return "invalid configuration argument";
    case cudaErrorInvalidPitchValue:
      return "invalid pitch argument";
    case cudaErrorInvalidSymbol:
      return "invalid device symbol";
    case cudaErrorInvalidDeviceFunction:
      return "invalid device function";
    case cudaErrorInvalidDevice:
      return "invalid device ordinal";
    case cudaErrorInvalidResourceHandle:
      return "invalid resource handle";
    case cudaErrorLaunchOutOfResources:
      return "too many resources requested for launch";
    case cudaErrorNotReady:
      return "device not ready";
    case cudaErrorCooperativeLaunchTooLarge:
      return "too many blocks in cooperative launch";
    default:
      return cudaGetErrorName(error);
  }
}

cudaError_t cudaGetDeviceCount(int* count) { return answer(count, 1); }
cudaError_t cudaGetDevice(int* device) { return answer(device, 0); }
cudaError_t cudaSetDevice(int device) {
  return device ? fail(cudaErrorInvalidDevice) : cudaSuccess;
}
cudaError_t cudaInitDevice(int device, unsigned, unsigned) { return cudaSetDevice(device); }
cudaError_t cudaDriverGetVersion(int* version) { return answer(version, 13000); }
cudaError_t cudaGetDeviceFlags(unsigned* flags) { return answer(flags, device_flags); }
cudaError_t cudaSetDeviceFlags(unsigned flags) {
  return answer(&device_flags, flags | cudaDeviceMapHost);
}
cudaError_t cudaDeviceCanAccessPeer(int* can, int, int) { return answer(can, 0); }
cudaError_t cudaDeviceGetCacheConfig(cudaFuncCache* config) {
  return answer(config, cudaFuncCachePreferNone);
}

// There are no caches to configure and no profiler to control.
cudaError_t cudaDeviceSetCacheConfig(cudaFuncCache) { return cudaSuccess; }
cudaError_t cudaCtxResetPersistingL2Cache() { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStart() { return cudaSuccess; }
extern "C" cudaError_t cudaProfilerStop() { return cudaSuccess; }

cudaError_t cudaDeviceGetAttribute(int* value, cudaDeviceAttr attribute, int device) {
  return device ? fail(cudaErrorInvalidDevice) : answer(value, attribute_value(attribute));
}

cudaError_t cudaDeviceGetLimit(size_t* value, cudaLimit limit) {
  return size_t(limit) < std::size(limits) ? answer(value, limits[limit])
                                           : fail(cudaErrorUnsupportedLimit);
}

cudaError_t cudaDeviceSetLimit(cudaLimit limit, size_t value) {
  return size_t(limit) < std::size(limits) ? answer(&limits[limit], value)
                                           : fail(cudaErrorUnsupportedLimit);
}

cudaError_t cudaDeviceSynchronize() {
  Lock lock;
  CHECKED(check_device_wait());
  wait_for_device();
  return cudaSuccess;
}

// Frees what the program allocated. Unlike the real call, it leaves device variables, streams and
// events as they are.
cudaError_t cudaDeviceReset() {
  Lock lock;
  wait_for_device();
  std::vector<u64> allocated;
  for (auto& [address, a] : memory().all())
    if (a.name.empty()) allocated.push_back(address);
  for (u64 address : allocated) memory().release(*memory().find(address));
  return cudaSuccess;
}
