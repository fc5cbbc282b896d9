"""Which code `dvrprof run` profiles, what it calls the buffers, and what it does with damage."""
import os
import shutil
import struct
import subprocess

from profiler import CAPTURES, HERE, Profiler
from workshop import NVCC, PROGRAMS, main

UNSUPPORTED = 71


def gencode(*pairs):
    return " ".join(f"-gencode=arch=compute_{pair.replace(':', ',code=')}" for pair in pairs)


class Architectures(Profiler):
    """The driver takes the newest cubin that the GPU can run, or else the newest such PTX."""

    def check(self, gpu, loads):
        report = self.profile("./program", options=f"--gpu {gpu}")
        self.assertEqual((self.done.stdout, report["totals"]["requests"]), (f"{loads}\n", loads))
        self.assertEqual(self.emulate("./program", options=["--gpu", gpu]), f"{loads}\n")
        self.assertTrue(report["complete"], report["warnings"])
        return report

    def test_a_cubin_wins_over_ptx(self):
        self.build("architectures", arch=gencode("75:compute_75", "90:sm_90"))
        self.check("h100", 90)
        self.check("rtx3090", 75)
        self.assertEqual(self.profile_both("./program")["totals"]["requests"], 90)

    def test_a_cubin_from_older_ptx_wins_over_newer_ptx(self):
        self.build("architectures", arch=gencode("75:sm_80", "86:compute_86"))
        self.check("rtx4090", 75)
        self.check("h100", 86)

    def test_all_major(self):
        self.build("architectures", arch="-arch=all-major")
        for gpu, loads in ("t4", 75), ("rtx4090", 80), ("h100", 90), ("rtx5090", 120):
            self.check(gpu, loads)

    def test_a_specific_target_is_for_its_gpu_alone(self):
        self.build("architectures", "-rdc=true", arch="-arch=sm_90a")
        self.check("h100", 1090)
        self.check("b200", 90)
        self.assertEqual(self.profile_both("./program")["totals"]["requests"], 1090)

    def test_registers_are_those_for_the_gpu(self):
        both = gencode("86:sm_86", "90:sm_90")
        self.build("calls calls_other", arch=both)
        for gpu, target in ("rtx3090", "sm_86"), ("h100", "sm_90"):
            said = self.run_command(NVCC, f"-arch={target}", "--resource-usage", "-c",
                                    HERE / "calls_other.cu").stderr
            report = self.profile("./program", options=f"--gpu {gpu} --kernel crowded")
            self.assertIn(f"Used {report['launches'][0]['registers_per_thread']} registers", said)

    def test_a_gpu_that_could_not_run_the_program_is_still_modelled(self):
        self.build("architectures", arch="-arch=sm_90")
        self.assert_warns(self.check("rtx3090", 90), "could not run this build")

    def test_machine_code_whose_ptx_is_missing(self):
        self.call(NVCC, "-cudart=shared", *gencode("75:compute_75", "90:sm_90").split(),
                  HERE / "architectures.cu", "-o", "program")
        for capture in CAPTURES:
            report = self.profile("./program", capture=capture)
            self.assertFalse(report["complete"])
            self.assert_warns(report, "machine code for sm_90, whose PTX is not in the program")


class Names(Profiler):
    # By each buffer's bytes. None is a buffer that the source alone cannot name.
    NAMES = {
        100: "density", 104: "table", 200: "near", 204: "far", 300: None, 304: "colours",
        400: None, 404: None, 500: "left", 504: "right", 600: None, 604: "plain",
        700: "new_a", 704: "new_b", 800: "rows", 804: "gr\u00f6\u00dfe"
    }

    def names(self, report):
        return {part["bytes"]: None if part["name"].startswith("parameter ") else part["name"]
                for part in report["allocations"] if part["bytes"] >= 100}

    def test_the_preprocessor_in_an_odd_folder(self):
        source = self.folder / "jos\u00e9's \u65e5\u672c a\\101" / "parameters.cu"
        source.parent.mkdir()
        shutil.copy(HERE / "parameters.cu", source)
        self.build("", source)
        report = self.profile("./program")
        self.assertEqual(self.names(report), self.NAMES)
        self.assertEqual({line["file"] for line in report["code"]["lines"]}, {str(source)})

    def test_what_lambdas_capture(self):
        self.build("lambdas", "-O2", "-std=c++17", "--extended-lambda")
        self.assertEqual(self.names(self.profile("./program", options="--launches all")),
                         {100: "volume", 104: "image", 108: "table", 112: "layer.weights",
                          200: "left", 204: "right"})

    def test_a_source_that_was_edited_after_the_build(self):
        source = self.folder / "parameters.cu"
        shutil.copy(HERE / "parameters.cu", source)
        self.build("", source)
        for old, new in ("near", "away"), ("away", "renamed"):
            source.write_text(source.read_text().replace(old, new))
            if len(old) != len(new):
                (self.folder / "program").touch()  # as linking or copying it would
            report = self.profile("./program")
            self.assertEqual(self.names(report), dict.fromkeys(self.NAMES))
            self.assert_warns(report, "parameters.cu has changed since the program was built")


class Damage(Profiler):

    def test_each_size_in_a_fat_binary(self):
        self.build("architectures")
        sound = (self.folder / "program").read_bytes()
        start = sound.rindex(b"\x50\xed\x55\xba\x01\x00\x10\x00")
        fields, entry = [start + 6, start + 8, start + 12], start + 16
        while entry < start + 16 + struct.unpack_from("<Q", sound, start + 8)[0]:
            kind, _, header, payload = struct.unpack_from("<HHIQ", sound, entry)
            # The sizes of the header and of the payload; for PTX also the packed and the full one.
            offsets = (4, 8, 12, 16, 56, 60) if kind == 1 else (4, 8, 12)
            fields += [entry + offset for offset in offsets]
            entry += header + payload
        self.assertEqual(len(fields), 12)
        for field in fields:
            damaged = bytearray(sound)
            damaged[field + 1] ^= 0x10
            (self.folder / "program").write_bytes(damaged)
            self.assertIn("damaged", self.emulate("./program", status=UNSUPPORTED), field - start)

    def test_a_limit_on_the_address_space(self):
        if "sanitize" in os.environ["DVRPROF_LINK_OPTIONS"]:
            limit = 21 << 30  # KiB, of which AddressSanitizer takes 20 TiB
        else:
            limit = 8 << 20
        self.build("architectures")
        done = subprocess.run(["sh", "-c", f'ulimit -v {limit} && exec "$0" emulate -- ./program',
                               f"{PROGRAMS}/dvrprof"], cwd=self.folder, capture_output=True)
        self.assertEqual(done.stdout, b"90\n", done.stderr)


main()
