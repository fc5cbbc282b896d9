"""A missing library stops the build with its package's name, and the scripts install them all.

Usage: dependencies_test.py CMAKE [CMAKE OPTION...]
"""
import pathlib
import re
import subprocess
import sys
import tempfile
import unittest

ROOT = pathlib.Path(__file__).resolve().parents[2]
CMAKE = sys.argv[1:]
SETUP = (ROOT / "scripts/setup.sh").read_text()
INSTALLED = set(re.search(r"library_packages=\((.*?)\)", SETUP, re.DOTALL)[1].split())
DEPENDENCIES = (ROOT / "cmake/dependencies.cmake").read_text()


class Dependencies(unittest.TestCase):
    def test_one_run_names_all_that_is_missing(self):
        with tempfile.TemporaryDirectory() as folder:
            done = subprocess.run(
                [*CMAKE, "-S", ROOT, "-B", folder, "-DDVRPROF_WITH_CUDA=OFF",
                 f"-DCMAKE_FIND_ROOT_PATH={folder}/empty",
                 "-DCMAKE_FIND_ROOT_PATH_MODE_LIBRARY=ONLY"],
                capture_output=True, text=True, check=False)
        self.assertNotEqual(done.returncode, 0)
        self.assertEqual(
            set(re.findall(r"Install\s+the\s+package\s+(\S+)", done.stderr)) - {"libomp-dev"},
            {"libbz2-dev", "libcsv-dev", "libdeflate-dev", "liblz4-dev", "liblzma-dev",
             "libminizip-dev", "libpugixml-dev", "libzstd-dev", "zlib1g-dev"}, done.stderr)

    def test_the_scripts_install_every_library(self):
        needed = set(re.findall(r"^set\(dvrprof_library_\w+ (\S+)", DEPENDENCIES, re.MULTILINE))
        self.assertEqual(INSTALLED - {"esbuild", "fonts-dejavu-core", "nlohmann-json3-dev"}, needed)


unittest.main(argv=sys.argv[:1])
