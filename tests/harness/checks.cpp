#define DOCTEST_CONFIG_IMPLEMENT
#include "harness/checks.hpp"

#include "harness/files.hpp"

namespace testing {

std::string spell(const dvrprof::Totals& t) {
  return spell(dvrprof::AccessTotals{t.requests, t.active_lanes, t.sectors}) + ", L1 " +
         std::to_string(t.l1_hits) + ", L2 " + std::to_string(t.l2_hits) + ", DRAM " +
         std::to_string(t.dram_sectors);
}

std::string spell(const dvrprof::AccessTotals& t) {
  return "requests " + std::to_string(t.requests) + ", lanes " + std::to_string(t.active_lanes) +
         ", sectors " + std::to_string(t.sectors);
}

std::string spell(const dvrprof::MissCauses& m) {
  return "first " + std::to_string(m.first_use) + ", sector " + std::to_string(m.other_sector) +
         ", evicted " + std::to_string(m.evicted) + ", bypassed " + std::to_string(m.bypassed) +
         ", unknown " + std::to_string(m.unknown);
}

std::string spell(const dvrprof::BranchReport& b) {
  return "executions " + std::to_string(b.executions) + ", divergent " +
         std::to_string(b.divergent) + ", lanes " + std::to_string(b.active_lanes) + ", taken " +
         std::to_string(b.taken_lanes);
}

namespace {

void check_totals(const dvrprof::Traffic& actual, const dvrprof::Traffic& expected) {
  CHECK(spell(actual.totals) == spell(expected.totals));
  CHECK(actual.totals.used_bytes == expected.totals.used_bytes);
  CHECK(actual.totals.split_requests == expected.totals.split_requests);
  CHECK(spell(actual.l1_misses) == spell(expected.l1_misses));
  CHECK(spell(actual.stores) == spell(expected.stores));
  CHECK(spell(actual.atomics) == spell(expected.atomics));
  CHECK(spell(actual.local) == spell(expected.local));
}

template <class Part, class CheckRest>
void check_each(const std::vector<Part>& actual, const std::vector<Part>& expected,
                const CheckRest& check_rest) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    CAPTURE(i);
    check_totals(actual[i], expected[i]);
    check_rest(actual[i], expected[i]);
  }
}

void check_breakdown(const dvrprof::Breakdown& actual, const dvrprof::Breakdown& expected,
                     bool are_shared) {
  check_totals(actual, expected);
  CHECK(actual.pixels.requests == expected.pixels.requests);
  CHECK(actual.pixels.active_lanes == expected.pixels.active_lanes);
  CHECK(actual.pixels.warp_requests == expected.pixels.warp_requests);
  check_each(actual.allocations, expected.allocations, [&](const auto& a, const auto& b) {
    CHECK(a.name == b.name);
    CHECK(a.bytes == b.bytes);
    CHECK(a.pixels.sectors == b.pixels.sectors);
    CHECK(a.pixels.l1_hits == b.pixels.l1_hits);
    CHECK(a.pixels.l2_hits == b.pixels.l2_hits);
    CHECK(a.pixels.used_bytes == b.pixels.used_bytes);
    // A report with no cost gave each miss to the pixels that met it.
    if (are_shared) {
      CHECK(a.pixels.l2_bytes == b.pixels.l2_bytes);
      CHECK(a.pixels.dram_bytes == b.pixels.dram_bytes);
    }
    CHECK(a.l1_hits_by_ways == b.l1_hits_by_ways);
    CHECK(a.evicted_by == b.evicted_by);
  });
  const auto check_name = [](const auto& a, const auto& b) { CHECK(a.name == b.name); };
  check_each(actual.sites, expected.sites, [&](const auto& a, const auto& b) {
    check_each(a.allocations, b.allocations, check_name);
  });
  check_each(actual.scopes, expected.scopes, check_name);
  check_each(actual.passes, expected.passes, [&](const auto& a, const auto& b) {
    check_name(a, b);
    check_each(a.allocations, b.allocations, check_name);
  });
}

template <class Part>
void check_same_seconds(const std::vector<Part>& actual, const std::vector<Part>& expected) {
  REQUIRE(actual.size() == expected.size());
  for (std::size_t i = 0; i < actual.size(); ++i) {
    if constexpr (std::is_base_of_v<dvrprof::NamedCost, Part>)
      CHECK(actual[i].name == expected[i].name);
    CHECK(actual[i].pixels.cost == expected[i].pixels.cost);
    CHECK(actual[i].seconds * 1e9 == doctest::Approx(expected[i].seconds * 1e9));
  }
}

