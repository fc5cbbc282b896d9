// Detects a file's format, and calls its parser.
#pragma once

#include <cstdint>

#include "datasets/formats/source.hpp"

namespace datasets {

enum class FileFormat : std::uint8_t { legacy_vtk, vtk_xml, nrrd, metaimage, raw };

/// The bytes from the start of a file that recognise() needs.
constexpr std::size_t signature_bytes = 4096;

/// Whether the file name or the options select a raw volume, which has no signature to detect.
bool is_raw(const std::string& name, const RawLayout& layout);

/// Detects the format from the file's first bytes. Throws for an unsupported one, naming a
/// converter.
FileFormat recognise(const std::string& name, std::string_view start, const RawLayout& layout);

Mesh parse_mesh(Source& source, const RawLayout& layout = {});
VoxelGrid parse_volume(Source& source, const std::string& field = "", const RawLayout& layout = {});

}  // namespace datasets
