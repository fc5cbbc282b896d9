#include "tools/reports/schema.hpp"

#include <dvrprof/model/gpu_json.hpp>
#include <dvrprof/report/format.hpp>

namespace tools {
namespace {

using namespace dvrprof::detail;

/// schema_of(value) describes the type of a report's member. The value itself is ignored.
class SchemaMaker {
 public:
  Json make() {
    definitions_["count"] = {{"type", "integer"}, {"minimum", 0}};
    definitions_["map"] = array_of(reference("count"));
    definitions_["map"]["description"] = "width * height counts, row by row from the top";

    Json schema = {{"$schema", "https://json-schema.org/draft/2020-12/schema"},
                   {"title", "dvrprof report, version " + std::to_string(report_version)},
                   {"description",
                    "Printed by `dvrprof schema`. dvrprof writes every key, and later releases may "
                    "add some. The required keys are those that it needs to read a report."}};
    schema.update(object_of(ReportData{}));
    schema["required"].insert(schema["required"].end(), {"format", "version"});
    schema["properties"]["format"] = {{"const", report_format}};
    schema["properties"]["version"] = {{"const", report_version}};
    for (const char* side : {"width", "height"}) schema["properties"][side]["minimum"] = 1;
    schema["$defs"] = definitions_;
    return schema;
  }

 private:
  static Json reference(const std::string& name) { return {{"$ref", "#/$defs/" + name}}; }
  static Json array_of(const Json& items) { return {{"type", "array"}, {"items", items}}; }

  static Json schema_of(const std::string& /*text*/) { return {{"type", "string"}}; }
  static Json schema_of(const dvrprof::PixelMap& /*map*/) { return reference("map"); }

  Json schema_of(const dvrprof::Gpu& gpu) {
    Json properties = {{"name", schema_of(gpu.name)}, {"compute_capability", schema_of(gpu.name)}};
    for_each_parameter(gpu, [&](const char* key, const auto& /*member*/, u64, u64) {
      properties[key] = reference("count");
    });
    for_each_rate(gpu, [&](const char* key, const auto& member, u64, u64) {
      properties[key] = schema_of(member);
    });
    return {{"type", "object"}, {"properties", properties}};
  }

  template <class T>
  Json schema_of(const std::vector<T>& /*list*/) {
    return array_of(schema_of(T{}));
  }
  template <class T>
  Json schema_of(const std::map<std::string, T>& /*table*/) {
    return {{"type", "object"}, {"additionalProperties", schema_of(T{})}};
  }
  template <class T>
  Json schema_of(const std::optional<T>& /*part*/) {
    return {{"oneOf", Json::array({{{"type", "null"}}, schema_of(T{})})}};
  }

  template <class T>
  Json schema_of(const T& value) {
    if constexpr (std::is_same_v<T, bool>) {
      return {{"type", "boolean"}};
    } else if constexpr (std::is_integral_v<T>) {
      return reference("count");
    } else if constexpr (std::is_floating_point_v<T>) {
      return {{"type", "number"}, {"minimum", 0}};
    } else if constexpr (name_of<T>() != nullptr) {
      definitions_[name_of<T>()] = object_of(value);
      return reference(name_of<T>());
    } else {
      return object_of(value);
    }
  }

  /// The name under "$defs" of a type that occurs more than once in a report. Null for other types.
  template <class T>
  static constexpr const char* name_of() {
    using namespace dvrprof;
    if (std::is_same_v<T, Totals>) return "totals";
    if (std::is_same_v<T, MissCauses>) return "l1_misses";
    if (std::is_same_v<T, AccessTotals>) return "accesses";
    if (std::is_same_v<T, NamedTraffic>) return "named_traffic";
    if (std::is_same_v<T, AllocationReport>) return "allocation";
    if (std::is_same_v<T, SiteReport>) return "site";
    if (std::is_same_v<T, PassReport>) return "pass";
    if (std::is_same_v<T, Breakdown>) return "breakdown";
    if (std::is_same_v<T, NamedCode>) return "named_code";
    if (std::is_same_v<T, NamedCost>) return "named_cost";
    if (std::is_same_v<T, SourceLocation>) return "location";
    return std::is_same_v<T, FrameMaps> ? "frame_maps" : nullptr;
  }

  template <class Part>
  Json object_of(const Part& part) {
    Json required = Json::array();
    Json properties;
    for_each_member(part, [&](const char* key, const auto& member) {
      properties[key] = this->schema_of(member);
      // A branch has no maps unless it is "mapped".
      const bool is_optional =
          std::is_same_v<Part, dvrprof::BranchReport> && key == std::string("pixels");
      if (is_required<Part>(key) && !is_optional) required.push_back(key);
    });
    using Counts = std::conditional_t<is_a<Part, dvrprof::CodeTotals>, dvrprof::CodeTotals, Part>;
    if constexpr (holds_counts<Counts>) {
      for_each_count(static_cast<const Counts&>(part),
                     [&](const Quantity& entry, const auto& /*member*/) {
                       properties[entry.name]["description"] =
                           entry.meaning + (". Unit: " + std::string(entry.unit));
                     });
    }
    if constexpr (std::is_same_v<Part, dvrprof::LoopReport>) {
      const auto fix_size = [](Json& array, u32 size) {
        array["minItems"] = array["maxItems"] = size;
      };
      fix_size(properties["by_idle_lanes"], warp_size);
      for (Json& array : properties["course"]["properties"]) fix_size(array, course_steps);
    }
    return {{"type", "object"}, {"required", required}, {"properties", properties}};
  }

  Json definitions_;
};

}  // namespace

std::string report_schema() { return SchemaMaker().make().dump(2) + '\n'; }

}  // namespace tools
