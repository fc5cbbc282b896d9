#include "capture/instrument/ring_dialect.hpp"

#include "dvrprof/record/cuda/marker.hpp"

namespace instrument {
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

}  // namespace

const Dialect& ring_dialect() {
  static const RingDialect dialect;
  return dialect;
}

}  // namespace instrument
