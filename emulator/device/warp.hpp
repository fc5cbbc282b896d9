// The state of a running kernel launch, its blocks and their warps.
#pragma once

#include <array>

#include "emulator/device/turn.hpp"
#include "emulator/program/program.hpp"

namespace emulator {

struct Counters {
  u64 launches = 0, instructions = 0, lanes = 0, requests = 0, sectors = 0, atomics = 0;

  void add(const Counters& more) {
    for (auto member : {&Counters::launches, &Counters::instructions, &Counters::lanes,
                        &Counters::requests, &Counters::sectors, &Counters::atomics})
      this->*member += more.*member;
  }
};

// Small direct-mapped caches that spare the interpreter map lookups. Each host thread has its own.
struct Lookups {
  // The allocation that the memory instruction `user` accessed last.
  struct Range {
    const Instruction* user = nullptr;
    u64 begin = 0, size = 0, shift = 0;
    u32 epoch = 0;
  };
  // The translated function behind a function pointer.
  struct Callee {
    const Kernel* kernel = nullptr;
    u64 address = 0;
    const Function* function = nullptr;
  };

  std::array<Range, 1024> ranges;
  std::array<Callee, 64> callees;
};

struct Launch {
  Kernel* kernel;
  u64 number;  // the launch's index within the process, from 0
  u64 grid_id;
  std::array<u32, 3> grid, block;
  u32 dynamic_shared;
  Footprint footprint;
  std::vector<u8> parameters;
  u64 grid_workspace = 0;         // device address of a cooperative launch's grid barrier
  u64 started = 0, finished = 0;  // numbers of blocks
  bool join_timed_out = false;    // a join has timed out once, so later ones are released early
  Counters counters;              // summed over the finished blocks
  void* label = nullptr;          // from Observer::label_launch()
  const void* host_function = nullptr;
  std::shared_ptr<LaunchObserver> observer;

  u64 blocks() const { return u64(grid[0]) * grid[1] * grid[2]; }
  u32 threads() const { return block[0] * block[1] * block[2]; }
};

struct Block {
  struct Barrier {
    u32 arrived = 0, expected = 0;  // in warps; 0 expected means all live warps
    u32 votes = 0, voters = 0;
  };

  Launch* launch;
  std::array<u32, 3> index;
  u32 sm;
  std::vector<u8> shared;
  std::vector<std::unique_ptr<Warp>> warps;
  u32 live_warps;
  Counters counters;
  Lookups* lookups;  // the caches of the host thread that is running this block
  std::array<Barrier, block_barriers> barriers;

  void open_barrier_if_full(u32 id);
};

// How long the device has made no progress, in scheduler rounds and in seconds.
struct Stall {
  u64 rounds = 0;
  double seconds = 0;
};

// The operands of all lanes in a *.sync instruction, gathered so that each can read the others'.
struct Exchange {
  u32 lanes;           // mask of the participating lanes
  u32 votes;           // the first source as a lane mask, if it is a predicate
  const void* values;  // otherwise the first source, a value per lane
  const u32* members;
};

inline constexpr auto lane_bit = [] {
  std::array<u32, warp_size> bits{};
  for (int lane = 0; lane < warp_size; lane++) bits[lane] = 1u << lane;
  return bits;
}();

class Warp {
 public:
  void start(Block& owner, u32 index_in_block, u32 slot_in_sm);
  // Runs about `quantum` instructions. Returns false if the warp only spun or slept.
  bool run(int quantum, const Stall& stall);
  bool finished() const { return !live; }
  bool runnable() const { return live && waiting_at_ < 0; }
  void leave_barrier(u32 id, const Block::Barrier& barrier);
  std::string describe_state() const;

  // Register access for instruction handlers. A cell is one lane's 32 or 64 bits of an operand.
  template <class T>
  T* cells(Operand o) const {
    return reinterpret_cast<T*>(banks_[o.bank] + o.offset);
  }
  u32 predicate(Operand o) const { return *cells<u32>(o) ^ -u32(o.negated); }
  void set_predicate(Operand o, u32 value, u32 mask) {
    *cells<u32>(o) = (*cells<u32>(o) & ~mask) | (value & mask);
  }
  u64 read(Operand o, int lane) const {
    return o.cell == 4 ? cells<u32>(o)[lane]
           : o.cell    ? cells<u64>(o)[lane]
                       : predicate(o) >> lane & 1;
  }
  void write(Operand o, int lane, u64 value) {
    if (o.cell == 4)
      cells<u32>(o)[lane] = value;
    else if (o.cell)
      cells<u64>(o)[lane] = value;
    else
      set_predicate(o, -u32(value & 1), 1u << lane);
  }
  template <class T>
  void commit(Operand o, const T* __restrict values, u32 mask) {
    T* __restrict to = cells<T>(o);
    if (mask == all_lanes)
      for (int lane = 0; lane < warp_size; lane++) to[lane] = values[lane];
    else
      for (int lane = 0; lane < warp_size; lane++) {
        T chosen = -T((mask & lane_bit[lane]) != 0);
        to[lane] = (values[lane] & chosen) | (to[lane] & ~chosen);
      }
  }

