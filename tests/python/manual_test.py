"""The manual's links lead somewhere, and its first commands do what it shows."""
import os
import re
import shutil
from unittest import mock

from workshop import NVCC, PROGRAMS, ROOT, Workshop, main

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md"), *ROOT.glob("benchmarks/*/README.md")]
FENCED = re.compile(r"(?ms)^```(\w*)\n(.*?)^```$")


def prose_of(page):
    return FENCED.sub("", page.read_text())


def anchors_of(page):
    """As GitHub makes them from the headings."""
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose_of(page))}


class Links(Workshop):

    def check(self, folder, link):
        path, _, anchor = link.partition("#")
        self.assertTrue((folder / path).exists())
        if anchor:
            self.assertIn(anchor, anchors_of(folder / path))

    def test_links_of_the_pages(self):
        linked = set()
        for page in PAGES:
            for link in re.findall(r"\]\((?!https?:)(.*?)\)", prose_of(page)):
                with self.subTest(page=page.name, link=link):
                    self.check(page.parent, page.name + link if link[0] == "#" else link)
                linked.add((page.parent / link.partition("#")[0]).resolve())
        self.assertEqual(set(ROOT.glob("docs/*")) - linked, set())

    def test_pages_that_the_code_names(self):
        for folder in "benchmarks capture emulator examples include libs scripts tools".split():
            for path in filter(os.path.isfile, (ROOT / folder).rglob("*")):
                for link in re.findall(rb"\bdocs/\w+\.md", path.read_bytes()):
                    with self.subTest(path=path, link=link):
                        self.check(ROOT, link.decode())


class Commands(Workshop):

    def test_the_readme_and_the_tutorial(self):
        (self.folder / "benchmarks").symlink_to(ROOT / "benchmarks")
        # The figures that the pages show are the emulator's, for the machine code of CUDA 13.0.
        is_as_shown = (self.call(f"{PROGRAMS}/run-cuda", "--where") == "emulator"
                       and shutil.which("nvdisasm")
                       and "release 13.0" in self.call(NVCC, "--version"))
        printed = {}
        path = f"{PROGRAMS}:{os.environ['PATH']}"
        with mock.patch.dict(os.environ, PATH=path, DVRPROF_NVCC=NVCC):
            for page in "README.md", "docs/tutorial.md":
                for language, text in FENCED.findall((ROOT / page).read_text()):
                    if language == "sh":
                        commands = [line.split("#")[0].strip() for line in text.splitlines()]
                        for command in commands:
                            printed[command] = printed.get(command) or self.run_line(command)
                    elif not language and is_as_shown:
                        lines = "".join(printed[command] for command in commands).splitlines()
                        for line in text.splitlines():
                            self.assertIn(line, lines, page)
        for name in "base.html", "change.png", "frame.html":
            self.assertGreater((self.folder / name).stat().st_size, 10000)

    def run_line(self, command):
        if command.startswith("scripts/"):  # These would build the project anew.
            self.assertTrue(os.access(ROOT / command, os.X_OK))
            return "\n"
        done = self.run_command("sh", "-c", command)
        return f"{done.stdout}{done.stderr}\n"


main()
