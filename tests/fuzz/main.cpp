// libFuzzer's entry points. DVRPROF_FUZZ_TARGET names the reader, and its seeds are written to the
// folder DVRPROF_FUZZ_CORPUS. With no target it lists them.
#include <cstdint>
#include <cstdio>

#include "fuzz/targets.hpp"
#include "harness/files.hpp"

namespace {
bool (*fuzzed_reader)(const std::string&) = nullptr;
}

extern "C" int LLVMFuzzerInitialize(int* /*argc*/, char*** /*argv*/) {
  const std::string name = testing::environment("DVRPROF_FUZZ_TARGET");
  const std::string corpus = testing::environment("DVRPROF_FUZZ_CORPUS");
  for (const testing::FuzzTarget& target : testing::fuzz_targets()) {
    if (name.empty()) std::puts(target.name);
    if (name != target.name) continue;
    fuzzed_reader = target.accepts;
    for (std::size_t i = 0; !corpus.empty() && i < target.seeds.size(); ++i)
      std::ofstream(corpus + "/seed-" + std::to_string(i), std::ios::binary) << target.seeds[i];
  }
  if (fuzzed_reader != nullptr) return 0;
  if (!name.empty()) std::fprintf(stderr, "there is no target %s\n", name.c_str());
  std::exit(name.empty() ? 0 : 2);
}

extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  fuzzed_reader(std::string(data, data + size));
  return 0;
}
