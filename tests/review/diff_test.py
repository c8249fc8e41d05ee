"""Which files diff compares, and its page of Markdown."""

import re
import unittest

from e2e import model
from e2e.merging import FilledTest, MergeTest
from e2e.tiny_dex import dex, jar

BOOT, PRELOADED = "boot-image-profile.txt", "preloaded-classes"
SIZES = [{"name": "large", "method_threshold": 0}, {"name": "small", "method_threshold": 60}]
PARTS = [{"name": "okhttp", "jars": ["okhttp.jar"]}, {"name": "rest", "skip_jars": ["okhttp.jar"]}]


class DiffTest(MergeTest):
    def taken(self, *words):
        answer = self.daemon.json("diff", *words)
        return answer["from_file"], answer["to_file"]

    def refusal(self, *words):
        return self.daemon.client("diff", *words, status=1).stderr


class Platform(DiffTest, FilledTest):
    def test_a_file_meets_its_counterpart_whatever_its_name_and_threshold(self):
        self.boot(method_threshold=30)
        strict = self.boot(method_threshold=70, class_threshold=70, preloaded_class_threshold=70)
        lax = self.boot(method_threshold=0)
        for name in BOOT, PRELOADED, f"art.{BOOT}", f"art.{PRELOADED}", "art-profile":
            for other, misleading in (strict, BOOT), (lax, PRELOADED):
                text = "\ufeff# A copy.\r\n" + "\r\n".join(other.lines(name)[::2])
                self.assertEqual(self.taken(self.file(misleading, text), 1)[1], name)
        body = strict.bytes("art-profile")
        answer = self.daemon.request("POST", "/v1/diff", body, **{"from": 1}).json
        self.assertEqual((answer["file"], answer["to_file"]), ("art-profile", None))

        self.assertEqual(self.taken(self.file(PRELOADED, ""), 1)[1], PRELOADED)
        self.assertEqual(self.taken(self.file("art-profile", "Lno/Such;"), 1)[1], "art-profile")
        self.assertEqual(self.taken(lax.folder / "art-profile", 1, f"--file={BOOT}")[1], BOOT)
        self.assertIn(
            "is a list of classes", self.refusal(lax.folder / PRELOADED, 1, "--file", BOOT)
        )
        shown = self.daemon.client("diff", lax.folder / "art-profile", 1).stdout
        self.assertIn("To:      art-profile of result 1\n", shown)

    def test_named_outputs(self):
        plain = self.boot(method_threshold=50)
        self.boot(outputs=SIZES)
        parts = self.boot(outputs=PARTS)
        self.assertEqual(self.taken(1, 2), (BOOT, f"small/{BOOT}"))
        self.assertEqual(self.taken(3, 1), (f"rest/{BOOT}", BOOT))
        self.assertEqual(
            self.taken(1, 3, "--file=art-profile"), ("art-profile", "rest/art-profile")
        )
        self.assertEqual(self.taken(1, 2, f"--file=large/{BOOT}"), (BOOT, f"large/{BOOT}"))
        self.assertEqual(self.taken(2, 2, "--file", PRELOADED), (f"large/{PRELOADED}",) * 2)
        self.assertEqual(self.taken(plain.folder / BOOT, 2)[1], f"small/{BOOT}")
        self.assertEqual(
            self.taken(self.lines_file(parts.lines(f"rest/{PRELOADED}")), 3)[1], f"rest/{PRELOADED}"
        )
        (self.folder / "large").mkdir()
        self.assertEqual(
            self.taken(self.file(f"large/{BOOT}", plain.bytes(BOOT)), 2)[1], f"large/{BOOT}"
        )
        for earlier in 1, plain.folder / BOOT:
            self.assertIn(f"large/{BOOT}", self.refusal(earlier, 2, f"--file=lrage/{BOOT}"))

    def test_two_files_differ_as_their_results_do(self):
        old, new = self.boot(), self.boot(method_threshold=60, preloaded_class_threshold=60)
        for name in BOOT, PRELOADED:
            expected = self.daemon.json("diff", 1, 2, "--file", name, "--limit=1000")
            answer = self.daemon.json(
                "diff", old.folder / name, new.folder / name, "--build=b", "--limit=1000"
            )
            self.assertGreater(answer["total"], 0)
            for key in "methods", "classes", "groups", "changes":
                self.assertEqual(answer[key], expected[key])
        files = old.folder / BOOT, new.folder / BOOT
        answer = self.daemon.json("diff", *files)
        self.assertEqual((answer["from_file"], answer["to_file"]), tuple(map(str, files)))
        self.assertEqual({group["jar"] for group in answer["groups"]}, {None})
        for words, message in [
            ((files[0], new.folder / "boot.prof"), "boot.prof: the file is binary"),
            ((1, new.folder / "boot.prof"), "boot.prof: the file is binary"),
            ((files[0], new.folder / PRELOADED), "is a list of classes"),
            ((1, new.folder / "report.json"), "report.json: this is neither a text profile"),
            ((new.folder / "report.json", files[0]), "report.json: this is neither a text profile"),
            ((0, 1), "no result 0"),
            ((old.folder, 1), "is a folder"),
            ((*files, "--build=c"), 'no build "c"'),
            ((*files, "--build=b", "--package=app"), "no registered code of app"),
            ((*files, "--package=app"), "needs --build"),
            ((*files, "--file", BOOT), "neither side is a result"),
        ]:
            self.assertIn(message, self.refusal(*words))

    def test_markdown_keeps_to_the_limit_and_the_filters(self):
        old, new = self.boot(), self.boot(method_threshold=60)
        jar_of = model.read_code(self.jars).jar_of
        gone = [
            jar_of[model.split_line(line)[1]] for line in {*old.lines(BOOT)} - {*new.lines(BOOT)}
        ]
        for words, count in ((), len(gone)), (["--jar=framework.jar"], gone.count("framework.jar")):
            page = self.daemon.client("diff", 1, 2, "--markdown", "--limit=2", *words).stdout
            rows = re.findall(r"(?m)^\| ?(\S*) \| ([^|]+) \| 0 \| (\d+) \| 0 \|$", page)
            removed = [int(row[2]) for row in rows]
            self.assertEqual((len(rows), sum(removed)), (3, count))
            self.assertGreaterEqual(removed[0], removed[1])
            self.assertRegex(rows[2][1], r"\d+ more")
            self.assertEqual(len(re.findall(r"(?m)^- [HSP]+L", page)), 2)
            self.assertIn(f"These are 2 of {count} changes.", page)
        self.assertEqual(set(re.findall(r"[\w-]+\.jar", page)), {"framework.jar"})


class App(DiffTest):
    def test_a_startup_profile_is_known_by_its_letters_or_its_name(self):
        startup, later = "HSLa;->a()V", "HPLa;->b()V"
        self.start()
        self.register("--package=app", self.file("app.apk", jar(dex([startup[2:], later[2:]]))))
        self.daemon.upload(f"{startup}\n{later}\n".encode(), package="app")
        self.app()
        for name, lines, expected in [
            ("mine", [startup], "startup-prof.txt"),
            ("mine", [startup, later], "baseline-prof.txt"),
            ("baseline-prof.txt", [startup], "baseline-prof.txt"),
            ("startup-prof.txt", [startup, later], "startup-prof.txt"),
        ]:
            self.assertEqual(self.taken(self.file(name, "\n".join(lines)), 1)[1], expected)
        self.assertIn("is a list of classes", self.refusal(self.lines_file(["a.B"]), 1))
        files = self.lines_file([startup]), self.lines_file([later])
        answer = self.daemon.json("diff", *files, "--build=b", "--package=app")
        self.assertEqual([change["jar"] for change in answer["changes"]], ["app.apk"] * 2)


if __name__ == "__main__":
    unittest.main()
