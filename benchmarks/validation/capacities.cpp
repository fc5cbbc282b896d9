// Replays the microbenchmarks behind published curves against working-set size, and finds where
// the model begins to miss. An edge is the size at which 5% of the loads miss.
#include <dvrprof/decode/host_warp.hpp>
#include <dvrprof/trace/stream_io.hpp>
#include <numeric>
#include <random>

#include "benchmarks/validation/cases.hpp"
#include "io/text.hpp"

namespace validation {
namespace {

using namespace dvrprof::detail;

constexpr double edge_share = 0.05;
constexpr double target = 0.10;
constexpr u64 buffer_address = 1 << 30;

/// One capacity that a curve shows. Sizes are in bytes.
struct Edge {
  const char* level;
  double hardware;
  /// How far the model is beyond its edge at a size: below 0 before it.
  std::function<double(u64 bytes, const std::string& variant)> excess;
};

Json gpu_of(const Json& curve) {
  // More specific names first.
  for (const auto& [part, preset] : {std::pair{"GH200", "gh200"},
                                     {"H200", "h200"},
                                     {"H100 PCIe", "h100pcie"},
                                     {"H100", "h100"},
                                     {"A100", "a100"},
                                     {"V100", "v100"},
                                     {"L40", "l40"},
                                     {"2080 Ti", "rtx2080ti"}}) {
    if (curve.at("gpu").get<std::string>().find(part) != std::string::npos)
      return gpu_to_json(find_gpu(preset));
  }
  throw std::runtime_error("there is no preset for " + curve["gpu"].dump());
}

/// The size at which excess(point) first rises through 0 after `from`, by linear interpolation.
template <class Excess>
double crossing(const Json& curve, double from, const Excess& excess) {
  const double unit = curve.at("columns").at(0) == "working_set_kib" ? kib : 1;
  const Json& points = curve.at("points");
  for (std::size_t i = 1; i < points.size(); ++i) {
    const double left = points[i - 1][0].get<double>() * unit;
    const double before = excess(points[i - 1].get<std::vector<double>>());
    const double after = excess(points[i].get<std::vector<double>>());
    if (left >= from && before < 0 && after >= 0) {
      return left + (points[i][0].get<double>() * unit - left) * before / (before - after);
    }
  }
  throw std::runtime_error("the curve " + curve["id"].dump() + " has no edge");
}

/// The second column at the first size from `bytes` on, of a curve in KiB.
double plateau(const Json& curve, double bytes) {
  for (const Json& point : curve.at("points")) {
    if (point[0].get<double>() * kib >= bytes) return point[1];
  }
  return curve["points"].back()[1];
}

/// One thread loads from these offsets. Returns the counts of all but the first `warm_up`.
dvrprof::Totals walk(const Json& curve, const std::vector<u32>& offsets, std::size_t warm_up,
                     u32 shared_bytes, const std::string& variant) {
  tools::CapturedFrame frame;
  frame.options.shared_bytes = shared_bytes;
  tools::set_tag(frame.tags, {"buffer", buffer_address, u64{1} << 32});
  frame.trace.sites.push_back({"timed", 1, ""});
  const auto warps = static_cast<u32>(divide_up(curve.at("launch").at("block").at(0), warp_size));
  StreamWriter out(frame.trace.host, WarpKey::make(0, 0, warps, 0));
  for (std::size_t i = 0; i < offsets.size(); ++i) {
    HostAddresses address;
    address.add(buffer_address + offsets[i], 1);
    write_access(out, {Kind::load, i < warm_up ? 0U : 1U, 4}, address);
  }
  out.flush();
  return replay(frame, gpu_of(curve), variant).sites.at(1).totals;
}

/// A random cycle through all lines. Of the four laps that stay within a sector, one is replayed.
std::vector<Edge> chase_edges(const Json& curve) {
  const auto chase = [&curve](u64 bytes, const std::string& variant) {
    std::vector<u32> lines(bytes >> line_shift);
    std::iota(lines.begin(), lines.end(), 0U);
    std::shuffle(lines.begin(), lines.end(), std::mt19937());
    std::vector<u32> offsets;
    for (u32 lap = 0; lap < 5; ++lap) {
      for (const u32 line : lines) offsets.push_back(line << line_shift | lap % 4 << sector_shift);
    }
    return walk(curve, offsets, 4 * lines.size(), 0, variant);
  };
  const auto edge = [&](double lower, double upper) {
    const double threshold =
        plateau(curve, lower) * (1 - edge_share) + plateau(curve, upper) * edge_share;
    return crossing(curve, lower,
                    [&](const std::vector<double>& point) { return point[1] - threshold; });
  };
  const Json gpu = gpu_of(curve);
  const double partition = gpu["l2_bytes"].get<double>() / gpu["l2_partitions"].get<double>();
  return {{"L1", edge(16 * kib, mib),
           [=](u64 bytes, const std::string& variant) {
             return 1 - chase(bytes, variant).l1_hit_rate().value_or(1) - edge_share;
           }},
          {"L2", edge(2 * mib, 1.6 * partition), [=](u64 bytes, const std::string& variant) {
             return 1 - chase(bytes, variant).l2_hit_rate().value_or(1) - edge_share;
           }}};
}

/// One pass in address order, and the start of a second.
Edge sequential_edge(const Json& curve) {
  return {
      "L1",
      crossing(curve, 0,
               [](const std::vector<double>& point) { return point[1] / point[2] - edge_share; }),
      [&curve](u64 bytes, const std::string& variant) {
        const u64 sectors = bytes >> sector_shift;
        std::vector<u32> offsets;
        for (u32 i = 0; i < sectors + 256; ++i) offsets.push_back(i % sectors << sector_shift);
        return 1 - walk(curve, offsets, sectors + 1, 2 * kib, variant).l1_hit_rate().value_or(1) -
               edge_share;
      }};
}

dvrprof::Totals run(const Json& gpu, u64 blocks, u32 threads, const char* load_operator,
                    const Json& program, const std::string& variant) {
  const Json kernel = {{"launch", {{"grid", {blocks, 1, 1}}, {"block", {threads, 1, 1}}}},
                       {"arrays", {{"buffer", 1 << 30}}},
                       {"load_operator", load_operator},
                       {"program", program}};
  tools::CapturedFrame frame;
  trace_program(kernel, frame);
  return replay(frame, gpu, variant).totals;
}

Json load(const std::string& offset) { return {{"ld", "buffer"}, {"offset", offset}}; }
Json loop(const char* variable, u64 count, const Json& body) {
  return Json::array({{{"for", variable}, {"count", count}, {"do", body}}});
}

/// A block on each SM sweeps one array over and over. All L1s see the same, so four are replayed.
Edge sweep_edge(const Json& curve) {
  return {
      "L1",
      crossing(curve, 0,
               [](const std::vector<double>& point) { return point[2] / point[1] - edge_share; }),
      [&curve](u64 bytes, const std::string& variant) {
        constexpr u64 sweeps = 200;
        const Json program =
            loop("sweep", sweeps, loop("j", bytes / 2048, Json::array({load("8*(j*256+tx)")})));
        return 1 - run(gpu_of(curve), 4, 256, "ca", program, variant).l1_hit_rate().value_or(1) -
               1.0 / sweeps - edge_share;
      }};
}

/// All SMs read one array. Here the edge is where the bandwidth has fallen by a tenth. The model
/// has no time, so its bandwidth is taken as that of DRAM over the fraction of the loads that go
/// there.
///
/// It takes many waves of blocks until they are spread out as in the long run that was measured. To
/// afford them, L2, the array and the blocks are a 16th of their size, and a line is one sector.
Edge bandwidth_edge(const Json& curve) {
  const double fallen = 0.9 * plateau(curve, 16 * mib);
  const double dram = plateau(curve, 128 * mib);
  Json gpu = gpu_of(curve);
  gpu["l2_bytes"] = gpu["l2_bytes"].get<u64>() / 16;
  gpu["resident_blocks_per_sm"] = 2U;
  const auto excess = [=](u64 bytes, const std::string& variant) {
    const std::string period = std::to_string(bytes / (u64{512} * kib));
    const std::string line = "8*(" + period + "*j+bx%" + period + ")+tx/16";
    const Json program =
        loop("j", 32, Json::array({load("128*(" + line + ')'), load("128*(" + line + "+4)")}));
    const dvrprof::Totals loads = run(gpu, 50000, 64, "cg", program, variant);
    return dvrprof::rate(loads.dram_sectors, loads.sectors).value_or(0) - dram / fallen;
  };
  return {"L2, all SMs",
          crossing(curve, 16 * mib,
                   [&](const std::vector<double>& point) { return fallen - point[1]; }),
          excess};
}

/// Bisects between half and twice the hardware's edge, to within 1%.
double model_edge(const Edge& edge, const std::string& variant) {
  double low = edge.hardware / 2;
  double high = edge.hardware * 2;
  while (high > low * 1.01) {
    const double middle = std::sqrt(low * high);
    (edge.excess(static_cast<u64>(middle), variant) < 0 ? low : high) = middle;
  }
  return std::sqrt(low * high);
}

std::string size_text(double bytes) {
  return bytes < mib ? io::one_decimal(bytes, 1.0 / kib, " KiB")
                     : io::one_decimal(bytes, 1.0 / mib, " MiB");
}

}  // namespace

bool validate_capacities(const Settings& settings) {
  const std::vector<Json> curves = read_cases(settings, "capacity-curves.json");
  if (!curves.empty()) print_heading({"Curve", "Edge", "Hardware", "Model", "Error"});
  bool within = true;
  for (const Json& curve : curves) {
    const std::string kind = curve.at("kind");
    const std::vector<Edge> edges = kind == "random-chase-latency" ? chase_edges(curve)
                                    : kind == "l2-bandwidth" ? std::vector{bandwidth_edge(curve)}
                                    : kind == "repeated-sweep-traffic"
                                        ? std::vector{sweep_edge(curve)}
                                        : std::vector{sequential_edge(curve)};
    for (const Edge& edge : edges) {
      std::string sizes, errors;
      for (const std::string& variant : settings.variants) {
        const double model = model_edge(edge, variant);
        if (sizes.empty()) within &= std::abs(model / edge.hardware - 1) <= target;
        append(sizes, size_text(model));
        append(errors, io::signed_decimal(model / edge.hardware - 1, 100, "%"));
      }
      print_row({curve["id"], edge.level, size_text(edge.hardware), sizes, errors});
    }
  }
  return within;
}

}  // namespace validation
