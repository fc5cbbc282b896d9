// A Gpu as JSON: in a description file, and in a report.
#pragma once

#include <algorithm>
#include <fstream>
#include <set>
#include <string>
#include <string_view>

#include "dvrprof/detail/json.hpp"
#include "dvrprof/detail/text_input.hpp"
#include "dvrprof/model/gpu_presets.hpp"

namespace dvrprof::detail {

/// Calls visit(key, member, least, most) for each numeric parameter.
template <class AnyGpu, class Visit>
void for_each_parameter(AnyGpu& gpu, Visit&& visit) {
  visit("sms", gpu.sms, 1, 1024);
  visit("l2_bytes", gpu.l2_bytes, 128, 1024 * mib);
  visit("max_warps_per_sm", gpu.max_warps_per_sm, 1, 256);
  visit("max_blocks_per_sm", gpu.max_blocks_per_sm, 1, 256);
  visit("unified_bytes", gpu.unified_bytes, 128, 4 * mib);
  visit("l1_reserved_bytes", gpu.l1_reserved_bytes, 0, 4 * mib);
  visit("l1_ways", gpu.l1_ways, 1, 64);
  visit("l2_ways", gpu.l2_ways, 1, 64);
  visit("l2_partitions", gpu.l2_partitions, 1, 2);
  visit("l2_fetch_bytes", gpu.l2_fetch_bytes, 32, 128);
  visit("shared_carveout_bytes", gpu.shared_carveout_bytes, 0, 4 * mib);
  visit("resident_blocks_per_sm", gpu.resident_blocks_per_sm, 1, 256);
}

/// Like for_each_parameter(), for the rates of the model of time. They may have fractions, and 0
/// means that the value was left out.
template <class AnyGpu, class Visit>
void for_each_rate(AnyGpu& gpu, Visit&& visit) {
  visit("clock_mhz", gpu.clock_mhz, 1, 100000);
  visit("dram_gb_per_s", gpu.dram_gb_per_s, 1, 1000000);
  visit("l2_slices", gpu.l2_slices, 1, 4096);
  visit("host_gb_per_s", gpu.host_gb_per_s, 1, 1000000);
}

inline Json gpu_to_json(const Gpu& gpu) {
  Json json = {{"name", gpu.name}, {"compute_capability", gpu.compute_capability}};
  for_each_parameter(gpu, [&](const char* key, const auto& member, u64, u64) {
    const std::optional<u64> value = member;
    if (value) json[key] = *value;
  });
  for_each_rate(gpu, [&](const char* key, const auto& member, u64, u64) {
    if (member != 0) json[key] = member;
  });
  return json;
}

/// Throws for a missing, unknown or impossible parameter. `origin` says where the JSON is from.
inline Gpu gpu_from_json(const Json& json, const std::string& origin) {
  const auto refuse = [&](const std::string& why) {
    return Error("dvrprof: " + origin + ": " + why);
  };
  for (const char* key : {"compute_capability", "sms", "l2_bytes"}) {
    if (!json.contains(key)) throw refuse(std::string("the GPU needs the key \"") + key + '"');
  }
  const auto text = [&](const char* key, const std::string& otherwise) {
    if (!json.contains(key)) return otherwise;
    if (!json[key].is_string()) throw refuse(std::string("put the value of ") + key + " in quotes");
    return json[key].get<std::string>();
  };
  const std::string name = text("name", "custom");
  std::string capability = text("compute_capability", "");
  std::replace(capability.begin(), capability.end(), ',', '.');
  Gpu gpu;
  try {
    gpu = make_gpu(name, capability, 0, 0);
  } catch (const Error& error) {
    throw refuse(error.what() + std::string_view("dvrprof: ").size());
  }

  std::string keys = " name compute_capability ";
  for_each_parameter(gpu, [&](const char* key, auto& member, u64 least, u64 most) {
    keys += std::string(key) + ' ';
    if (!json.contains(key)) return;
    const Json& value = json[key];
    if (!value.is_number_unsigned() || value.get<u64>() < least || value.get<u64>() > most) {
      throw refuse(std::string(key) + " must be a whole number from " + std::to_string(least) +
                   " to " + std::to_string(most) + ", not " + value.dump());
    }
    member = value.get<u32>();
  });
  for_each_rate(gpu, [&](const char* key, auto& member, u32 least, u32 most) {
    keys += std::string(key) + ' ';
    member = 0;
    const Json value = json.value(key, Json());
    if (value.is_null() || value == 0) return;
    if (!value.is_number() || value.get<double>() < least || value.get<double>() > most) {
      throw refuse(std::string(key) + " must be a number from " + std::to_string(least) + " to " +
                   std::to_string(most) + ", not " + value.dump());
    }
    value.get_to(member);
  });
  fill_in_rates(gpu);
  for (const auto& item : json.items()) {
    if (keys.find(' ' + item.key() + ' ') == std::string::npos) {
      throw refuse("unknown GPU parameter \"" + item.key() + "\"; the parameters are" + keys);
    }
  }
  if ((gpu.l2_fetch_bytes & (gpu.l2_fetch_bytes - 1)) != 0) {
    throw refuse("l2_fetch_bytes must be 32, 64 or 128");
  }
  if (gpu.l2_bytes < u64{128} * gpu.l2_ways * gpu.l2_partitions) {
    throw refuse("l2_bytes must hold l2_ways lines of 128 bytes for each partition");
  }
  return gpu;
}

/// Reads a description file. Its keys may be in any letter case.
inline Gpu read_gpu(std::istream& file, const std::string& path) {
  constexpr std::size_t max_bytes = std::size_t{64} * kib;
  std::string text(max_bytes + 1, '\0');
  text.resize(file.read(text.data(), max_bytes + 1).gcount());
  const auto refuse = [&](const std::string& why) { return Error("dvrprof: " + path + why); };
  if (file.bad()) throw refuse(": cannot read the file");
  if (text.size() > max_bytes) throw refuse(": a GPU description has at most 64 KiB");
  std::set<std::string> keys;
  const auto check = [&](int depth, Json::parse_event_t event, const Json& parsed) {
    if (depth > 8) throw refuse(": the JSON is nested too deeply");
    if (depth == 1 && event == Json::parse_event_t::key &&
        !keys.insert(lower_case(parsed.get<std::string>())).second) {
      throw refuse(": the key " + parsed.dump() + " is there twice");
    }
    return true;
  };
  Json parsed;
  try {
    parsed = Json::parse(utf8_text(text, path), check);
  } catch (const Json::exception& error) {
    throw refuse(" is not a JSON file: " + std::string(error.what()).substr(0, 300));
  }
  if (!parsed.is_object()) throw refuse(": a GPU description is a JSON object, in braces");
  Json json = Json::object();
  for (const auto& item : parsed.items()) json[lower_case(item.key())] = item.value();
  return gpu_from_json(json, path);
}

/// The preset of that name, in any letter case, or else the GPU that the file describes.
inline Gpu find_gpu(const std::string& name_or_path) {
  const std::string lower = lower_case(name_or_path);
  std::string names;
  for (const Preset& preset : gpu_presets()) {
    if (preset.gpu.name == lower) return preset.gpu;
    names += (names.empty() ? "" : ", ") + preset.gpu.name;
  }
  std::ifstream file(name_or_path, std::ios::binary);
  if (!file) {
    throw Error("dvrprof: the GPU \"" + name_or_path + "\" is neither a readable JSON file nor " +
                "a preset (" + names + "); check DVRPROF_GPU and Options::gpu");
  }
  return read_gpu(file, name_or_path);
}

}  // namespace dvrprof::detail
