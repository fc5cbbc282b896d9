#include "fuzz/targets.hpp"

#include <dvrprof/trace/file_format.hpp>

#include "common/transfer_file.hpp"
#include "datasets/formats/point_table.hpp"
#include "datasets/formats/recognise.hpp"
#include "dvrprof/session/analyse.hpp"
#include "harness/files.hpp"
#include "harness/trace_bytes.hpp"
#include "host/sample_files.hpp"
#include "io/png.hpp"
#include "tools/readers/ncu_csv.hpp"
#include "tools/readers/open_trace.hpp"
#include "tools/readers/simulate.hpp"
#include "tools/views/text/explain.hpp"
#include "tools/views/text/ncu_compare.hpp"

namespace testing {
namespace {

const ScratchFolder& fuzz_folder() {
  static const ScratchFolder folder;
  return folder;
}

/// Saves the bytes, and returns whether `read` takes that file. A refusal must name it.
template <class Read>
bool accepts_file(const std::string& bytes, const Read& read) {
  // Some file systems flush a file that is emptied and written again, which is slow.
  std::filesystem::remove(fuzz_folder() / "input");
  const std::string path = fuzz_folder().write("input", bytes);
  try {
    read(path);
    return true;
  } catch (const std::runtime_error& error) {
    if (std::string(error.what()).find(path) == std::string::npos) throw;
    return false;
  }
}

/// As a mesh and as a volume, in memory and with low limits. It cannot name a real file.
bool accepts_grid(const std::string& name, const std::string& bytes) {
  const auto read_beside = [](const std::string& other) {
    if (other == "a.vtu") return vtu_file({"raw", true});
    if (other == "a.vti") return image_file("0 2 0 1 0 1", "type='Int16'", as_text(twelve_voxels));
    if (other.size() > 12) throw datasets::FormatError("there is no such file");
    return as_bytes(twelve_voxels, true).substr(other == "a.raw" ? 0 : 12);
  };
  const datasets::Source source{name, bytes, read_beside, {1 << 20, 1 << 17, 1 << 13, 1 << 16}};
  bool accepted = false;
  try {
    datasets::Source copy = source;
    const datasets::VoxelGrid volume = datasets::parse_volume(copy);
    insist(!volume.values.empty() &&
               volume.values.size() == volume.dims[0] * volume.dims[1] * volume.dims[2],
           "a value for each voxel");
    for (const double step : volume.spacing) insist(step > 0 && std::isfinite(step), "a spacing");
    describe_as_json(volume);
    accepted = true;
  } catch (const datasets::FormatError&) {  // NOLINT(bugprone-empty-catch): it may be a mesh
  }
  try {
    datasets::Source copy = source;
    const datasets::Mesh mesh = datasets::parse_mesh(copy);
    for (const datasets::Tetrahedron& t : mesh.tetrahedra)
      insist(*std::max_element(t.begin(), t.end()) < mesh.points.size(), "corners are points");
    for (const datasets::Point& p : mesh.points)
      insist(std::isfinite(p[0] + p[1] + p[2]), "finite");
    for (const datasets::Field& field : mesh.fields) {
      insist(field.values.size() == (field.on_cells ? mesh.tetrahedra.size() : mesh.points.size()),
             "a value for each point or cell");
    }
    insist(point_field(mesh, "").values.size() == mesh.points.size(), "a field on the points");
    describe_as_json(mesh);
    return true;
  } catch (const datasets::FormatError&) {
    return accepted;
  }
}

bool accepts_vtk(const std::string& bytes) { return accepts_grid("grid", bytes); }

/// The first line is the file's name, which gives a raw volume its layout.
bool accepts_volume(const std::string& bytes) {
  return accepts_grid(bytes.substr(0, bytes.find('\n')), bytes.substr(bytes.find('\n') + 1));
}

bool accepts_table(const std::string& bytes) {
  const bool results = accepts_file(bytes, [](const std::string& path) {
    datasets::Mesh mesh{{{0, 0, 0}, {1, 0, 0}, {0, 1, 0}, {0, 0, 1}, {1, 1, 1}}, {}, {}};
    datasets::join_point_table(io::read_number_table(path, 1 << 16), mesh);
    for (const datasets::Field& field : mesh.fields) insist(field.values.size() == 5, "all points");
  });
  const bool colours = accepts_file(bytes, [](const std::string& path) {
    examples::Look look;
    examples::read_transfer_function(path, look);
    insist(look.stops.front().at == 0 && look.stops.back().at == 1, "stops from 0 to 1");
  });
  return results || colours;
}

bool accepts_gpu(const std::string& bytes) {
  return accepts_file(bytes, [](const std::string& path) {
    using namespace dvrprof::detail;
    const Json json = gpu_to_json(find_gpu(path));
    insist(gpu_to_json(gpu_from_json(json, "its own description")) == json, "a round trip");
  });
}

bool accepts_report(const std::string& bytes) {
  return accepts_file(bytes, [](const std::string& path) {
    const dvrprof::Report report = tools::load_folded_report(path);
    insist(report.pixels.requests.size() == std::size_t{report.width} * report.height,
           "whole maps");
    tools::explain(report);
    tools::json_without_maps(report);
  });
}

constexpr const char* ncu_sectors = "l1tex__t_sectors_pipe_lsu_mem_global_op_ld";

bool accepts_ncu(const std::string& bytes) {
  return accepts_file(bytes, [](const std::string& path) {
    // First the reader alone, since the comparison takes most of its time to load its report.
    const auto launches = tools::read_ncu_csv(path, {ncu_sectors + std::string(".sum")});
    if (launches.empty() || launches[0].metrics.empty())
      throw std::runtime_error(path + ": it has no sectors");
    tools::compare_with_ncu({TEST_FIXTURES "/report-v1.json", path, ""});
  });
}

bool accepts_png(const std::string& bytes) {
  return accepts_file(bytes, [](const std::string& path) {
    const io::Picture picture = io::read_png(path);
    insist(picture.pixels.size() == std::size_t{1} * picture.width * picture.height, "all pixels");
  });
}

bool accepts_trace(const std::string& bytes) {
  return accepts_file(bytes, [](const std::string& path) {
    dvrprof::Options options;
    options.threads = 1;
    tools::CapturedFrame frame(options);
    tools::open_trace(path, {}, frame);
    if (frame.width * frame.height > 1 << 14) return;  // sound, but slow
    frame.gpu = dvrprof::detail::make_gpu("small", "9.0", 2, 1 << 16);
    const dvrprof::Totals loads = analyse(frame).totals;
    insist(loads.l1_hits + loads.l2_hits <= loads.sectors, "no more hits than sectors");
  });
}

/// Mends the checksums first, or no change would get past them.
bool accepts_saved_trace(const std::string& damaged) {
  return accepts_trace(with_good_checksums(damaged));
}

std::vector<std::string> legacy_seeds() {
  const std::string start = "# vtk DataFile Version 3.0\n\nASCII\nDATASET ";
  const std::string cube = "POINTS 8 float\n0 0 0 1 0 0 1 1 0 0 1 0 0 0 1 1 0 1 1 1 1 0 1 1\n";
  return {legacy_file(false, false),
          legacy_file(false, true) + "FIELD f 2\ns 1 1 string\na\nb 1 2 bit\n0 1\n",
          legacy_file(true, false) + "FIELD f 2\ns 1 1 string\n\xc1z\nb 1 2 bit\n@\n",
          legacy_file(true, true),
          volume_files().back(),
          start + "STRUCTURED_GRID\nDIMENSIONS 2 2 2\n" + cube,
          start + "UNSTRUCTURED_GRID\n" + cube +
              "CELLS 3 22\n8 0 1 2 3 4 5 6 7\n6 0 1 2 4 5 6\n5 0 1 2 3 4\nCELL_TYPES 3\n12 13 14\n"
              "CELL_DATA 3\nSCALARS vtkGhostType int\n0 1 0\nCOLOR_SCALARS c 1\n0 1 0\n",
          start +
              "RECTILINEAR_GRID\nDIMENSIONS 2 2 2\nX_COORDINATES 2 int\n0 1\n"
              "Y_COORDINATES 2 int\n0 1\nZ_COORDINATES 2 int\n0 1\n"};
}

std::vector<std::string> xml_seeds() {
  return {vtu_file({"ascii"}, 2),
          vtu_file({"binary"}),
          vtu_file({"raw", true}),
          vtu_file({"raw", false, true}),
          vtu_file({"base64", true, true, true}),
          image_file("0 2 0 1 0 1", "type='Int16'", as_text(twelve_voxels)),
          "<VTKFile type='PImageData'><PImageData><Piece Source='a.vti'/></PImageData></VTKFile>",
          ("<VTKFile type='PUnstructuredGrid'><PUnstructuredGrid><Piece Source='a.vtu'/>"
           "</PUnstructuredGrid></VTKFile>")};
}

std::vector<std::string> volume_seeds() {
  std::vector<std::string> seeds = {
      "3x2x2_int16.raw\n" + as_bytes(twelve_voxels, false),
      "\n" + nrrd_start + "encoding: raw\ndata file: s%02d 1 2 1\n",
      "\n" + metaimage_start + "HeaderSize = -1\nElementDataFile = LIST\none\ntwo\n",
      "\nNRRD0005\ntype: uchar\ndimension: 4\nsizes: 2 3 2 2\nspacings: nan 1 1 1\nencoding: raw\n"
      "data file: a.raw"};
  for (const std::string& file : volume_files()) seeds.push_back('\n' + file);
  return seeds;
}

std::vector<std::string> accel_sim_seeds() {
  const std::string start =
      "-kernel name = _Z5marchPKfi\n-grid dim = (2,1,1)\n-block dim = (8,8,1)\n-shmem = 512\n"
      "-nregs = 40\n-shmem base_addr = 0x7f0000000000\n-local mem base_addr = 0x7f0100000000\n"
      "-accelsim tracer version = 4\n-enable lineinfo = 1\n#traces\n";
  return {start +
              "#BEGIN_TB\nthread block = 0,0,0\nwarp = 1\ninsts = 4\n"
              "7 0010 ffffffff 1 R4 LDG.E.128 1 R2 16 1 0x7f1200c00000 16\n"
              "8 0020 00000007 0 STG.E 2 R2 R3 4 2 0x7f1200c00000 -64 4096\n"
              "9 0030 00000003 1 R4 LD.E.64 1 R2 8 0 0x7f0100000010 0x7f1200c00008\n"
              "9 0040 00000001 1 R4 ATOMG.E.ADD 1 R2 4 2 0x7f1200c00000\n#END_TB\n",
          start + "1 0 0 0 3 5 7 0010 0000ffff 1 R4 LDL.U8 1 R2 1 1 0xfffc00 0\n"};
}

std::string nvbit_seed() {
  std::string access = "MEMTRACE: CTX 0x1 - grid_launch_id 0 - CTA 0,0,0 - warp 5 - LDG.E.64 - ";
  for (int lane = 0; lane < 32; ++lane) access += "0x7f12" + std::to_string(lane * 8) + ' ';
  return access +
         "\nMEMTRACE: CTX 0x1 - LAUNCH - Kernel pc 0x2 - Kernel name f(int) - grid launch id 0 - "
         "grid size 1,1,1 - block size 8,8,1 - nregs 24 - shmem 0 - cuda stream id 0\n" +
         replaced(replaced(access, "warp 5", "warp 2"), "LDG", "STL") + '\n';
}

std::vector<std::string> fixtures(std::vector<std::string> names) {
  for (std::string& name : names) name = read_file(name.insert(0, TEST_FIXTURES "/"));
  return names;
}

std::string png_seed() {
  io::write_png({2, 2, {{1, 2, 3}, {4, 5, 6}, {7, 8, 9}, {}}}, fuzz_folder() / "seed");
  return read_file(fuzz_folder() / "seed");
}

}  // namespace

std::vector<FuzzTarget> fuzz_targets() {
  const std::string sectors = ncu_sectors;
  return {
      {"legacy_vtk", legacy_seeds(), accepts_vtk},
      {"vtk_xml", xml_seeds(), accepts_vtk},
      {"volume", volume_seeds(), accepts_volume},
      {"table",
       {results_table, "Title\r\nv;r;g;b;\"a\"\r\n0;0;0;1;0,5\r\n\r\n9;1;1;0;1\r\n",
        "# id s\n4 1\n3 NA\n2 1\n1 1\n0 1\n"},
       accepts_table},
      {"gpu",
       {R"({"name": "a", "compute_capability": "8.6", "sms": 4, "l2_bytes": 65536, "l1_ways": 2})"},
       accepts_gpu},
      {"report", fixtures({"report-v1.json", "all-hooks-v1.json", "loops-v1.json", "run-v1.json"}),
       accepts_report},
      {"ncu",
       {"==PROF== x\n\"ID\",\"Kernel Name\"," + sectors + ".sum," + sectors +
            "_lookup_hit.sum,launch__registers_per_thread\n,,Ksector,sector,\n0,f,1.25,\"1,024\","
            "40\n",
        "ID;Kernel Name;Metric Name;Metric Unit;Metric Value\n0;f;" + sectors + ".sum;sector;8\n"},
       accepts_ncu},
      {"png", {png_seed()}, accepts_png},
      {"accel_sim", accel_sim_seeds(), accepts_trace},
      {"nvbit", {nvbit_seed()}, accepts_trace},
      {"saved_trace",
       fixtures(
           {"trace-v1.dvrtrace", "all-hooks-v1.dvrtrace", "loops-v1.dvrtrace", "run-v2.dvrtrace"}),
       accepts_saved_trace},
      ptx_target(),
      fatbin_target()};
}

}  // namespace testing