std::string spell(const std::vector<dvrprof::UnmappedCount>& counts) {
  std::string text;
  for (const dvrprof::UnmappedCount& part : counts) {
    text += part.pass + ' ' + part.of + ' ' + part.name + ':' + std::to_string(part.line) + ' ' +
            std::to_string(part.count) + '\n';
  }
  return text;
}

}  // namespace

void check_same_events(const dvrprof::CounterReport& actual,
                       const dvrprof::CounterReport& expected) {
  CHECK(actual.name == expected.name);
  CHECK(actual.total == expected.total);
  CHECK(actual.calls == expected.calls);
  CHECK(actual.pixels.counts == expected.pixels.counts);
}

void check_same_events(const dvrprof::BranchReport& actual, const dvrprof::BranchReport& expected) {
  CHECK(spell(actual) == spell(expected));
  CHECK(actual.pixels.executions == expected.pixels.executions);
  CHECK(actual.pixels.divergent == expected.pixels.divergent);
  CHECK(actual.pixels.active_lanes == expected.pixels.active_lanes);
}

void check_same_events(const dvrprof::LoopReport& actual, const dvrprof::LoopReport& expected) {
  const auto predicted = [](const dvrprof::LoopReport& loop) {
    std::vector<std::uint64_t> counts;
    for (const dvrprof::PredictionReport& rule : loop.predictions)
      counts.insert(counts.end(), {rule.iterations, rule.regroupings, rule.moved_items});
    return counts;
  };
  CHECK(actual.iterations == expected.iterations);
  CHECK(actual.active_lanes == expected.active_lanes);
  CHECK(actual.by_idle_lanes == expected.by_idle_lanes);
  CHECK(actual.course.iterations == expected.course.iterations);
  CHECK(actual.course.active_lanes == expected.course.active_lanes);
  CHECK(predicted(actual) == predicted(expected));
  CHECK(actual.pixels.iterations == expected.pixels.iterations);
  CHECK(actual.pixels.active_lanes == expected.pixels.active_lanes);
}

void check_same_counts(const Counts& actual, const Counts& expected) {
  CHECK(actual.complete == expected.complete);
  CHECK(actual.pixels_outside_frame == expected.pixels_outside_frame);
  const bool are_shared = actual.cost.has_value() == expected.cost.has_value();
  check_breakdown(actual, expected, are_shared);
  CHECK(actual.textures.has_value() == expected.textures.has_value());
  if (actual.textures && expected.textures)
    check_breakdown(*actual.textures, *expected.textures, are_shared);
  if (actual.local_memory && expected.local_memory)
    check_breakdown(*actual.local_memory, *expected.local_memory, are_shared);
  if (actual.code && expected.code) {
    CHECK(actual.code->instructions == expected.code->instructions);
    CHECK(actual.code->machine_instructions == expected.code->machine_instructions);
    CHECK(actual.code->lines.size() == expected.code->lines.size());
    CHECK(actual.code->pixels.active_lanes == expected.code->pixels.active_lanes);
    CHECK(actual.code->pixels.shared_wavefronts == expected.code->pixels.shared_wavefronts);
  }
  if (actual.cost && expected.cost) {
    CHECK(actual.cost->seconds == expected.cost->seconds);
    CHECK(actual.cost->units == expected.cost->units);
    CHECK(actual.cost->written_sectors == expected.cost->written_sectors);
    CHECK(actual.pixels.cost == expected.pixels.cost);
    CHECK(actual.pixels.idle == expected.pixels.idle);
    check_same_seconds(actual.cost->buffers, expected.cost->buffers);
    check_same_seconds(actual.cost->scopes, expected.cost->scopes);
    check_same_seconds(actual.cost->lines, expected.cost->lines);
    check_same_seconds(actual.cost->passes, expected.cost->passes);
  }
  if (actual.unmapped_counts && expected.unmapped_counts) {
    CHECK(spell(*actual.unmapped_counts) == spell(*expected.unmapped_counts));
    CHECK(actual.trace_digest == expected.trace_digest);
  }
  const auto check_events = [](const auto& a, const auto& b) {
    REQUIRE(a.size() == b.size());
    for (std::size_t i = 0; i < a.size(); ++i) check_same_events(a[i], b[i]);
  };
  check_events(actual.counters, expected.counters);
  check_events(actual.branches, expected.branches);
  check_events(actual.loops, expected.loops);
}

int repetitions(int full) {
  return environment("DVRPROF_TEST_SMALL").empty() ? full : 1 + full / 10;
}

}  // namespace testing
