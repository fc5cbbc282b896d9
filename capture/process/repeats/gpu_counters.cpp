#include "capture/process/repeats/gpu_counters.hpp"

#ifdef DVRPROF_HAS_CUPTI

#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>
#include <dlfcn.h>

#include <memory>
#include <vector>

#include "dvrprof/detail/cuda_state.hpp"
#include "dvrprof/report/measured_summary.hpp"

namespace run {
namespace {

struct Refused {};

void* cupti_function(const char* name) {
  static void* const library = [] {
    const std::string file = "libcupti.so." + std::to_string(CUDA_VERSION / 1000);
    void* const found = dlopen(file.c_str(), RTLD_NOW);
    return found != nullptr ? found : dlopen((DVRPROF_HAS_CUPTI "/" + file).c_str(), RTLD_NOW);
  }();
  void* const function = library == nullptr ? nullptr : dlsym(library, name);
  if (function == nullptr) throw Refused{};
  return function;
}

/// Each of CUPTI's functions takes one struct, which begins with its size, and fills in the rest.
template <class Parameters>
Parameters call_cupti(const char* name, Parameters parameters) {
  if (reinterpret_cast<CUptiResult (*)(Parameters*)>(cupti_function(name))(&parameters) !=
      CUPTI_SUCCESS)
    throw Refused{};
  return parameters;
}
#define CUPTI(function, Type, ...) \
  call_cupti(#function,            \
             CUpti_##Type##_Params{CUpti_##Type##_Params_STRUCT_SIZE, nullptr, __VA_ARGS__})

using Bytes = std::vector<std::uint8_t>;

class RangeProfiler {
 public:
  /// A null context is the current one.
  RangeProfiler() {
    CUPTI(cuptiProfilerInitialize, Profiler_Initialize, );
    const char* const chip = CUPTI(cuptiDeviceGetChipName, Device_GetChipName,
                                   static_cast<size_t>(dvrprof::detail::current_device()))
                                 .pChipName;
    Bytes available(
        CUPTI(cuptiProfilerGetCounterAvailability, Profiler_GetCounterAvailability, nullptr)
            .counterAvailabilityImageSize);
    CUPTI(cuptiProfilerGetCounterAvailability, Profiler_GetCounterAvailability, nullptr,
          available.size(), available.data());
    host_ = CUPTI(cuptiProfilerHostInitialize, Profiler_Host_Initialize,
                  CUPTI_PROFILER_TYPE_RANGE_PROFILER, chip, available.data())
                .pHostObject;
    CUPTI(cuptiProfilerHostConfigAddMetrics, Profiler_Host_ConfigAddMetrics, host_, names_.data(),
          names_.size());
    config_.resize(
        CUPTI(cuptiProfilerHostGetConfigImageSize, Profiler_Host_GetConfigImageSize, host_)
            .configImageSize);
    CUPTI(cuptiProfilerHostGetConfigImage, Profiler_Host_GetConfigImage, host_, config_.size(),
          config_.data());
  }

  /// The profiler is on only within this call, since it would slow every other launch.
  std::map<std::string, double> count(const std::function<void()>& launch) {
    CUcontext context = nullptr;
    reinterpret_cast<decltype(&cuCtxGetCurrent)>(
        dlsym(dlopen("libcuda.so.1", RTLD_NOW), "cuCtxGetCurrent"))(&context);
    const std::unique_ptr<CUpti_RangeProfiler_Object, decltype(&disable)> owner(
        CUPTI(cuptiRangeProfilerEnable, RangeProfiler_Enable, context).pRangeProfilerObject,
        disable);
    CUpti_RangeProfiler_Object* const profiler = owner.get();
    Bytes data(CUPTI(cuptiRangeProfilerGetCounterDataSize, RangeProfiler_GetCounterDataSize,
                     profiler, names_.data(), names_.size(), 4, 4)
                   .counterDataSize);
    CUPTI(cuptiRangeProfilerCounterDataImageInitialize, RangeProfiler_CounterDataImage_Initialize,
          profiler, data.size(), data.data());
    CUPTI(cuptiRangeProfilerSetConfig, RangeProfiler_SetConfig, profiler, config_.size(),
          config_.data(), data.size(), data.data(), CUPTI_AutoRange, CUPTI_KernelReplay, 4, 1, 1, 0,
          1);
    CUPTI(cuptiRangeProfilerStart, RangeProfiler_Start, profiler);
    launch();
    CUPTI(cuptiRangeProfilerStop, RangeProfiler_Stop, profiler);
    CUPTI(cuptiRangeProfilerDecodeData, RangeProfiler_DecodeData, profiler);
    std::vector<double> values(names_.size());
    CUPTI(cuptiProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues, host_,
          data.data(), data.size(), 0, names_.data(), names_.size(), values.data());
    std::map<std::string, double> counts;
    for (size_t i = 0; i < names_.size(); ++i) counts[names_[i]] = values[i] > 0 ? values[i] : 0;
    return counts;
  }

 private:
  static void disable(CUpti_RangeProfiler_Object* profiler) try {
    CUPTI(cuptiRangeProfilerDisable, RangeProfiler_Disable, profiler);
  } catch (const Refused&) {  // NOLINT(*-empty-catch): nothing more can be done
  }

  std::vector<const char*> names_{
      dvrprof::detail::counted_requests,     dvrprof::detail::counted_sectors,
      dvrprof::detail::counted_l1_hits,      dvrprof::detail::counted_texture_sectors,
      dvrprof::detail::counted_texture_hits, dvrprof::detail::counted_l2_reads,
      dvrprof::detail::counted_l2_hits,      dvrprof::detail::counted_dram_bytes};
  CUpti_Profiler_Host_Object* host_ = nullptr;
  Bytes config_;
};

#undef CUPTI

}  // namespace

std::optional<std::map<std::string, double>> count_launch(const std::function<void()>& launch) {
  static bool is_refused = false;
  try {
    if (is_refused) return {};
    static auto& profiler = *new RangeProfiler;
    return profiler.count(launch);
  } catch (const Refused&) {
    is_refused = true;
    return {};
  }
}

}  // namespace run

#else

std::optional<std::map<std::string, double>> run::count_launch(
    const std::function<void()>& /*launch*/) {
  return {};
}

#endif
