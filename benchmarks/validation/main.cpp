// validate: prints hardware beside model. It exits with 1 if a target is missed, 2 on bad input.
#include <CLI/CLI.hpp>
#include <cstdio>

#include "benchmarks/validation/validation.hpp"

int main(int argc, char** argv) try {
  validation::Settings settings;
  CLI::App app("Replays kernels and microbenchmarks that were measured on GPUs.");
  app.add_option("folder", settings.folder, "Holds kernel-counters.json and capacity-curves.json")
      ->required();
  app.add_option("--only", settings.only, "Only cases whose id holds this text");
  app.add_option("--most-requests", settings.most_requests, "Leave larger cases out");
  app.add_option("--variant", settings.variants,
                 R"(Change the model, as in '{"drift": 0, "l1_ways": 8}'; may be repeated)")
      ->allow_extra_args(false);
  bool counters = true;
  bool capacities = true;
  app.add_flag("!--no-counters", counters, "Leave the kernels out");
  app.add_flag("!--no-capacities", capacities, "Leave the curves out");
  try {
    app.parse(argc, argv);
  } catch (const CLI::ParseError& error) {
    return app.exit(error) == 0 ? 0 : 2;
  }
  bool met = !counters || validation::validate_counters(settings);
  met &= !capacities || validation::validate_capacities(settings);
  std::puts(met ? "\nAll targets are met." : "\nA target is missed.");
  return met ? 0 : 1;
} catch (const std::exception& error) {
  std::fprintf(stderr, "validate: %s\n", error.what());
  return 2;
}
