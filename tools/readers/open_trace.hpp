// Reads a trace of any format. Errors name the file, the line or byte and the cause.
#pragma once

#include <optional>
#include <string>
#include <vector>

#include "io/input_file.hpp"
#include "tools/readers/import_settings.hpp"
#include "tools/readers/stored_frame.hpp"

namespace tools {

/// Tells the format from the content. `path` may also be a folder of Accel-Sim traces.
void open_trace(const std::string& path, const ImportSettings& settings, StoredFrame& frame);

class Importer;
void refuse_zstd(io::InputFile& file);
void import_accel_sim_kernel(io::InputFile& file, Importer& importer);
void import_accel_sim_list(io::InputFile& file, Importer& importer);
/// Returns false if the file has no line of NVBit's.
bool import_nvbit(io::InputFile& file, Importer& importer);

}  // namespace tools
