#include "capture/instrument/ring_dialect.hpp"

#include <sstream>

#include "capture/instrument/edits.hpp"
#include "dvrprof/model/gpu.hpp"
#include "dvrprof/record/cuda/marker.hpp"
#include "ptx/toolkit.hpp"

namespace instrument {

const char* recorder_ptx();  // of probes.cu; the build makes this function

namespace {

using ptx::Space;

/// One call of a function in probes.cu. Its first argument is the active mask.
class Call {
 public:
  explicit Call(std::string name) : name_("dvrprof_probe_" + std::move(name)) {
    narrow("dvrprof_lanes");
  }

  Call& narrow(const std::string& value) { return add("b32", value); }
  Call& wide(const std::string& value) { return add("b64", value); }
  template <class... Numbers>
  Call& numbers(Numbers... values) {
    (narrow(std::to_string(static_cast<u32>(values))), ...);
    return *this;
  }

  std::string text() const {
    return "{ " + stores_ + "call.uni " + name_ + ", (" + list_ + "); } ";
  }

 private:
  Call& add(const std::string& type, const std::string& value) {
    const std::string parameter = "dvrprof_argument" + std::to_string(count_++);
    stores_ += ".param ." + type + ' ' + parameter + "; st.param." + type + " [" + parameter +
               "], " + value + "; ";
    list_ += (list_.empty() ? "" : ", ") + parameter;
    return *this;
  }

  std::string name_, stores_, list_;
  int count_ = 0;
};

class RingDialect : public Dialect {
 public:
  std::string write(const StoredProbe& probe, const std::string& guard,
                    const std::vector<Operand>& operands) const override {
    // Every lane makes the call, so that a guard does not part them.
    std::string flag = guard;
    if (probe.role == Probe::block && !operands.empty())
      flag = (probe.detail == Probe::taken_if_clear ? "!" : "") + operands[0].text;
    std::string text =
        ".reg .b32 dvrprof_lanes, dvrprof_flag, dvrprof_word; activemask.b32 dvrprof_lanes; ";
    text += flag.empty() ? std::string("mov.b32 dvrprof_flag, ") +
                               (probe.role == Probe::block ? "0; " : "1; ")
            : flag.starts_with('!') ? "selp.b32 dvrprof_flag, 0, 1, " + flag.substr(1) + "; "
                                    : "selp.b32 dvrprof_flag, 1, 0, " + flag + "; ";
    switch (probe.role) {
      case Probe::entry:
        return text + Call("entry").text();
      case Probe::block:
        return text + Call("block").numbers(probe.code_block).narrow("dvrprof_flag").text();
      case Probe::access:
        return text + write_access(probe, operands[0]);
      case Probe::fetch:
        return text + write_fetch(probe, operands);
      default:
        return text + Call("marker")
                          .numbers(dvrprof::detail::Marker{probe.kind, probe.detail}.code(),
                                   probe.location)
                          .wide(operands[0].text)
                          .wide(operands[1].text)
                          .text();
    }
  }

 private:
  static Call guarded(const std::string& name) { return Call(name).narrow("dvrprof_flag"); }

  static std::string write_access(const Probe& probe, const Operand& base) {
    std::string text = (base.form == Operand::narrow ? "cvt.u64.u32" : "mov.u64") +
                       (" dvrprof_probe, " + base.text) +
                       "; add.s64 dvrprof_probe, dvrprof_probe, " + std::to_string(probe.offset) +
                       "; ";
    if (probe.space == Space::shared || probe.space == Space::local) {
      Call call = probe.space == Space::shared
                      ? guarded("shared").numbers(probe.code_block, probe.kind)
                      : guarded("local").numbers(probe.location, probe.kind);
      return text + "cvt.u32.u64 dvrprof_word, dvrprof_probe; " +
             call.numbers(probe.width).narrow("dvrprof_word").text();
    }
    if (probe.space == Space::global) text += "cvta.global.u64 dvrprof_probe, dvrprof_probe; ";
    text += guarded("global_" + std::to_string(probe.width) + 'x' + std::to_string(probe.parts))
                .numbers(probe.location, probe.kind)
                .wide("dvrprof_probe")
                .text();
    if (probe.space == Space::global) return text;
    return text +
           guarded("generic")
               .numbers(probe.location, probe.kind, probe.code_block, probe.width, probe.parts)
               .wide("dvrprof_probe")
               .text();
  }

