// Tables as people save them: results beside a mesh, and transfer functions.
#include <locale>

#include "common/transfer_file.hpp"
#include "datasets/input.hpp"
#include "harness/checks.hpp"
#include "harness/files.hpp"
#include "host/sample_files.hpp"
#include "io/base64.hpp"
#include "io/csv.hpp"
#include "io/written_number.hpp"

using namespace datasets;
using namespace examples;
using namespace testing;

namespace {

std::string with_all(std::string text, const std::string& from, const std::string& to) {
  for (std::size_t at = 0; (at = text.find(from, at)) != std::string::npos; at += to.size())
    text.replace(at, from.size(), to);
  return text;
}

/// A mesh with a field on its cells only.
std::string bare_mesh() {
  const std::string file = legacy_file(false, false);
  return file.substr(0, file.find("POINT_DATA"));
}

Field joined(const std::string& table, const std::string& field = "ver_stress") {
  const ScratchFolder folder;
  folder.write("7 éfield.csv", table);
  return point_field(read_mesh(folder.write("7 é.vtk", bare_mesh())), field);
}

Look look_from(const std::string& table) {
  const ScratchFolder folder;
  Look look;
  read_transfer_function(folder.write("colours.csv", table), look);
  return look;
}

struct DecimalComma : std::numpunct<char> {
  char do_decimal_point() const override { return ','; }
  char do_thousands_sep() const override { return '.'; }
  std::string do_grouping() const override { return "\3"; }
};

}  // namespace

