"""contrib/check-layout finds each kind of fault in a small tree."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

from client.mock import SOURCE

HEADERS = ["lib/base", "lib/art", "daemon/store", "daemon/ingest", "daemon/merge", "daemon/http"]


def check(files):
    with tempfile.TemporaryDirectory() as top:
        files = {f"{folder}/a.h": "" for folder in HEADERS} | files
        files["docs/architecture.md"] = (SOURCE / "docs/architecture.md").read_text()
        for name, text in files.items():
            Path(top, name).parent.mkdir(parents=True, exist_ok=True)
            Path(top, name).write_text(text)
        command = [sys.executable, SOURCE / "contrib/check-layout", top]
        done = subprocess.run(command, capture_output=True, text=True)
        return done.returncode, done.stderr.strip()


class Layout(unittest.TestCase):
    def test_includes_may_point_down(self):
        text = '#include "a.h"\n#include "store/a.h"\n#include "base/a.h"\n'
        self.assertEqual(check({"daemon/merge/b.c": text}), (0, ""))

    def test_other_includes_are_faults(self):
        for folder, header in [
            ("daemon/merge", "http/a.h"),
            ("daemon/merge", "../http/a.h"),
            ("daemon/merge", "ingest/a.h"),
            ("daemon/merge", "art/a.h"),
            ("client/cli", "store/a.h"),
            ("lib/base", "art/a.h"),
        ]:
            self.assertEqual(
                check({f"{folder}/b.c": f'#include "{header}"\n'}),
                (1, f"{folder}/b.c: may not include {header}"),
            )

    def test_tags_and_folders(self):
        twice = {"lib/art/b.c": "struct s {\n};", "lib/base/b.c": "struct s {\n};"}
        self.assertEqual(check(twice), (1, "lib/base/b.c: the tag s is taken in lib/art/b.c"))
        self.assertIn("does not list", check({"lib/new/b.c": ""})[1])
        self.assertIn("46 files", check({f"lib/art/{n}.c": "" for n in range(45)})[1])


if __name__ == "__main__":
    unittest.main()
