// Reads a trace of any format. Errors name the file, the line or byte and the cause.
#pragma once

#include <dvrprof/session/captured_frame.hpp>
#include <string>
#include <vector>

#include "io/input_file.hpp"
#include "tools/readers/import_settings.hpp"

namespace tools {

using dvrprof::detail::CapturedFrame;
using dvrprof::detail::u32;
using dvrprof::detail::u64;

/// The options for reading and replaying a trace: those of the environment, and a progress bar.
dvrprof::Options replay_options();

/// Fills an empty frame, and returns whether the file is of another tracer. The format is detected
/// from the content. `path` may also be a folder of Accel-Sim traces.
bool open_trace(const std::string& path, const ImportSettings& settings, CapturedFrame& frame);

/// Marks a saved trace as incomplete, for work that turned out to be missing only after it was
/// saved.
void note_missing_work_in_trace(const std::string& path, const std::vector<std::string>& warnings);

class Importer;
void read_saved_trace(io::InputFile& file, CapturedFrame& frame);
void refuse_zstd(io::InputFile& file);
void import_accel_sim_kernel(io::InputFile& file, Importer& importer);
void import_accel_sim_list(io::InputFile& file, Importer& importer);
/// Returns false if the file has no line of NVBit's.
bool import_nvbit(io::InputFile& file, Importer& importer);

}  // namespace tools
