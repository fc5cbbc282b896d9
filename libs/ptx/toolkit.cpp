#include "ptx/toolkit.hpp"

#include <fcntl.h>
#include <spawn.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <fstream>
#include <iterator>
#include <sstream>

namespace ptx {
namespace {

namespace fs = std::filesystem;

std::string contents_of(const fs::path& path) {
  std::ostringstream bytes;
  bytes << std::ifstream(path, std::ios::binary).rdbuf();
  return bytes.str();
}

/// What follows sm_ in its .target, such as 90a.
std::string target_of(const Unit& unit) {
  const size_t begin = unit.ptx.find("sm_", unit.ptx.find(".target")) + 3;
  return unit.ptx.substr(begin, unit.ptx.find_first_of(", \r\n", begin) - begin);
}

/// A cache that cannot be written only costs time.
void remember(const std::string& bytes, const fs::path& file) {
  std::error_code ignored;
  fs::create_directories(file.parent_path(), ignored);
  const fs::path draft = file.string() + '.' + std::to_string(getpid());
  if (std::ofstream(draft, std::ios::binary) << bytes << std::flush)
    fs::rename(draft, file, ignored);
  fs::remove(draft, ignored);
}

}  // namespace

fs::path find_tool(const std::string& name) {
  const char* const path = std::getenv("PATH");
  std::istringstream folders(std::string(path ? path : "") + ":" PTX_TOOLKIT_BIN);
  for (std::string folder; std::getline(folders, folder, ':');)
    if (!folder.empty() && access((fs::path(folder) / name).c_str(), X_OK) == 0)
      return fs::path(folder) / name;
  return {};
}

Assembly::Folder::Folder() {
  std::error_code ignored;
  std::string name = fs::temp_directory_path(ignored) / "dvrprof-XXXXXX";
  if (!mkdtemp(name.data())) throw Error("cannot create " + name);
  assign(name);
}

Assembly::Folder::~Folder() {
  std::error_code ignored;
  fs::remove_all(*this, ignored);
}

Assembly::Assembly(const DeviceCode& code, u32 architecture)
    : code_(code), architecture_(std::to_string(architecture)) {
  for (const Unit& unit : code.units) {
    const std::string target = target_of(unit);
    if (std::stoi(target) > std::stoi(architecture_) ||
        (target.starts_with(architecture_) && target.ends_with('a')))
      architecture_ = target;
  }
  const std::string flag = "-arch=sm_" + architecture_;
  const std::string linked = file(code.units.size(), ".cubin");
  std::vector<std::string> link = {"nvlink", flag, "-o", linked};
  for (size_t i = 0; i < code.units.size(); ++i) {
    std::ofstream(file(i, ".ptx")) << code.units[i].ptx;
    std::vector<std::string> words = {"ptxas", flag, file(i, ".ptx"), "-o", file(i, ".cubin")};
    std::istringstream given(code.units[i].options);
    words.insert(words.end(), std::istream_iterator<std::string>(given), {});
    messages_ += make(words, link.emplace_back(file(i, ".cubin")));
  }
  if (code.linked) messages_ += make(link, linked);
}

std::map<std::string, u32> Assembly::registers() const {
  return read_register_counts(contents_of(file(code_.linked ? code_.units.size() : 0, ".cubin")));
}

std::string Assembly::disassemble(size_t unit) const {
  return run({"nvdisasm", "-c", "-gp", file(unit, ".cubin")});
}

std::string Assembly::fat_binaries() const {
  std::string all;
  for (size_t i = 0; i < code_.units.size() + code_.linked; ++i) {
    std::vector<std::string> words = {
        "fatbinary", "-64", "--create=" + file(i, ".fatbin"),
        "--image3=kind=elf,sm=" + architecture_ + ",file=" + file(i, ".cubin")};
    if (i == code_.units.size()) {
      words.emplace_back("-link");
    } else {
      words.insert(words.begin() + 1, "--cmdline=" + code_.units[i].options);
      words.push_back("--image3=kind=ptx,sm=" + target_of(code_.units[i]) +
                      ",file=" + file(i, ".ptx"));
      if (code_.linked) words.emplace_back("--device-c");
    }
    make(words, file(i, ".fatbin"));
    all += contents_of(file(i, ".fatbin"));
  }
  return all;
}

std::string Assembly::file(size_t unit, const char* ending) const {
  return folder_ / (std::to_string(unit) + ending);
}

// The profiled program may reap its children, so no status is to be had.
std::string Assembly::run(std::vector<std::string> words) const {
  const fs::path program = find_tool(words[0]), log = folder_ / "log";
  std::vector<char*> arguments, environment;
  for (std::string& word : words) arguments.push_back(word.data());
  for (char** entry = environ; *entry; entry++)
    if (!std::string_view(*entry).starts_with("LD_PRELOAD=")) environment.push_back(*entry);
  arguments.push_back(nullptr), environment.push_back(nullptr);

  posix_spawn_file_actions_t actions;
  posix_spawn_file_actions_init(&actions);
  posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, log.c_str(),
                                   O_WRONLY | O_CREAT | O_TRUNC, 0600);
  posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
  pid_t child = 0;
  const int failure =
      posix_spawn(&child, program.c_str(), &actions, nullptr, arguments.data(), environment.data());
  posix_spawn_file_actions_destroy(&actions);
  if (failure != 0) throw Error(words[0] + " is not on the path");
  while (waitpid(child, nullptr, 0) < 0 && errno == EINTR) {
  }
  return contents_of(log);
}

std::string Assembly::make(const std::vector<std::string>& words, const std::string& output) const {
  std::string said = run(words);
  if (fs::exists(output)) return said;
  // Warnings may come first.
  const size_t error = std::min(said.find("error"), said.find("fatal"));
  const size_t begin = error == said.npos ? 0 : said.rfind('\n', error) + 1;
  throw Error(said.substr(begin, said.find('\n', begin) - begin));
}

std::string cached(const std::string& purpose, const DeviceCode& code, u32 architecture,
                   const std::function<std::string()>& make) {
  const char *cache = std::getenv("XDG_CACHE_HOME"), *home = std::getenv("HOME");
  if (!cache && !home) return make();
  std::error_code ignored;
  std::string key =
      fs::canonical(find_tool("ptxas"), ignored).string() + std::to_string(architecture);
  for (const Unit& unit : code.units) key += unit.options + unit.ptx;
  const fs::path file = (cache ? fs::path(cache) : fs::path(home) / ".cache") / "dvrprof" /
                        (purpose + '-' + std::to_string(key.size()) + '-' +
                         std::to_string(std::hash<std::string>()(key)));
  if (fs::exists(file, ignored)) return contents_of(file);
  std::string made = make();
  remember(made, file);
  return made;
}

}  // namespace ptx
