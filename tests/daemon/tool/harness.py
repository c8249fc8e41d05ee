"""Runs the real fleetprof-tool on a simulated app and a simulated platform."""

import json
import os
import subprocess
import tempfile
import unittest
from pathlib import Path

TOOL = Path(os.environ["FLEETPROF_BUILD_DIR"]).resolve() / "daemon/tool/fleetprof-tool"
LETTERS = {"hot": "H", "startup": "S", "post_startup": "P"}


class ToolTest(unittest.TestCase):
    @classmethod
    def setUpClass(cls):
        root = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))
        for name, options in ("app", ["--app"]), ("platform", ["--packages=3"]):
            command = ["simulate", "--devices=1", "--methods=2000", "--out", root / name, *options]
            subprocess.run([TOOL, *command], check=True)
        cls.apk = root / "app/jars/base.apk"
        cls.regular = root / "app/uploads/device-0000.prof"
        cls.jars = root / "platform/jars"
        cls.boot = root / "platform/uploads/device-0000.prof"

    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def file(self, name, content):
        path = self.folder / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def tool(self, *words, status=0, **options):
        """Returns standard output, and keeps standard error in `notes`."""
        options.setdefault("stdout", subprocess.PIPE)
        done = subprocess.run(
            [TOOL, *words], cwd=self.folder, stderr=subprocess.PIPE, timeout=120, **options
        )
        self.notes = done.stderr.decode()
        self.assertEqual(done.returncode, status, self.notes)
        return done.stdout

    def convert(self, source, to, *options):
        out = self.folder / f"{source.name}.{to}"
        self.tool("convert", "--format", to, *options, source, "-o", out)
        return out

    def text(self, source, code, *options):
        return self.convert(source, "text", "--apk", code, *options).read_text().splitlines()

    def dump(self, source, *options):
        return json.loads(self.tool("dump", "--json", *options, source))


def letters(method):
    return "".join(letter for flag, letter in LETTERS.items() if flag in method["flags"])


def methods(dump):
    return [method for group in dump["groups"] for method in group["methods"]]
