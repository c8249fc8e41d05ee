"""What the tests of merges share."""

import itertools
import json
import struct
import zlib
from dataclasses import dataclass
from pathlib import Path

from e2e.harness import DaemonTest, wait_for

FILE_OPTIONS = {
    "baseline",
    "exclude",
    "include",
    "preloaded_baseline",
    "preloaded_classes_denylist",
    "restrict",
}
SWITCHES = {"boot_image_merge", "dm", "force_merge", "inline_caches"}


@dataclass
class Result:
    report: dict
    folder: Path  # the job's last result, which may be older than the report

    @property
    def outcome(self):
        return self.report["outcome"]

    @property
    def warnings(self):
        return "\n".join(self.report["warnings"])

    @property
    def names(self):
        return {str(p.relative_to(self.folder)) for p in self.folder.rglob("*") if p.is_file()}

    @property
    def texts(self):
        return {n: self.lines(n) for n in self.names if not n.endswith((".prof", ".dm", ".json"))}

    def lines(self, name):
        return (self.folder / name).read_text().splitlines()

    def bytes(self, name):
        return (self.folder / name).read_bytes()


def bare_profile(version, groups, method_ids=1000, type_ids=1000):
    """A profile of version 015 or 016. `groups` has (key, checksum, hot methods, classes)."""

    def deltas(indexes):
        return [b - a for a, b in itertools.pairwise([0, *sorted(indexes)])]

    table, classes, methods = struct.pack("<H", len(groups)), b"", b""
    for number, (key, checksum, hot, types) in enumerate(groups):
        table += struct.pack("<IIIH", checksum, type_ids, method_ids, len(key)) + key.encode()
        classes += struct.pack(f"<HH{len(types)}H", number, len(types), *deltas(types))
        methods += struct.pack("<HIH", number, 2 + 4 * len(hot), 1)
        methods += b"".join(struct.pack("<HH", delta, 0) for delta in deltas(hot))
    head, body = b"pro\0%s\0" % version.encode() + struct.pack("<I", 3), b""
    for section, content in (0, table), (2, classes), (3, methods):
        packed = zlib.compress(content)
        head += struct.pack("<4I", section, 60 + len(body), len(packed), len(content))
        body += packed
    return head + body


class MergeTest(DaemonTest):
    maxDiff = 2000
    numbers = itertools.count()

    def lines_file(self, lines):
        return self.file(f"file-{next(self.numbers)}", "".join(f"{line}\n" for line in lines))

    def words_for(self, options):
        """Options are keyed as in a job. A file is a list of lines, or what the client takes."""
        for key, value in options.items():
            option = "--" + key.replace("_", "-")
            if key in SWITCHES:
                yield from [option] * value
            elif key in FILE_OPTIONS and isinstance(value, list):
                yield f"{option}={self.lines_file(value)}"
            elif key == "outputs":
                yield f"{option}={self.lines_file([json.dumps(value)])}"
            elif isinstance(value, bool):
                yield f"{option}={json.dumps(value)}"
            else:
                yield from (
                    f"{option}={v}" for v in (value if isinstance(value, list) else [value])
                )

    def merge(self, status=0, **options):
        folder = self.folder / f"result-{next(self.numbers)}"
        words = self.words_for({"build": "b", "out": folder} | options)
        return Result(self.daemon.json("merge", *words, status=status), folder)

    def boot(self, **options):
        return self.merge(**{"boot_image_merge": True, "force_merge": True} | options)

    def app(self, **options):
        return self.merge(**{"package": "app", "force_merge": True} | options)

    def assert_merge_fails(self, words, **options):
        self.assertIn(words, self.boot(status=1, **options).report["error"]["message"])

    def register(self, *words, build="b"):
        return self.daemon.json("build", "add", build, *words)

    def send(self, body, **query):
        answer = self.daemon.upload(body.read_bytes() if isinstance(body, Path) else body, **query)
        self.assertEqual(answer.status, 200, answer.body)
        return answer.json

    def send_all(self, profiles, **query):
        for profile in profiles:
            self.send(profile, device=profile.stem, **query)

    def schedules(self):
        answer = self.daemon.request("GET", "/v1/status")
        self.assertEqual(answer.status, 200, answer.body)
        return answer.json["schedules"]

    def jobs(self, name):
        jobs = self.daemon.request("GET", "/v1/status").json["jobs"]
        return [job for job in jobs if job["job"] == name]

    def run_jobs(self, settings):
        """Configures new jobs, and waits until each has run."""
        self.daemon.reload(settings)
        self.assertEqual(len(self.schedules()), len(settings["jobs"]), self.daemon.log)
        wait_for(lambda: all(job["next_run"] for job in self.schedules()), "the jobs")

    def assert_same_files(self, actual, expected, context=None):
        """Shorter and quicker than unittest's own comparison of long lists."""
        self.assertEqual(actual.keys(), expected.keys(), context)
        for name, lines in expected.items():
            extra, lacking = {*actual[name]} - {*lines}, {*lines} - {*actual[name]}
            summary = f"{name} has {sorted(extra)[:3]} and lacks {sorted(lacking)[:3]}; {context}"
            self.assertTrue(actual[name] == lines, summary)


class FilledTest(MergeTest):
    """The daemon runs, and its build "b" has a simulated fleet's `jars` and `profiles`."""

    @classmethod
    def setUpClass(cls):
        cls.jars, cls.profiles = cls.simulate()

    def setUp(self):
        super().setUp()
        self.start()
        self.register(*self.jars)
        self.send_all(self.profiles)
