"""Includes run one way, along the path of the data. docs/development.md explains the folders."""
import graphlib
import pathlib
import re
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
SEARCHED = ["include", "libs", "examples", "tests", "."]

# Each layer, and those that it may include. It may also include whatever those may.
# The longest name that fits a path is its layer.
USES = {
    "include/dvrprof/detail": [],
    "include/dvrprof/options.hpp": ["include/dvrprof/detail"],
    "include/dvrprof/pixel_map.hpp": ["include/dvrprof/detail"],
    "include/dvrprof/cpu": ["include/dvrprof/detail"],
    "include/dvrprof/trace": ["include/dvrprof/options.hpp"],
    "include/dvrprof/decode": ["include/dvrprof/trace"],
    "include/dvrprof/record": ["include/dvrprof/cpu", "include/dvrprof/decode"],
    "include/dvrprof/record/cuda": ["include/dvrprof/record"],
    "include/dvrprof/record/host": ["include/dvrprof/record"],
    "include/dvrprof/record/hook.hpp": ["include/dvrprof/record/cuda",
                                        "include/dvrprof/record/host"],
    "include/dvrprof/record/operands.hpp": ["include/dvrprof/record/hook.hpp"],
    "include/dvrprof/model": ["include/dvrprof/trace", "include/dvrprof/pixel_map.hpp"],
    "include/dvrprof/simulate": ["include/dvrprof/model"],
    "include/dvrprof/simulate/cuda": ["include/dvrprof/simulate"],
    "include/dvrprof/simulate/host": ["include/dvrprof/simulate"],
    "include/dvrprof/report": ["include/dvrprof/simulate"],
    "include/dvrprof/error.hpp": ["include/dvrprof/detail"],
    "include/dvrprof/report.hpp": ["include/dvrprof/error.hpp", "include/dvrprof/report"],
    "include/dvrprof/session": ["include/dvrprof/record/hook.hpp", "include/dvrprof/report.hpp",
                                "include/dvrprof/simulate/host"],
    "include/dvrprof": ["include/dvrprof/record/operands.hpp", "include/dvrprof/session",
                        "include/dvrprof/simulate/cuda"],
    "include/dvrprof/scheduler": ["include/dvrprof"],
    "include/dvrprof/scheduler.hpp": ["include/dvrprof/scheduler"],
    "libs/ptx": ["include/dvrprof/detail"],
    "libs/io": ["include/dvrprof"],
    "emulator": ["libs/ptx", "include/dvrprof/model"],
    "capture/kernel_name.hpp": [],
    "capture/instrument": ["libs/ptx", "include/dvrprof", "capture/kernel_name.hpp"],
    "capture": ["capture/instrument", "emulator", "libs/io"],
    "capture/process": ["capture"],
    "capture/gpu": ["capture/process"],
    "capture/emulator": ["capture/process"],
    "capture/driver": ["capture/process"],
    "tools/reports": ["libs/io"],
    "tools/readers": ["tools/reports", "capture"],
    "tools/views": ["tools/readers"],
    "tools/views/text": ["tools/views"],
    "tools/views/pictures": ["tools/views/text"],
    "tools/views/viewer": ["tools/views/pictures"],
    "tools/launch": ["tools/readers"],
    "tools/live": ["tools/launch", "tools/views/viewer"],
    "tools/commands": ["tools/live"],
    "examples/datasets": ["libs/io"],
    "examples": ["include/dvrprof/scheduler.hpp", "examples/datasets"],
}


def layer_of(path):
    return max((name for name in USES if path.is_relative_to(name)), key=len, default=None)


def reachable(layer):
    return {layer}.union(*map(reachable, USES[layer]))


def includes_of(path):
    for name in re.findall(r'^#\s*include ["<](.+?)[">]', (ROOT / path).read_text(), re.MULTILINE):
        candidates = [pathlib.Path(folder, name) for folder in [path.parent, *SEARCHED]]
        yield from [found for found in candidates if (ROOT / found).is_file()][:1]


SOURCES = [path.relative_to(ROOT)
           for folder in ("include", "libs", "capture", "emulator", "tools", "examples")
           for path in (ROOT / folder).rglob("*")
           if re.fullmatch(r"\.(h|[ch]pp|cuh?)", path.suffix)]
GRAPH = {path: list(includes_of(path)) for path in SOURCES}


class Layers(unittest.TestCase):
    def test_every_file_is_in_a_layer(self):
        self.assertGreater(sum(map(len, GRAPH.values())), 500)
        self.assertEqual([path for path in GRAPH if layer_of(path) is None], [])

    def test_no_include_points_back(self):
        self.assertEqual([f"{path} includes {other}" for path in GRAPH for other in GRAPH[path]
                          if layer_of(other) not in reachable(layer_of(path))], [])

    def test_no_two_modules_include_each_other(self):
        """A header and the source file of the same name are one module. Examples and the emulator
        are left out: they have headers that several source files implement."""
        modules = {}
        for path, others in GRAPH.items():
            if layer_of(path) not in ("examples", "emulator"):
                modules.setdefault(path.with_suffix(""), set()).update(
                    other.with_suffix("") for other in others if other.stem != path.stem)
        graphlib.TopologicalSorter(modules).prepare()  # raises an error that names a cycle

    def test_only_the_readers_of_old_files_ask_where_a_frame_came_from(self):
        """Any other code must use a field that states the fact, such as those of Coverage."""
        asks = re.compile(r"""backend\s*[!=]==?\s*["']|["']\s*[!=]==?\s*[\w.]*backend|"""
                          r"(backend|warnings?(\[\w+\])?)\.(r?find|includes|starts_?[wW]ith)\(")
        viewer = [path.relative_to(ROOT) for path in (ROOT / "tools").rglob("*.js")]
        self.assertEqual(
            {str(path) for path in SOURCES + viewer if asks.search((ROOT / path).read_text())},
            {"include/dvrprof/report/json_reader.hpp", "tools/readers/saved_trace.cpp",
             "tools/views/viewer/privacy.cpp"})  # it blanks paths in text, and infers nothing


Layers.maxDiff = None
unittest.main()