  std::array<u32, 3> thread_index(int lane) const;
  u8* local(int lane) { return local_.data() + size_t(lane) * local_stride_; }
  WarpObserver* observer();         // null unless `dvrprof run` records this launch
  void end_turn() { budget_ = 0; }  // lets other warps run after the current instruction
  u32 local_stride() const { return local_stride_; }
  u32 local_end() const { return frame_->local_base + frame_->function->local_bytes; }
  const Function& function() const { return *frame_->function; }
  [[noreturn]] void fault(int lane, const std::string& problem,
                          ExitStatus status = exit_fault) const;

  // Handlers report their memory effects here, so that spin loops can be told from useful work.
  void note_change() { changed_ = true, repeats_ = 0; }
  void note_load() { loaded_ = true; }
  // `signature` hashes what a poll read, so a repeated one means that nothing has changed.
  void note_poll(u64 signature, bool takes_lock = false);
  void sleep() { sleeps_++, yield(); }

  Block* block = nullptr;
  u32 index = 0, slot = 0;
  u32 live = 0;  // mask of the lanes that have not exited
  u32 carry = 0;
  Exchange exchange{};

 private:
  struct Frame {
    const Function* function;
    Frame* caller;
    u32 call_pc, local_base;
    u32 lanes = 0;  // mask of the lanes in this call; 0 if the frame is free for reuse
    std::vector<Row> registers;
  };
  // A reconvergence point, where diverged lanes wait for each other. Joins nest through `parent`.
  struct Join {
    u32 pc;
    Frame* frame;
    int parent;
    u32 members, arrived;  // lane masks; no members means that the entry is free
  };
  // A group of converged lanes, which share a program counter.
  struct Path {
    u32 pc, mask;
    Frame* frame;
    int join;
    bool blocked = false;  // waiting in the collective or barrier at `pc`
    const Instruction& instr() const { return frame->function->code[pc]; }
  };

  // Defined in warp.cpp.
  void run_path(Path path);
  void select(Frame* frame);
  Frame* new_frame(const Function& function, Frame* caller, u32 lanes);
  bool call(Path& path, const Instruction& in);
  const Function& callee_at(u64 address, int lane);
  void call_builtin(const CallSite& site, u32 mask);
  void return_from(Path& path);
  void copy_local(u32 mask, u32 to, const std::vector<Slot>& to_slots, u32 from,
                  const std::vector<Slot>& from_slots);
  void exit(const Path& path);

  // Defined in divergence.cpp.
  void yield() { yielded_ = true, budget_ = 0; }
  void open_join(Path& path, u32 pc);
  void open_joins(Path& path, const Instruction& in);
  bool pass_joins(Path& path);
  void fork(Path path, u32 pc, u32 mask);
  void leave_join(int join, u32 mask);
  void release_join(Join& join);
  bool force_join(int join);
  void switch_path(const Stall& stall);
  bool collective(const Path& path, const Instruction& in);
  void resolve_collectives();
  void arrive_at_barrier();
  void resume(u32 lanes);

  std::unique_ptr<WarpObserver> observer_;
  u8* banks_[2] = {};
  int budget_ = 0;
  const Instruction* current_ = nullptr;
  Frame* frame_ = nullptr;
  std::vector<std::unique_ptr<Frame>> frames_;
  std::vector<Join> joins_;
  std::vector<Path> paths_;  // a stack: the topmost unblocked path runs next
  int waiting_at_ = -1;      // number of the block barrier that the warp waits at, or -1
  std::vector<u8> local_;
  u32 local_stride_ = 0;

  bool changed_ = false, loaded_ = false, yielded_ = false, wants_lock_ = false;
  std::array<u64, 8> recent_polls_{};
  u32 next_poll_ = 0;
  u32 repeats_ = 0;     // consecutive polls that saw nothing new
  u32 path_polls_ = 0;  // such polls since the running path last waited; stores do not reset it
  u64 sleeps_ = 0;      // nanosleeps since a poll last saw something new
};

}  // namespace emulator
