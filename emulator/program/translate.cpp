// Translates a parsed PTX function into Instructions. Symbols and control flow are handled here,
// and all other statements by the decoders in instructions/.
#include "emulator/device/warp.hpp"
#include "emulator/program/decoder.hpp"
#include "emulator/program/symbols.hpp"

namespace emulator {
namespace {

void unsupported_instruction(Warp& w, const Instruction& in, u32 mask) {
  w.fault(first_lane(mask),
          "the emulator lacks the instruction " + std::string(in.opcode) +
              ", or these operands. If the code chooses it by architecture, build with "
              "-arch=sm_75; otherwise this kernel needs a GPU",
          exit_unsupported);
}

void unsupported_function(Warp& w, const Instruction& in, u32 mask) {
  w.fault(
      first_lane(mask),
      "the program has no PTX for the device function " + demangle(in.opcode) +
          ". If it is yours, build its file with -arch=sm_90; otherwise this kernel needs a GPU",
      exit_unsupported);
}

void trap(Warp& w, const Instruction&, u32 mask) { w.fault(first_lane(mask), "trap"); }

class Translator {
 public:
  Translator(Kernel& kernel, Function& function)
      : kernel_(kernel),
        function_(function),
        parsed_(parse_function(*function.text)),
        d_(function) {}

  void run() {
    if (parsed_.needs_cluster)
      unsupported("thread block clusters, which " + kernel_.name + " uses");
    function_.parameters = parsed_.parameters, function_.results = parsed_.results;
    function_.register_count = parsed_.register_count, function_.local_bytes = parsed_.local_bytes;
    function_.max_threads = parsed_.max_threads,
    function_.required_threads = parsed_.required_threads;
    for (const Variable& variable : parsed_.shared_variables) kernel_.place_shared(variable);

    std::vector<Instruction>& code = function_.code;
    std::vector<u32> pc_of;  // each statement's first instruction
    std::vector<u32> branches;
    for (Statement& statement : parsed_.statements) {
      pc_of.push_back(code.size());
      emit(decode(statement));
      if (code.back().flow == Flow::branch) branches.push_back(code.size() - 1);
    }
    pc_of.push_back(code.size());
    code.push_back(
        {.flow = function_.text->is_kernel ? Flow::exit : Flow::ret, .line = parsed_.last_line});
    if (depends_on_order()) kernel_.depends_on_order = true;
    for (u32 pc : branches) code[pc].target = pc_of[code[pc].target];
    function_.tables = parsed_.tables;
    for (std::vector<u32>& table : function_.tables)
      for (u32& target : table) target = pc_of[target];
  }

 private:
  // Computes Kernel::depends_on_order for this function. Must run before allocate_registers().
  bool depends_on_order() const {
    std::vector<bool> is_read(function_.register_count);
    for (const Instruction& in : function_.code)
      for (int i = in.dsts; i < in.count; i++)
        if (in.op[i].bank == Operand::registers) is_read[in.op[i].offset] = true;
    const auto is_order_sensitive = [&](const Instruction& in) {
      if (in.space == Space::shared || in.space == Space::local) return false;
      if (in.opcode.starts_with("ld.")) return in.polls && in.opcode.find(".cg") == in.opcode.npos;
      if (!in.opcode.starts_with("atom.") && !in.opcode.starts_with("red.")) return false;
      return in.type.is_float() || in.mode || (in.dsts && is_read[in.op[0].offset]);
    };
    const auto allocates = [](const CallSite& call) {
      return call.builtin == builtin_named("malloc");
    };
    return std::any_of(function_.code.begin(), function_.code.end(), is_order_sensitive) ||
           std::any_of(function_.calls.begin(), function_.calls.end(), allocates);
  }

  void give_addresses(Argument& arg) {
    for (Argument& item : arg.items) give_addresses(item);
    if (arg.name == "%reserved_smem_offset_1") {
      kernel_.shared_begin = 0;
      arg.kind = Argument::is_symbol, arg.space = Space::shared;
      arg.number.bits = arg.size = shared_reserved / 2;
    } else if (is_dynamic_shared(arg)) {
      kernel_.align_dynamic_shared(arg.variable->align);
    } else if (arg.variable) {
      arg.number.bits = arg.space == Space::shared ? kernel_.place_shared(*arg.variable)
                                                   : address_of(*arg.variable);
    }
  }

