#include <dvrprof/hooks.hpp>
#include <dvrprof/launch.hpp>

#include "harness/files.hpp"
#include "harness/stage.hpp"

namespace testing {

struct SevenFloats {
  float values[7];
};

static __device__ void act(const Step& step, unsigned lane, char* pool) {
  char* const at = pool + (step.action == Action::bind_pixel ? 0 : step.a[lane]);
  if (step.action == Action::load_float) {
    static_cast<void>(DVRPROF_LOAD(*reinterpret_cast<float*>(at)));
  } else if (step.action == Action::load_float3) {
    static_cast<void>(DVRPROF_LOAD(*reinterpret_cast<float3*>(at)));
  } else if (step.action == Action::load_float4) {
    static_cast<void>(DVRPROF_LOAD(*reinterpret_cast<float4*>(at)));
  } else if (step.action == Action::load_seven_floats) {
    static_cast<void>(DVRPROF_LOAD(*reinterpret_cast<SevenFloats*>(at)));
  } else if (step.action == Action::load_uncached) {
    static_cast<void>(DVRPROF_LDCG(at));
  } else if (step.action == Action::store_float) {
    DVRPROF_STORE(*reinterpret_cast<float*>(at), 1.0F);
  } else if (step.action == Action::atomic) {
    atomicAdd(DVRPROF_ATOMIC(reinterpret_cast<int*>(at)), 0);
  } else {
    DVRPROF_PIXEL(step.a[lane], step.b[lane]);
  }
}

static __global__ void act_out(const Step* steps, const unsigned* firsts, char* pool) {
  const unsigned lane = threadIdx.x % 32;
  const unsigned warp = blockIdx.x * ((blockDim.x + 31) / 32) + threadIdx.x / 32;
  const unsigned count = min(32U, blockDim.x - (threadIdx.x - lane));
  const unsigned present = 0xffffffffU >> (32 - count);
  if (firsts[warp] == firsts[warp + 1]) return;
  DVRPROF_SCOPE("outer");
  for (unsigned i = firsts[warp]; i < firsts[warp + 1]; ++i) {
    const Step& step = steps[i];
    __syncwarp(present);
    if ((step.lanes >> lane & 1) == 0) continue;
    if (!step.inner) {
      act(step, lane, pool);
    } else {
      DVRPROF_SCOPE("inner");
      act(step, lane, pool);
    }
  }
}

static std::string describe(const ScriptGpu& gpu) {
  std::ostringstream json;
  json << R"({"compute_capability": "9.0", "shared_carveout_bytes": 0, "l1_reserved_bytes": 0)"
       << R"(, "sms": )" << gpu.sms << R"(, "resident_blocks_per_sm": )" << gpu.resident_blocks
       << R"(, "unified_bytes": )" << gpu.l1_sets * gpu.l1_ways * 128 << R"(, "l1_ways": )"
       << gpu.l1_ways << R"(, "l2_bytes": )" << gpu.l2_partitions * gpu.l2_sets * gpu.l2_ways * 128
       << R"(, "l2_ways": )" << gpu.l2_ways << R"(, "l2_partitions": )" << gpu.l2_partitions
       << R"(, "l2_fetch_bytes": )" << gpu.l2_fetch_bytes << '}';
  return json.str();
}

Counts Stage::perform(dvrprof::Options options) const {
  const ScratchFolder folder;
  options.gpu = folder.write("gpu.json", describe(script_.gpu));
  options.drift = script_.drift;
  options.warp_drift = script_.warp_drift;
  options.seed = script_.seed;
  std::vector<Range> tags;
  for (const ScriptTag& tag : script_.tags)
    tags.push_back({tag.name, pool_.data() + tag.offset, tag.bytes});

  const auto frame = [&] {
    for (const ScriptLaunch& launch : script_.launches) {
      std::vector<Step> steps;
      std::vector<unsigned> firsts = {0};
      for (const std::vector<Step>& warp : launch.warps) {
        steps.insert(steps.end(), warp.begin(), warp.end());
        firsts.push_back(static_cast<unsigned>(steps.size()));
      }
      const examples::Buffer<Step> step_buffer(steps);
      const examples::Buffer<unsigned> first_buffer(firsts);
      dvrprof::launch(act_out,
                      static_cast<unsigned>(launch.warps.size()) / launch.warps_per_block(),
                      launch.block_threads, step_buffer.data(), first_buffer.data(), pool_.data());
      examples::check(cudaDeviceSynchronize());
    }
  };
  return profile(script_.width, script_.height, tags, frame, options);
}

}  // namespace testing
