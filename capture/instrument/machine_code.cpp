#include "capture/instrument/machine_code.hpp"

#include <nlohmann/json.hpp>
#include <sstream>

#include "ptx/cache.hpp"
#include "ptx/own_threads.hpp"
#include "ptx/tool.hpp"
#include "ptx/toolkit.hpp"

namespace instrument {
namespace {

bool holds(std::string_view text, std::string_view part) {
  return text.find(part) != std::string_view::npos;
}

/// Adds what `ptxas -v` said of each function's spills.
void read_messages(const std::string& messages, MachineCode& code) {
  std::istringstream lines(messages);
  std::string name;
  for (std::string line; std::getline(lines, line);) {
    if (holds(line, "Function properties for ")) name = line.substr(line.rfind(' ') + 1);
    if (!holds(line, "spill stores")) continue;
    if (!holds(line, " 0 bytes spill stores")) code.spilling.insert(name);
  }
}

std::vector<MachineUnit> read_listings(const std::vector<std::string>& listings) {
  std::vector<MachineUnit> units;
  units.reserve(listings.size());
  for (const std::string& listing : listings) units.push_back(ptx::read_sass(listing));
  return units;
}

}  // namespace

MachineCode assemble(ptx::DeviceCode code, bool disassembles,
                     std::future<std::vector<MachineUnit>>& pending) {
  for (ptx::Unit& unit : code.units) unit.options += unit.is_debug() ? " -v" : " -v -lineinfo";
  // Raise the number in "machine code 4" whenever what is stored in the cache entry changes.
  std::vector<std::string> key = ptx::Assembly::key("machine code 4", code, code.architecture);
  if (disassembles) key.push_back(ptx::tool_identity("nvdisasm"));
  const ptx::CacheEntry entry(key);
  if (const std::optional<std::string> known = entry.read()) {
    const nlohmann::json stored = nlohmann::json::parse(*known);
    return {stored.at("registers").get<std::map<std::string, u32>>(),
            stored.at("spilling").get<std::set<std::string>>(),
            read_listings(stored.at("listings").get<std::vector<std::string>>())};
  }

  const ptx::Assembly assembly(code, code.architecture);
  MachineCode made{.registers = assembly.registers()};
  read_messages(assembly.messages(), made);
  std::vector<std::future<std::string>> listings;
  for (size_t i = 0; disassembles && i < code.units.size(); ++i)
    listings.push_back(assembly.disassemble(i));
  auto finish = [entry, made, listings = std::move(listings)]() mutable {
    std::vector<std::string> texts;
    texts.reserve(listings.size());
    for (auto& listing : listings) texts.push_back(listing.get());
    const nlohmann::json stored = {
        {"registers", made.registers}, {"spilling", made.spilling}, {"listings", texts}};
    entry.write(stored.dump(-1, ' ', false, nlohmann::json::error_handler_t::replace));
    return read_listings(texts);
  };
  if (disassembles) {
    pending = ptx::start_own_thread(std::move(finish));
  } else {
    finish();
  }
  return made;
}

}  // namespace instrument
