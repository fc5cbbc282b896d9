#include <doctest/doctest.h>

#include <cstdlib>
#include <initializer_list>

#include "harness/skip.hpp"

#ifdef DVRPROF_CUDA
#include <cuda_runtime.h>
#endif

namespace {

/// Finds what would pass with nothing checked: a filter that matches no case, as after a suite was
/// renamed, and a case that neither asserts anything nor skips.
struct CaseCounter : doctest::IReporter {
  static inline unsigned cases = 0, idle_cases = 0;
  const char* name = "";
  unsigned skips_before = 0;

  explicit CaseCounter(const doctest::ContextOptions& /*options*/) {}
  void test_case_start(const doctest::TestCaseData& test) override {
    ++cases;
    name = test.m_name;
    skips_before = testing::skips;
  }
  void report_query(const doctest::QueryData& /*query*/) override { ++cases; }
  void test_run_start() override {}
  void test_run_end(const doctest::TestRunStats& /*stats*/) override {}
  void test_case_reenter(const doctest::TestCaseData& /*test*/) override {}
  void test_case_end(const doctest::CurrentTestCaseStats& stats) override {
    if (stats.numAssertsCurrentTest != 0 || testing::skips != skips_before) return;
    std::printf("FAILED: \"%s\" checked nothing, and did not skip\n", name);
    ++idle_cases;
  }
  void test_case_exception(const doctest::TestCaseException& /*exception*/) override {}
  void subcase_start(const doctest::SubcaseSignature& /*subcase*/) override {}
  void subcase_end() override {}
  void log_assert(const doctest::AssertData& /*assertion*/) override {}
  void log_message(const doctest::MessageData& /*message*/) override {}
  void test_case_skipped(const doctest::TestCaseData& /*test*/) override {}
};

}  // namespace

int main(int argc, char** argv) {
  // The tests choose these themselves.
  for (const char* name : {"DVRPROF_GPU", "DVRPROF_RING_BYTES", "DVRPROF_MEMORY_BYTES",
                           "DVRPROF_TRACE", "DVRPROF_FRAME", "DVRPROF_REGISTERS"})
    ::unsetenv(name);
#ifdef DVRPROF_CUDA
  int devices = 0;
  const cudaError_t found = cudaGetDeviceCount(&devices);
  if (found == cudaErrorNoDevice || found == cudaErrorInsufficientDriver) {
    testing::skip("there is no GPU; start this program with run-cuda");
    return testing::skip_status;
  }
#endif
  doctest::registerReporter<CaseCounter>("counter", 0, false);
  const int status = doctest::Context(argc, argv).run();
  if (status != 0 || CaseCounter::cases == 0 || CaseCounter::idle_cases != 0) return 1;
  return testing::skips != 0 ? testing::skip_status : 0;
}