  Instruction decode(Statement& statement) {
    u32 outermost = statement.location;
    while (parsed_.locations[outermost].caller) outermost = parsed_.locations[outermost].caller;
    Instruction blank{.is_probe = statement.is_probe,
                      .opcode = statement.opcode,
                      .line = statement.line,
                      .source = parsed_.locations[statement.location].source,
                      .outermost = parsed_.locations[outermost].source};
    if (statement.guard) blank.guarded = true, blank.guard = Operand::of(*statement.guard);
    for (Argument& arg : statement.arguments) give_addresses(arg);
    d_.name = statement.name;
    d_.modifiers = std::move(statement.modifiers);
    d_.args = std::move(statement.arguments);
    d_.in = blank;
    try {
      require(control(statement.target) || decode_move(d_) || decode_memory(d_) ||
              decode_convert(d_) || decode_warp(d_) || decode_async(d_) || decode_texture(d_) ||
              decode_surface(d_) || decode_probe(d_) || decode_float(d_) || decode_integer(d_));
      require(d_.modifiers.empty());
      return d_.in;
    } catch (const Unsupported&) {
      blank.run = unsupported_instruction;
      return blank;
    }
  }

  // Appends an instruction. A predicated call, exit, barrier or collective becomes an unpredicated
  // one with a branch around it, so that the interpreter diverges only at branches.
  void emit(Instruction in) {
    std::vector<Instruction>& code = function_.code;
    if (in.guarded && in.flow != Flow::plain && in.flow != Flow::branch) {
      Instruction skip{.flow = Flow::jump,
                       .guarded = true,
                       .guard = in.guard,
                       .target = u32(code.size() + 2),
                       .line = in.line};
      skip.guard.negated ^= true;
      skip.next = code.size() + 1;
      code.push_back(skip);
      in.guarded = false;
    }
    in.next = code.size() + 1;
    code.push_back(in);
  }

  // Decodes bra, brx, ret, exit, trap and call. A branch's target is a statement index at this
  // point; run() converts it to a pc.
  bool control(u32 target) {
    Instruction& in = d_.in;
    if (d_.name == "bra" || d_.name == "ret") {
      in.flow = Flow::branch;
      in.target = d_.name == "bra" ? target : parsed_.statements.size();
    } else if (d_.name == "brx") {
      d_.need({"idx"});
      d_.src(d_.arg(0), u32_type);
      in.flow = Flow::table;
      in.target = target;
    } else if (d_.name == "exit" || d_.name == "trap" || d_.name == "brkpt") {
      in.flow = Flow::exit;
      if (d_.name != "exit") in.run = trap;
    } else if (d_.name == "call") {
      call();
    } else {
      return false;
    }
    d_.ignore({"uni"});
    return true;
  }

  void call() {
    auto slots = [](const Argument& list) {
      std::vector<Slot> result;
      for (const Argument& item : list.items) {
        require(item.kind == Argument::is_symbol && item.space == Space::local);
        result.push_back({u32(item.number.bits), item.size});
      }
      return result;
    };
    CallSite site;
    size_t i = 0;
    if (d_.arg(0).kind == Argument::is_list) site.results = slots(d_.arg(i++));
    const Argument& callee = d_.arg(i++);
    if (i < d_.args.size()) site.arguments = slots(d_.arg(i));
    if (callee.kind == Argument::is_register) {
      d_.src(callee, u64_type);
    } else {
      site.callee = function_.text->module->find_function(callee.name);
      if (!site.callee) site.builtin = builtin_named(callee.name);
      if (!site.callee && !site.builtin) {
        d_.in.opcode = callee.name;
        d_.in.run = unsupported_function;
        return;
      }
    }
    d_.in.flow = Flow::call;
    d_.in.target = function_.calls.size();
    function_.calls.push_back(std::move(site));
  }

  Kernel& kernel_;
  Function& function_;
  ParsedFunction parsed_;
  Decoder d_;
};

}  // namespace

void translate(Kernel& kernel, Function& function) {
  read_or_die([&] { Translator(kernel, function).run(); });
}

}  // namespace emulator
