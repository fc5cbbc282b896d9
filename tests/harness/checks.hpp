#pragma once

#include <doctest/doctest.h>

#include <array>
#include <cstdint>
#include <dvrprof/report/data.hpp>
#include <optional>
#include <stdexcept>
#include <string>

/// Checks that the statement throws, with `text` in the message.
#define CHECK_FAILS_WITH(text, ...)                           \
  do {                                                        \
    std::string message = "nothing was thrown";               \
    try {                                                     \
      __VA_ARGS__;                                            \
    } catch (const std::exception& error) {                   \
      message = error.what();                                 \
    }                                                         \
    CHECK_MESSAGE(testing::contains(message, text), message); \
  } while (false)

namespace testing {

using Counts = dvrprof::detail::ReportData;

/// Fails the test if there is no value.
template <class T>
T value_of(std::optional<T> given) {
  if (!given) throw std::logic_error("an optional has no value");
  return std::move(*given);
}

inline bool contains(const std::string& text, const std::string& part) {
  return text.find(part) != std::string::npos;
}

/// As one string, so that a failed comparison shows all the counts.
std::string spell(const dvrprof::Totals& totals);
std::string spell(const dvrprof::AccessTotals& accesses);
std::string spell(const dvrprof::MissCauses& misses);
std::string spell(const dvrprof::BranchReport& branch);

void check_same_events(const dvrprof::CounterReport& actual,
                       const dvrprof::CounterReport& expected);
void check_same_events(const dvrprof::BranchReport& actual, const dvrprof::BranchReport& expected);
void check_same_events(const dvrprof::LoopReport& actual, const dvrprof::LoopReport& expected);

/// Compares every count and map. Sites are matched by order.
void check_same_counts(const Counts& actual, const Counts& expected);

/// `full`, or fewer if DVRPROF_TEST_SMALL is set, for slow tools such as compute-sanitizer.
int repetitions(int full);

}  // namespace testing
