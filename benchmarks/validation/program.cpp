#include "benchmarks/validation/program.hpp"

#include <dvrprof/decode/host_warp.hpp>
#include <dvrprof/detail/parallel.hpp>
#include <dvrprof/trace/stream_io.hpp>

#include "benchmarks/validation/expression.hpp"

namespace validation {
namespace {

using namespace dvrprof::detail;

class Interpreter {
 public:
  Interpreter(const Json& kernel, tools::CapturedFrame& frame)
      : tags_(frame.tags),
        grid_(kernel.at("launch").at("grid")),
        block_(kernel.at("launch").at("block")),
        load_(kernel.value("load_operator", "ca") == "cg" ? Kind::uncached_load : Kind::load),
        out_(frame.trace.host) {
    steps_ = compile(kernel.at("program"));
    variables_.resize(names_.size());
  }

  /// Runs one block.
  void operator()(u64 block) {
    const u32 threads = block_[0] * block_[1] * block_[2];
    const auto warps = static_cast<u32>(divide_up(threads, warp_size));
    const auto index = static_cast<std::int64_t>(block);
    variables_[2].set(index % grid_[0]);
    variables_[3].set(index / grid_[0] % grid_[1]);
    variables_[4].set(index / grid_[0] / grid_[1]);
    for (u32 warp = 0; warp < warps; ++warp) {
      lanes_ = std::min(warp_size, threads - warp * warp_size);
      variables_[0].uniform = false;
      variables_[1].uniform = block_[0] % warp_size == 0;
      for (u32 lane = 0; lane < warp_size; ++lane) {
        variables_[0].values[lane] = (warp * warp_size + lane) % block_[0];
        variables_[1].values[lane] = (warp * warp_size + lane) / block_[0];
      }
      out_.switch_to(WarpKey::make(0, static_cast<u32>(block), warps, warp));
      run(steps_);
      out_.flush();
    }
  }

 private:
  struct Step {
    std::optional<Expression> value, condition;  ///< `value` is bound, or is an offset.
    std::size_t variable = 0;
    std::int64_t count = 0;
    std::vector<Step> body;
    u64 array = 0;  ///< Its address, for an access.
    Kind kind = Kind::load;
  };

  std::size_t variable(const std::string& name) {
    if (std::count(names_.begin(), names_.end(), name) == 0) names_.push_back(name);
    return std::find(names_.begin(), names_.end(), name) - names_.begin();
  }

  /// Barriers are left out, since hooks cannot see them either.
  std::vector<Step> compile(const Json& program) {
    std::vector<Step> steps;
    for (const Json& json : program) {
      if (json.contains("sync")) continue;
      Step& step = steps.emplace_back();
      if (json.contains("let")) {
        step.value.emplace(json.at("be"), names_);
        step.variable = variable(json["let"]);
      } else if (json.contains("for")) {
        step.variable = variable(json["for"]);
        step.count = json.at("count");
        step.body = compile(json.at("do"));
      } else {
        step.kind = json.contains("st") ? Kind::store : load_;
        const std::string array = json.at(json.contains("st") ? "st" : "ld");
        for (const Tag& tag : tags_) step.array = tag.name == array ? tag.begin : step.array;
        if (step.array == 0) throw std::runtime_error("the program has no array " + array);
        step.value.emplace(json.at("offset"), names_);
        if (json.contains("if")) step.condition.emplace(json["if"], names_);
      }
    }
    return steps;
  }

  void run(std::vector<Step>& steps) {
    for (Step& step : steps) {
      if (step.array != 0) {
        access(step, step.value.value().evaluate(variables_));  // NOLINT(*-optional-access)
      } else if (step.value) {
        variables_[step.variable] = step.value->evaluate(variables_);
      }
      for (std::int64_t i = 0; i < step.count; ++i) {
        variables_[step.variable].set(i);
        run(step.body);
      }
    }
  }

  void access(Step& step, const Lanes& offsets) {
    const Lanes* const active = step.condition ? &step.condition->evaluate(variables_) : nullptr;
    HostAddresses sectors;
    u64 first = 0;  // the first address in the latest sector
    for (u32 lane = 0; lane < lanes_; ++lane) {
      if (active != nullptr && (*active)[lane] == 0) continue;
      const u64 address = step.array + offsets[lane];
      if ((first ^ address) >> sector_shift != 0) first = address;
      sectors.add(first, 1U << lane);
    }
    // Used bytes are not validated, so each lane counts as using its whole sector.
    write_access(out_, {step.kind, 0, sector_bytes}, sectors);
  }

  const std::vector<Tag>& tags_;
  std::array<u32, 3> grid_, block_;
  Kind load_;
  StreamWriter out_;
  std::vector<std::string> names_ = {"tx", "ty", "bx", "by", "bz"};
  std::vector<Lanes> variables_;
  std::vector<Step> steps_;
  u32 lanes_ = 0;
};

}  // namespace

void trace_program(const Json& kernel, tools::CapturedFrame& frame) {
  for (const auto& array : kernel.at("arrays").items()) {
    tools::set_tag(frame.tags,
                   {array.key(), (frame.tags.size() + 1) * max_tag_bytes, array.value()});
  }
  const std::array<u64, 3> grid = kernel.at("launch").at("grid");
  parallel_workers(thread_count(0), grid[0] * grid[1] * grid[2],
                   [&] { return Interpreter(kernel, frame); });
}

}  // namespace validation
