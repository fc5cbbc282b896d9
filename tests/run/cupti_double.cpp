// Stands in for CUPTI's range profiler. It checks the order of the calls, and gives the n-th metric
// the value 1000 n. If REFUSED names one of its functions, that fails as it does without privilege.
#include <cupti_profiler_host.h>
#include <cupti_profiler_target.h>
#include <cupti_range_profiler.h>
#include <cupti_target.h>

#include <cstdio>
#include <cstdlib>
#include <string>

namespace {

std::string last_call;

CUptiResult enter(const std::string& name, const std::string& after) {
  if (after.find(last_call) == std::string::npos) std::abort();
  const char* const refused = std::getenv("REFUSED");
  if (refused != nullptr && name == refused) return CUPTI_ERROR_INSUFFICIENT_PRIVILEGES;
  last_call = name;
  return CUPTI_SUCCESS;
}

}  // namespace

/// `after` has the functions that may have been called last.
#define FUNCTION(name, Type, after, body)                                     \
  CUptiResult cupti##name(CUpti_##Type##_Params* given) {                     \
    if (given->structSize != CUpti_##Type##_Params_STRUCT_SIZE) std::abort(); \
    body;                                                                     \
    return enter(#name, after);                                               \
  }

FUNCTION(ProfilerInitialize, Profiler_Initialize, "", )
FUNCTION(DeviceGetChipName, Device_GetChipName, "ProfilerInitialize", given->pChipName = "GH100")
FUNCTION(ProfilerGetCounterAvailability, Profiler_GetCounterAvailability,
         "DeviceGetChipName ProfilerGetCounterAvailability",
         given->counterAvailabilityImageSize = 8)
FUNCTION(ProfilerHostInitialize, Profiler_Host_Initialize, "ProfilerGetCounterAvailability", )
FUNCTION(ProfilerHostConfigAddMetrics, Profiler_Host_ConfigAddMetrics, "ProfilerHostInitialize", )
FUNCTION(ProfilerHostGetConfigImageSize, Profiler_Host_GetConfigImageSize,
         "ProfilerHostConfigAddMetrics", given->configImageSize = 8)
FUNCTION(ProfilerHostGetConfigImage, Profiler_Host_GetConfigImage, "ProfilerHostGetConfigImageSize",
         given->pConfigImage[7] = 1)
FUNCTION(RangeProfilerEnable, RangeProfiler_Enable,
         "ProfilerHostGetConfigImage RangeProfilerDisable",
         given->pRangeProfilerObject = reinterpret_cast<CUpti_RangeProfiler_Object*>(&last_call))
FUNCTION(RangeProfilerGetCounterDataSize, RangeProfiler_GetCounterDataSize, "RangeProfilerEnable",
         given->counterDataSize = 8)
FUNCTION(RangeProfilerCounterDataImageInitialize, RangeProfiler_CounterDataImage_Initialize,
         "RangeProfilerGetCounterDataSize", given->pCounterData[7] = 1)
FUNCTION(RangeProfilerSetConfig, RangeProfiler_SetConfig,
         "RangeProfilerCounterDataImageInitialize", )
FUNCTION(RangeProfilerStart, RangeProfiler_Start, "RangeProfilerSetConfig", )
FUNCTION(RangeProfilerStop, RangeProfiler_Stop, "RangeProfilerStart", )
FUNCTION(RangeProfilerDecodeData, RangeProfiler_DecodeData, "RangeProfilerStop", )
FUNCTION(ProfilerHostEvaluateToGpuValues, Profiler_Host_EvaluateToGpuValues,
         "RangeProfilerDecodeData",
         for (size_t i = 0; i < given->numMetrics; ++i)
             given->pMetricValues[i] = 1000 * static_cast<double>(i + 1))
FUNCTION(RangeProfilerDisable, RangeProfiler_Disable, last_call,
         std::fputs("CUPTI is off again\n", stderr))
