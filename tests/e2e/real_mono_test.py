"""Records with Mono's own profiler, and gives the merge to its aprofutil and its compiler."""

import re
import shutil
import socket
import subprocess
import tempfile
import unittest
from pathlib import Path

from e2e import aot
from e2e.harness import ENVIRONMENT, PATIENCE, DaemonTest, run, tool, wait_for

PROGRAM = """
using System;
using System.Collections.Generic;
using System.Runtime.CompilerServices;

namespace Shop {
    struct Price { public long Cents; }
    struct Coin { public byte Side; }
    class Größe {
        [MethodImpl(MethodImplOptions.NoInlining)] public static int Twice(int n) => 2 * n;
    }
    class Cart {
        const MethodImplOptions Whole = MethodImplOptions.NoInlining;
        [MethodImpl(Whole)] static T Same<T>(T value) => value;
        [MethodImpl(Whole)] static void Browse() { new List<Price>().Add(Same(new Price())); }
        [MethodImpl(Whole)] static void Pay() { Same(new Coin()); Größe.Twice(2); }
        [MethodImpl(Whole)] static void Wait() { Console.WriteLine("ready"); Console.ReadLine(); }
        [MethodImpl(Whole)] static void Never() { }
        static void Main(string[] words) {
            if (words[0] == "browse") Browse();
            if (words[0] == "pay") Pay();
            if (words[0] == "wait") Wait();
            if (words[0] == "never") Never();
        }
    }
}
"""
# Mono 6.8 aborts once a profile is written, and without this its crash reporter hangs.
MONO = ENVIRONMENT | {"MONO_DEBUG": "no-gdb-backtrace", "LC_ALL": "C.UTF-8"}


def aprofutil(path, *options):
    listing = run("aprofutil", *options, path, env=MONO).stdout
    return [line for line in listing.splitlines() if line.startswith("\t")]


@unittest.skipUnless(shutil.which("aprofutil"), "needs Mono; run contrib/setup test")
class RealMono(DaemonTest):
    @classmethod
    def setUpClass(cls):
        cls.home = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        (cls.home / "Shop.cs").write_text(PROGRAM, encoding="utf-8")
        run("mcs", "-codepage:utf8", "Shop.cs", cwd=cls.home, env=MONO)

    def launch(self, profiler_options, task):
        command = ["mono", f"--profile=aot:{profiler_options}", self.home / "Shop.exe", task]
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        process = self.enterContext(subprocess.Popen(command, cwd=self.folder, env=MONO, **pipes))
        self.addCleanup(process.kill)
        return process

    def record(self, task):
        self.launch(f"output={task}.aprof", task).communicate(timeout=PATIENCE)
        return self.folder / f"{task}.aprof"

    def pull(self, *options):
        with socket.create_server(("127.0.0.1", 0)) as probe:
            port = probe.getsockname()[1]
        self.assertEqual(self.launch(f"port={port}", "wait").stdout.readline(), b"ready\n")
        # The profiler's own thread opens the port, in its own time.
        listening = re.compile(rf":{port:04X} 0+:0000 0A")
        wait_for(lambda: listening.search(Path("/proc/net/tcp").read_text()), "the profiler's port")
        self.daemon.client("pull", f"--port={port}", *options)

    def compile(self, *profiles):
        """Returns the symbols of the methods that the compiler takes from the profiles."""
        shutil.copy(self.home / "Shop.exe", self.folder)
        options = "".join(f"profile={path}," for path in profiles) + "profile-only,asmonly"
        run("mono", f"--aot={options}", "Shop.exe", cwd=self.folder, env=MONO)
        code = (self.folder / "Shop.exe.s").read_text(errors="replace")
        return set(re.findall(r"(?m)^(Shop_\w+):", code))

    def test_the_compiler_takes_the_methods_of_all_inputs(self):
        self.start()
        inputs = [self.record("browse"), self.record("pay"), self.folder / "pulled.aprof"]
        which = "--build=b", "--package=shop"
        self.daemon.client("submit", *which, "--device-from-name", *inputs[:2])
        self.pull(*which, "--device=live", "--out", inputs[2])
        self.daemon.client("merge", *which, "--format=aprof", "--force-merge", "--out", self.folder)
        merged = self.folder / "profile.aotprofile"

        methods = {method for path in inputs for method in aot.parse(path.read_bytes())[0]}
        self.assertCountEqual(aot.parse(merged.read_bytes())[0], methods)
        listed = {line for path in inputs for line in aprofutil(path, "-m")}
        self.assertEqual(set(aprofutil(merged, "-m")), listed)

        compiled = self.compile(merged)
        self.assertEqual(compiled, set().union(*map(self.compile, inputs)))
        names = " ".join(sorted(compiled))
        for name in "Browse", "Pay", "Wait", "Twice", "Same_Shop_Price", "Same_Shop_Coin":
            self.assertIn(name, names)
        self.assertNotIn("Never", names)

    def test_the_tool_reads_and_filters_as_aprofutil_does(self):
        recorded, ours = self.record("browse"), self.folder / "ours.aprof"
        dump = tool("dump", "--modules", "--types", "--methods", recorded).stdout
        self.assertEqual(dump, run("aprofutil", "-d", "-t", "-m", recorded, env=MONO).stdout)
        tool("convert", "--format=aprof", "--skip-module=^Shop", recorded, "-o", ours)
        aprofutil(recorded, "--filter-module=^(?!Shop).+", "-o", self.folder / "theirs.aprof")
        self.assertEqual(ours.read_bytes(), (self.folder / "theirs.aprof").read_bytes())


if __name__ == "__main__":
    unittest.main()
