// Splitting: with any number of lanes, each item has the iterations, the side effects and the
// result of a plain loop.
#include <dvrprof/scheduler.hpp>
#include <random>

#include "common/buffer.hpp"
#include "harness/profile.hpp"

namespace {

/// An item spends its budget in steps of 0 to 3. Its digest depends on their order.
struct Walk {
  unsigned seed, step, digest;
  int budget;
};

__host__ __device__ unsigned price_of(unsigned seed, unsigned step) {
  return dvrprof::detail::mix(seed * 4096ULL + step + 1) % 4;
}

/// Its probes are folded one by one.
struct FoldedWalks {
  using State = Walk;
  using Probe = unsigned;

  const int* budgets;
  unsigned *digests, *commits;
  bool hints;

  __device__ Walk seed(unsigned long long i) const { return {unsigned(i), 0, 1, budgets[i]}; }
  __device__ Walk resume(Walk walk) const { return walk; }
  __device__ Walk suspend(Walk walk) const { return walk; }
  __device__ bool is_live(const Walk& walk) const { return walk.budget > 0; }
  __device__ unsigned expected(const Walk& walk) const { return hints ? max(walk.budget, 0) : 0; }
  __device__ bool probe(const Walk& walk, unsigned ahead, Probe& price) const {
    price = price_of(walk.seed, walk.step + ahead);
    return price != 0;
  }
  __device__ void fold(Walk& walk, Probe price) const {
    if (walk.budget > 0) walk.digest = walk.digest * 5 + price, walk.budget -= int(price);
  }
  __device__ void advance(Walk& walk, unsigned steps) const { walk.step += steps; }
  __device__ void finish(const Walk& walk) const { atomicAdd(&digests[walk.seed], walk.digest); }
};

struct CommittedWalks : FoldedWalks {
  __device__ void commit(const Walk& walk, unsigned ahead) const {
    atomicAdd(&commits[walk.seed], 1 + walk.step + ahead);
  }
};

/// It has no digest, so its probes can be combined.
struct SummedWalks : CommittedWalks {
  __device__ Probe combine(Probe earlier, Probe later) const { return earlier + later; }
  __device__ void fold(Walk& walk, Probe price) const { walk.budget -= int(price); }
};

/// Calls run(procedure, seeds) for random budgets, most of them small.
template <class Procedure, class Run>
void check_walks(unsigned seeds, std::mt19937& random, const Run& run) {
  std::vector<int> budgets;
  std::vector<unsigned> digests, commits;
  for (unsigned seed = 0; seed < seeds; ++seed) {
    int budget = budgets.emplace_back(random() % (2U << random() % 10));
    unsigned digest = 1, sum = 0;
    for (unsigned step = 0; budget > 0; sum += ++step) {
      const unsigned price = price_of(seed, step);
      if (price != 0) digest = digest * 5 + price, budget -= int(price);
    }
    digests.push_back(std::is_same_v<Procedure, SummedWalks> ? 1 : digest);
    commits.push_back(std::is_same_v<Procedure, FoldedWalks> ? 0 : sum);
  }
  const examples::Buffer<int> given(budgets);
  const examples::Buffer<unsigned> found(seeds), committed(seeds);
  found.clear(), committed.clear();
  Procedure procedure{};
  static_cast<FoldedWalks&>(procedure) = {given.data(), found.data(), committed.data(),
                                          random() % 2 == 0};
  run(procedure, seeds);
  CHECK(found.to_host() == digests);
  CHECK(committed.to_host() == commits);
}

template <unsigned lanes, class Procedure>
void check_lanes(std::mt19937& random) {
  CAPTURE(lanes);
  check_walks<Procedure>(
      1 + random() % (lanes > 32 ? 12 : 70), random,
      [](const Procedure& procedure, unsigned seeds) { dvrprof::split<lanes>(procedure, seeds); });
}

}  // namespace

TEST_SUITE("split") {
  TEST_CASE("items that have their lanes from the start") {
    std::mt19937 random(1);
    for (int trial = 0; trial < 2; ++trial) {
      check_lanes<1, CommittedWalks>(random);
      check_lanes<4, CommittedWalks>(random);
      check_lanes<8, SummedWalks>(random);
      check_lanes<64, FoldedWalks>(random);
      check_lanes<64, SummedWalks>(random);
    }
  }

  TEST_CASE("items that are listed, by any rule") {
    std::mt19937 random(2);
    dvrprof::Splitter<Walk> splitter(200);
    const auto run = [&](const auto& procedure, unsigned seeds) {
      const unsigned limits[] = {0, 3, 32, ~0U};
      const dvrprof::Reconvergence rule{unsigned(1 + random() % 30), double(random() % 5) / 4};
      splitter.run(procedure, seeds, rule, limits[random() % 4]);
    };
    for (int trial = 0; trial < 6; ++trial) {
      check_walks<CommittedWalks>(1 + random() % 200, random, run);
      check_walks<SummedWalks>(1 + random() % 200, random, run);
    }
    splitter.run(SummedWalks{}, 0);
    CHECK_FAILS_WITH("room for all the seeds", splitter.run(SummedWalks{}, 201));
    CHECK_FAILS_WITH("an interval", splitter.run(SummedWalks{}, 1, {0, 0.5}));
  }
}
