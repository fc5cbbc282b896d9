// Kernels that depend on the host or on each other while they run.
#include <cuda/atomic>
#include <thread>

#include "check.hpp"

using SystemWord = cuda::atomic_ref<unsigned, cuda::thread_scope_system>;
constexpr unsigned slot_count = 128, thread_count = 1536;

struct Slot {
  unsigned thread, mask, ticket;  // ticket: the record's number + 1, once it is complete
};
struct Ring {
  unsigned consumed;
  Slot slots[slot_count];
};

__host__ __device__ unsigned steps(unsigned thread) { return thread * 7 % 5; }

// The warp's first active lane reserves room for all of them, and waits for the host if the ring is
// full.
__global__ void produce(Ring* ring, unsigned* reserved) {
  unsigned thread = blockIdx.x * blockDim.x + threadIdx.x, lane = thread % 32;
  for (unsigned step = 0; step < steps(thread); step++) {
    unsigned mask = __activemask(), leader = __ffs(int(mask)) - 1, first = 0;
    if (lane == leader) {
      first = atomicAdd(reserved, __popc(mask));
      while (first + __popc(mask) - SystemWord(ring->consumed).load(cuda::memory_order_acquire) >
             slot_count)
        __nanosleep(100);
    }
    unsigned number = __shfl_sync(mask, first, int(leader)) + __popc(mask & ((1u << lane) - 1));
    Slot& slot = ring->slots[number % slot_count];
    slot.thread = thread << 8 | step, slot.mask = mask;
    SystemWord(slot.ticket).store(number + 1, cuda::memory_order_release);
  }
}

void test_ring(bool mapped) {
  Ring *view, *ring;
  OK(cudaHostAlloc(&view, sizeof(Ring), cudaHostAllocMapped));
  Dev<Ring> on_device(1);
  Dev<unsigned> reserved(std::vector<unsigned>{0});
  ring = on_device.p;
  if (mapped) OK(cudaHostGetDevicePointer(&ring, view, 0));
  OK(cudaMemset(ring, 0, sizeof(Ring)));
  cudaStream_t side;
  OK(cudaStreamCreateWithFlags(&side, cudaStreamNonBlocking));
  OK(cudaDeviceSynchronize());

  unsigned total = 0, consumed = 0;
  for (unsigned thread = 0; thread < thread_count; thread++) total += steps(thread);
  std::vector<unsigned> seen(thread_count);
  produce<<<thread_count / 128, 128>>>(ring, reserved.p);
  std::this_thread::sleep_for(
      std::chrono::milliseconds(mapped ? 700 : 20));  // a slow host must not change the masks
  CHECK(cudaStreamQuery(nullptr) == cudaErrorNotReady);
  while (consumed < total) {
    if (!mapped) {
      OK(cudaMemcpyAsync(view->slots, ring->slots, sizeof ring->slots, cudaMemcpyDeviceToHost,
                         side));
      OK(cudaStreamSynchronize(side));
    }
    for (Slot* slot; slot = &view->slots[consumed % slot_count],
                     SystemWord(slot->ticket).load() == consumed + 1;
         consumed++) {
      unsigned thread = slot->thread >> 8, step = slot->thread & 255, mask = 0;
      for (unsigned lane = 0; lane < 32; lane++)
        mask |= unsigned(step < steps(thread / 32 * 32 + lane)) << lane;
      CHECK(step == seen[thread]++ && slot->mask == mask);
    }
    if (mapped)
      SystemWord(view->consumed).store(consumed);
    else
      OK(cudaMemcpyAsync(&ring->consumed, &consumed, sizeof consumed, cudaMemcpyHostToDevice,
                         side));
    std::this_thread::yield();
  }
  OK(cudaDeviceSynchronize());
  CHECK(reserved.get()[0] == total);
  OK(cudaStreamDestroy(side));
  OK(cudaFreeHost(view));
}

// Persistent warps expand a binary tree through one queue; an empty slot holds 0.
constexpr unsigned node_count = 4095;
__global__ void persistent(unsigned* queue, unsigned* head, unsigned* tail, unsigned long long* sum,
                           unsigned* sm_seen) {
  unsigned sm;
  asm("mov.u32 %0, %%smid;" : "=r"(sm));
  sm_seen[sm] = 1;
  for (;;) {
    unsigned node = 0;
    if (threadIdx.x % 32 == 0)
      if (unsigned at = atomicAdd(head, 1); at < node_count)
        while (!(node = cuda::atomic_ref<unsigned, cuda::thread_scope_device>(queue[at]).load())) {
        }
    node = __shfl_sync(~0u, node, 0);
    if (!node) return;
    if (unsigned child = 2 * node + threadIdx.x % 32; threadIdx.x % 32 < 2 && child <= node_count)
      atomicExch(&queue[atomicAdd(tail, 1)], child);
    atomicAdd(sum, node);
  }
}

void test_persistent() {
  int sms, per_sm;
  OK(cudaDeviceGetAttribute(&sms, cudaDevAttrMultiProcessorCount, 0));
  OK(cudaOccupancyMaxActiveBlocksPerMultiprocessor(&per_sm, persistent, 256, 0));
  std::vector<unsigned> initial(node_count);
  initial[0] = 1;
  Dev<unsigned> queue(initial), ends(std::vector<unsigned>{0, 1}),
      sm_seen{std::vector<unsigned>(sms)};
  Dev<unsigned long long> sum(std::vector<unsigned long long>{0});
  persistent<<<sms * per_sm, 256>>>(queue.p, ends.p, ends.p + 1, sum.p, sm_seen.p);
  CHECK(sum.get()[0] == 32ull * node_count * (node_count + 1) / 2 &&
        sm_seen.get() == std::vector<unsigned>(sms, 1));
}

__global__ void await(volatile int* flag) {
  while (!*flag) {
  }
}
__global__ void raise_flag(int* flag) { *flag = 1; }

void test_overlap() {
  cudaStream_t a, b;
  OK(cudaStreamCreate(&a));
  OK(cudaStreamCreate(&b));
  Dev<int> flag(std::vector<int>{0});
  await<<<2, 64, 0, a>>>(flag.p);
  raise_flag<<<1, 1, 0, b>>>(flag.p);
  OK(cudaStreamSynchronize(a));
}

int main() {
  test_ring(true);
  test_ring(false);
  test_persistent();
  test_overlap();
}