  static std::string write_fetch(const Probe& probe, const std::vector<Operand>& operands) {
    Call call = guarded("fetch").numbers(probe.location, probe.detail).wide(operands[0].text);
    for (size_t i = 1; i <= 3; ++i) call.narrow(i < operands.size() ? operands[i].text : "0");
    return call.text();
  }
};

/// The most registers that leave room for as many warps. So every launch that fitted still does,
/// and a program that sizes its grid by the occupancy gets the same grid.
u32 same_occupancy_limit(u32 bare) {
  using dvrprof::detail::warps_in_registers;
  constexpr u32 fewest = 32, most = 255;  // below 32 the SM's limit on warps binds
  u32 limit = std::max(bare, fewest);
  while (limit < most && warps_in_registers(limit + 1) == warps_in_registers(limit)) ++limit;
  return limit;
}

/// The directives that begin every PTX text.
struct Header {
  explicit Header(const std::string& ptx) {
    ptx::Lexer lexer(ptx.c_str());
    lexer.skip_past(".version");
    version = lexer.next();
    lexer.skip_past(".target");
    target = lexer.next();
    lexer.skip_past(".address_size");
    const std::string_view size = lexer.next();
    end = size.data() + size.size();
  }

  std::pair<int, int> release() const {
    const std::string text(version);
    return {std::stoi(text), std::stoi(text.substr(text.find('.') + 1))};
  }
  int architecture() const { return std::atoi(target.data() + std::strlen("sm_")); }

  std::string_view version, target;
  const char* end;
};

/// Puts `text` after the header, which it raises to what the recorder needs.
std::string with_preamble(const std::string& ptx, const Header& needed, const std::string& text) {
  const Header own(ptx);
  Edits edits;
  if (own.release() < needed.release()) edits.replace(own.version, std::string(needed.version));
  if (own.architecture() < needed.architecture())
    edits.replace(own.target, std::string(needed.target));
  edits.insert(own.end, '\n' + text);
  return edits.apply(ptx);
}

/// The recorder's functions, as another unit declares them.
std::string declarations_of(const ptx::Module& recorder) {
  std::map<std::string_view, std::string> sorted;
  for (const auto& [name, function] : recorder.functions) {
    if (name.starts_with("dvrprof_probe_"))
      sorted[name] = std::string(&name.front(), std::strchr(&name.front(), ')') + 1);
  }
  std::string text;
  for (const auto& [name, signature] : sorted) text += ".extern .func " + signature + ";\n";
  return text;
}

/// Functions that are not visible are dropped if nothing calls them.
std::string with_private_functions(std::string text) {
  const std::string_view visible = ".visible .func";
  for (size_t at = 0; (at = text.find(visible, at)) != std::string::npos;)
    text.replace(at, visible.size(), ".func");
  return text;
}

/// `options` with a limit on the registers, in place of any other.
std::string with_register_limit(const std::string& options, u32 limit) {
  std::istringstream words(options);
  std::string kept;
  for (std::string word; words >> word;) {
    const bool is_limit = word.find("maxrregcount") != std::string::npos;
    if (is_limit && word.find('=') == std::string::npos) words >> word;
    if (!is_limit) kept += word + ' ';
  }
  return kept + "-maxrregcount=" + std::to_string(limit);
}

/// With -rdc a kernel has the registers of the greediest function that it may call.
void link_recorder(ptx::DeviceCode& code, const ptx::Module& recorder,
                   const std::map<std::string, KernelFacts>& kernels) {
  u32 for_all = 255, for_callers = 255;
  for (const auto& [name, kernel] : kernels) {
    for_all = std::min(for_all, same_occupancy_limit(kernel.registers));
    if (kernel.calls) for_callers = std::min(for_callers, same_occupancy_limit(kernel.registers));
  }
  const Header header(recorder.text);
  for (ptx::Unit& unit : code.units)
    unit = {with_preamble(unit.ptx, header, declarations_of(recorder)),
            with_register_limit(unit.options, for_callers)};
  code.units.push_back({recorder.text, with_register_limit("--compile-only", for_all)});
}

}  // namespace

Instrumented instrument_for_ring(ptx::DeviceCode code, u32 architecture,
                                 const std::function<bool(const std::string&)>& wants_kernel,
                                 ProbeTable& table) {
  ptx::Program program;
  program.add(recorder_ptx());
  const ptx::Module& recorder = program.modules().front();
  Instrumented made;
  for (const auto& [name, variable] : recorder.variables) {
    if (name.find("unit_ring") != std::string_view::npos) made.ring_symbol = name;
  }
  made.kernels = add_probes(code, {RingDialect(), wants_kernel, same_occupancy_limit}, table);
  if (code.linked) {
    link_recorder(code, recorder, made.kernels);
  } else {
    const Header header(recorder.text);
    code.units[0].ptx =
        with_preamble(code.units[0].ptx, header, with_private_functions(header.end));
  }
  made.fat_binaries = ptx::make_fat_binaries(code, architecture);
  return made;
}

}  // namespace instrument
