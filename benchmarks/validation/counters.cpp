// Replays kernels whose Nsight Compute counters were published.
#include "benchmarks/validation/cases.hpp"
#include "io/text.hpp"

namespace validation {
namespace {

using io::one_decimal;
using io::percent;
using io::signed_decimal;

constexpr double l1_target = 0.03, l2_target = 0.05;
/// The hardware counts a few sectors less than the distinct ones of each request.
constexpr double sector_tolerance = 1e-4;
/// Below this hit rate a level has no reuse to speak of.
constexpr double least_reuse = 0.01;

/// Each counter's mean over the measured launches.
class Measured {
 public:
  explicit Measured(const Json& kernel) : launches_(kernel.at("measured")) {}

  std::optional<double> operator[](const std::string& metric) const {
    double sum = 0;
    for (const Json& launch : launches_) {
      if (!launch.contains(metric + ".sum")) return std::nullopt;
      sum += launch[metric + ".sum"].get<double>();
    }
    return sum / static_cast<double>(launches_.size());
  }

 private:
  const Json& launches_;
};

struct MeanError {
  double sum = 0;
  int cases = 0;

  void add(std::optional<double> hardware, std::optional<double> model) {
    if (!hardware || !model || std::max(*hardware, *model) < least_reuse) return;
    sum += std::abs(*model - *hardware);
    ++cases;
  }
  double mean() const { return cases == 0 ? 0 : sum / cases; }
  std::string text() const {
    return one_decimal(mean(), 100, " points over ") + std::to_string(cases) + " cases";
  }
};

struct Errors {
  MeanError l1, l2;
};

/// Prints a case's row, and returns whether its requests and sectors are exact.
bool validate(const Json& kernel, const Settings& settings, std::vector<Errors>& errors) {
  tools::CapturedFrame frame;
  trace_program(kernel, frame);
  Json gpu = kernel.at("gpu");
  for (const char* key : {"resident_blocks_per_sm", "shared_carveout_bytes"})
    gpu[key] = kernel.at("launch").at(key);

  const Measured measured(kernel);
  const Json& computed = kernel.at("program_totals_computed");
  const double sectors = computed.at("load_sectors");
  const std::string l1 = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld";
  const std::string l2 = "lts__t_sectors_srcunit_tex_op_read";
  // Where L1's own counters are missing or do not add up, its misses are the reads of L2.
  const bool l1_adds_up = std::abs(measured[l1].value_or(0) / sectors - 1) <= sector_tolerance;
  const double l2_reads = measured[l2].value_or(0);
  const double l1_rate =
      l1_adds_up ? measured[l1 + "_lookup_hit"].value_or(0) / sectors : 1 - l2_reads / sectors;
  // Not from the misses, which include the sectors that a fetch of 64 bytes brings along.
  const auto l2_hits = measured[l2 + "_lookup_hit"];
  const auto l2_rate = l2_hits ? std::optional(*l2_hits / l2_reads) : std::nullopt;

  bool exact = true;
  std::string l1_cell, l2_cell, dram_cell;
  for (std::size_t i = 0; i < settings.variants.size(); ++i) {
    const dvrprof::Report report = replay(frame, gpu, settings.variants[i]);
    const dvrprof::Totals& loads = report.totals;
    const auto requests = static_cast<double>(loads.requests);
    exact &= loads.requests == computed["load_requests"] &&
             loads.sectors == computed["load_sectors"] &&
             report.stores.requests == computed["store_requests"] &&
             report.stores.sectors == computed["store_sectors"] &&
             measured["l1tex__t_requests_pipe_lsu_mem_global_op_ld"].value_or(requests) == requests;
    errors[i].l1.add(l1_rate, loads.l1_hit_rate());
    errors[i].l2.add(l2_rate, loads.l2_hit_rate());
    append(l1_cell, percent(loads.l1_hit_rate()));
    append(l2_cell, percent(loads.l2_hit_rate()));
    append(dram_cell, signed_decimal(static_cast<double>(loads.dram_sectors) /
                                             measured["dram__sectors_read"].value_or(1) -
                                         1,
                                     100, "%"));
  }
  const std::string counts =
      !exact ? "WRONG"
      : l1_adds_up || !measured[l1]
          ? "exact"
          : "sectors " + signed_decimal(sectors / measured[l1].value_or(1) - 1, 100, "%");
  print_row(
      {kernel["id"], counts, percent(l1_rate), l1_cell, percent(l2_rate), l2_cell, dram_cell});
  return exact;
}

}  // namespace

bool validate_counters(const Settings& settings) {
  const std::vector<Json> kernels = read_cases(settings, "kernel-counters.json");
  if (kernels.empty()) return true;
  print_heading({"Kernel", "Requests, sectors", "L1 hardware", "L1 model", "L2 hardware",
                 "L2 model", "DRAM reads"});
  std::vector<Errors> errors(settings.variants.size());
  bool exact = true;
  for (const Json& kernel : kernels) {
    if (kernel.at("program_totals_computed").at("load_requests") > settings.most_requests) continue;
    exact &= validate(kernel, settings, errors);
  }
  for (std::size_t i = 0; i < errors.size(); ++i) {
    std::printf("\nMean error where there is reuse, %s: L1 %s, L2 %s.",
                settings.variants[i].c_str(), errors[i].l1.text().c_str(),
                errors[i].l2.text().c_str());
  }
  std::puts("");
  return exact && errors[0].l1.mean() <= l1_target && errors[0].l2.mean() <= l2_target;
}

}  // namespace validation
