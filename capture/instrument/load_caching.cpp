#include "capture/instrument/load_caching.hpp"

#include <sstream>

#include "capture/instrument/statements.hpp"

namespace instrument {

LoadCaching::LoadCaching(std::string ptxas_options) {
  std::ranges::replace(ptxas_options, '=', ' ');
  std::istringstream words(ptxas_options);
  for (std::string word; words >> word;) {
    if (is_one_of(word, {"-dlcm", "--def-load-cache"})) words >> default_;
    if (is_one_of(word, {"-flcm", "--force-load-cache"})) words >> forced_;
  }
}

bool LoadCaching::bypasses_l1(const ptx::Statement& load) const {
  if (load.name == "cp") return has_modifier(load, {"cg"});
  // L1 cannot serve a load that must see the stores of other SMs.
  if (has_modifier(load, {"volatile", "cluster", "gpu", "sys", "L1::no_allocate"})) return true;
  // These loads have no cache operator in machine code, so -dlcm and -flcm do not affect them.
  if (has_modifier(load, {"nc", "cta", "L1::evict_first", "L1::evict_last", "L1::evict_unchanged"}))
    return false;
  std::string_view cache_operator = default_;
  for (const std::string_view modifier : load.modifiers) {
    if (is_one_of(modifier, {"ca", "cg", "cs", "lu", "cv"})) cache_operator = modifier;
  }
  if (!forced_.empty()) cache_operator = forced_;
  return is_one_of(cache_operator, {"cg", "lu", "cv"});
}

}  // namespace instrument
