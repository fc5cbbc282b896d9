// Turns the command line into the recording library's settings, and the program's environment.
#pragma once

#include "capture/channel.hpp"
#include "capture/settings.hpp"
#include "dvrprof/model/gpu.hpp"
#include "tools/launch/run_command.hpp"

namespace tools {

/// Throws for bad options, before the program is started.
run::RunSettings settle(const RunCommand& command);
void prepare_environment(const run::RunSettings& settings, const run::RunChannel& channel);

dvrprof::Gpu modelled_gpu(const run::RunSettings& settings);

/// A program asks for its GPU's architecture if it needs that before starting CUDA. Call this
/// regularly while it runs.
void answer_program(const run::RunSettings& settings, const run::RunChannel& channel);

/// The path with a word before its ending: frame.partial.json for frame.json and "partial".
std::string path_beside(const std::string& path, const std::string& word);

}  // namespace tools
