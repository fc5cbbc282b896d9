// The `probe` pseudo-instruction, which `dvrprof run` inserts to record a warp. See observer.hpp.
#include "emulator/device/warp.hpp"
#include "emulator/program/decoder.hpp"

namespace emulator {
namespace {

constexpr size_t max_probe_operands = 8;

// Passes the probe's number (in.offset), active mask and operands to the warp's observer.
void run_probe(Warp& w, const Instruction& in, u32 mask) {
  WarpObserver* const observer = w.observer();
  if (!observer) return;
  ProbeOperand operands[max_probe_operands];
  for (int i = 0; i < in.count; i++) operands[i] = {w.cells<void>(in.op[i]), in.op[i].cell};
  if (observer->probe(in.offset, mask, operands)) w.end_turn();
}

}  // namespace

bool decode_probe(Decoder& d) {
  if (d.name != "probe") return false;
  require(d.args.size() <= 1 + max_probe_operands);
  d.in.offset = s64(d.arg(0).number.bits);
  for (size_t i = 1; i < d.args.size(); i++) {
    const Argument& arg = d.arg(i);
    const u8 cell = arg.kind == Argument::is_register ? arg.reg.cell : 8;
    d.src(arg, cell == 0 ? pred_type : cell == 4 ? u32_type : u64_type);
  }
  d.in.run = run_probe;
  return true;
}

}  // namespace emulator