TEST_SUITE("tables") {
  TEST_CASE("a number in any locale's spelling, and whether that is ambiguous") {
    const auto spelt = [](const char* text) {
      const std::optional<io::WrittenNumber> number = io::read_number(text);
      if (!number) return std::string("none");
      return std::to_string(number->value) + (number->is_grouped ? " grouped" : "") +
             (number->is_ambiguous ? " ambiguous" : "");
    };
    for (const char* text : {"1,234", "1.234"}) CHECK(spelt(text) == "1.234000 ambiguous");
    for (const char* text : {"0,234", "0.234", "2,34e-1"}) CHECK(spelt(text) == "0.234000");
    for (const char* text : {"1,234.5", "1.234,5", "1 234,5", "1'234.5", "1\u202f234,500"})
      CHECK(spelt(text) == "1234.500000 grouped");
    for (const char* text : {"1,234,567", "1.234.567", "12,34,567"})
      CHECK(spelt(text) == "1234567.000000 grouped");
    CHECK(spelt("-1234,567") == "-1234.567000");
    for (const char* text : {"", ",", "1,2x"}) CHECK(spelt(text) == "none");
  }

  TEST_CASE("a row is split at separators outside quotes") {
    using io::CsvRow;
    CHECK(io::split_row(R"( a , "1,5" ,"say ""so""",,)", ',') ==
          CsvRow{"a", "1,5", "say \"so\"", "", ""});
    CHECK(io::split_row("\t1\t\t2\r", '\t') == CsvRow{"", "1", "", "2"});
    CHECK(io::split_row("  1 \t \"x y\"   \"\" 2 ", ' ') == CsvRow{"1", "x y", "", "2"});
    CHECK(io::split_row("", ';') == CsvRow{""});
    CHECK(io::split_row(std::string(99999, ','), ',').size() == io::max_columns + 1);
  }

  TEST_CASE("base64 gives the vectors of RFC 4648") {
    const std::string coded[] = {"", "Zg==", "Zm8=", "Zm9v", "Zm9vYg==", "Zm9vYmE=", "Zm9vYmFy"};
    for (std::size_t size = 0; size <= 6; ++size) {
      const std::string plain("foobar", size), &text = coded[size];
      CHECK(io::to_base64(plain) == text);
      CHECK(io::from_base64(text.substr(0, text.find('='))) == plain);
    }
  }

  TEST_CASE("each way of saving a table gives the clean file's field") {
    const std::string& clean = results_table;
    const std::string german = with_all(with_all(clean, ",", ";"), ".", ",");
    for (const std::string& table :
         {clean, german, with_all(german, ";", "\t"), with_all(clean, ",", " , "),
          with_all(clean, ",", "  "), "\xef\xbb\xbf" + with_all(clean, "\n", "\r\n"),
          with_all(clean, "\n", ",,\n\n,,,,\n"), clean.substr(0, clean.size() - 1), "# " + clean,
          "Bracket 631, vertical load\nExported,2021\n\n" + clean, "sep=;\nLasten;;;;;\n" + german,
          replaced(clean, "id,surf,x,y,z,ver_stress", "\"ID\",Surf,X [mm],Y,Z,VER_STRESS"),
          replaced(clean, "stress\n", "stress\n,,mm,mm,mm,MPa\n"),
          replaced(replaced(clean, "-1.5", "\"-1,5\""), "1.0001", "1"), gzipped(clean),
          with_all(clean, "\n", "\r"), std::string("ver_stress\n-1.5\n2\n3\n4\n5\n"),
          std::string("kind,ver_stress,id\na,5,4\nb,-1.5,0\nc,3,2\nd,2,1\ne,4,3\n"),
          replaced(clean, "5,1,1,1,1", "90,1,1,1,1")}) {
      CAPTURE(table);
      CHECK(joined(table).values == two_cells::heat);
    }
    CHECK(joined(clean, "").name == "ver_stress");
    CHECK(std::isnan(joined(replaced(clean, "-1.5", "NA")).values.at(0)));
  }

  TEST_CASE("the program's locale changes nothing") {
    const std::string file = legacy_file(false, false);
    const ScratchFolder folder;
    InputOptions options;
    options.fields = folder.write("results", results_table);
    const std::string path = folder.write("mesh", file);
    const std::string usual = describe_as_json(read_mesh(path, options));
    const std::locale before = std::locale::global(std::locale(std::locale(), new DecimalComma));
    const std::string foreign = describe_as_json(read_mesh(path, options));
    std::locale::global(before);
    CHECK(foreign == usual);
    CHECK(contains(usual, "-1.5"));
  }

  TEST_CASE("a table that is ambiguous or does not fit says why") {
    const auto with = [](const char* from, const char* to) {
      joined(replaced(results_table, from, to));
    };
    CHECK_FAILS_WITH("éfield.csv:4: y is 1.01, but point 2 of the mesh has 1",
                     with("1.0001", "1.01"));
    CHECK_FAILS_WITH("csv:4: y is nan", with("1.0001", "NaN"));
    CHECK_FAILS_WITH("csv:5: the table has 4 rows, but the mesh has 5", with("5,1,1,1,1,5\n", ""));
    CHECK_FAILS_WITH("csv:6: the row has 3 cells and the header 6; is", with(",1,1,5\n", ""));
    CHECK_FAILS_WITH("csv:2: the row has 7 cells and the header 6; decimal", with("-1.5", "-1,5"));
    CHECK_FAILS_WITH("csv:3: id 1 is on line 2 too", with("2,1,1", "1,1,1"));
    CHECK_FAILS_WITH("csv:3: id is 9, but the points are numbered 1 to 5", with("2,1,1", "9,1,1"));
    CHECK_FAILS_WITH("csv:2: expected a number in column \"ver_stress\", but found \"#REF!\"",
                     with("-1.5", "#REF!"));
    CHECK_FAILS_WITH("called \"x\"", with("surf", "x"));
    CHECK_FAILS_WITH("csv:1: no header", with("id,surf,x,y,z,ver_stress\n", ""));
    CHECK_FAILS_WITH("csv:2: the mark in \"1.234\" could be", joined("id;s\n1;1.234\n2;7\n"));
    CHECK_FAILS_WITH("csv:3: \"2,5\" has a comma, but \"1.234\"", joined("id;s\n1;1.234\n2;2,5\n"));
  }

  TEST_CASE("a table beside the mesh is used only if the mesh has no field on its points") {
    const ScratchFolder folder;
    const std::string bare = folder.write("part.vtk", bare_mesh());
    CHECK(read_mesh(bare).fields.size() == 1);
    folder.write("PART.CSV", results_table);
    CHECK(read_mesh(bare).fields.size() == 7);
    CHECK(read_mesh(folder.write("part.vtu", vtu_file({"ascii"}))).fields.size() == 1);
    folder.write("partfield.csv", "s\n1\n");
    CHECK_FAILS_WITH("--fields none leaves", read_mesh(bare));
    InputOptions options;
    options.fields = "none";
    CHECK(read_mesh(bare, options).fields.size() == 1);
  }

  TEST_CASE("a transfer function") {
    for (const char* table :
         {"10,0,0,1,0\n15,0,1,0,0.5\n30,1,0,0,1\n", "10 0 0 1 0\n15 0 1 0 .5\n30 1 0 0 1",
          "Farben\r\nWert;Alpha;R;G;B\r\n10;0;0;0;1\r\n15;0,5;0;1;0\r\n30;1;1;0;0\r\n"}) {
      CAPTURE(table);
      const Look look = look_from(table);
      CHECK(look.range == std::array<double, 2>{10, 30});
      CHECK(look.stops.at(1).at == 0.25);
      CHECK(look.stops.at(1).rgba == std::array<double, 4>{0, 1, 0, 0.5});
    }
    CHECK_FAILS_WITH("colours.csv:2: colours and opacities go from 0 to 1, not to 255",
                     look_from("0,0,0,0,0\n1,255,0,0,1\n"));
    CHECK_FAILS_WITH("colours.csv:2: the values must be finite and ascend",
                     look_from("2,0,0,0,0\n1,1,0,0,1\n"));
    CHECK_FAILS_WITH("two different values", look_from("2,0,0,0,0\n"));
    CHECK_FAILS_WITH("expected 5 columns", look_from("0,0,0,0\n1,1,1,1\n"));
  }
}
