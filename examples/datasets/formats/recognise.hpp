// Tells a file's format, and hands it to its parser.
#pragma once

#include <cstdint>

#include "datasets/formats/source.hpp"

namespace datasets {

enum class FileFormat : std::uint8_t { legacy_vtk, vtk_xml, nrrd, metaimage, raw };

/// How much of a file `recognise` needs.
constexpr std::size_t signature_bytes = 4096;

/// Whether the name or the options make it a raw volume, whose bytes may look like anything.
bool is_raw(const std::string& name, const RawLayout& layout);

/// Throws for a format that is not read, naming it and a converter if it can.
FileFormat recognise(const std::string& name, std::string_view start, const RawLayout& layout);

Mesh parse_mesh(Source& source, const RawLayout& layout = {});
VoxelGrid parse_volume(Source& source, const std::string& field = "", const RawLayout& layout = {});

}  // namespace datasets
