"""merge and fetch, and answers that no sound daemon gives."""

import base64
import json
import unittest

from client.mock import Answer, ClientTest, error

FETCH = ("fetch", "--build", "b", "--out", "out")
MERGE = ("merge", "--build", "b")


def result(files, number=7):
    """The answers to a fetch of these files."""
    listed = [{"name": name, "size": len(content)} for name, content in files.items()]
    return Answer({"id": number, "files": listed}), *map(Answer, files.values())


def attached(path):
    content = base64.b64encode(path.read_bytes()).decode()
    return {"name": path.name, "base64": content, "path": str(path.resolve())}


class Merge(ClientTest):
    def sent(self, *options):
        self.client(*MERGE, *options)
        return json.loads(self.server.requests[-1].body)

    def test_options_become_typed_json(self):
        deny = self.write("in/deny", b"\xff\0a\r\n")
        options = """--boot-image-merge --method-threshold=5 --margin 2.5 --format 012
            --upgrade-startup-to-hot false --special-package android:1 --special-package=ui:2
            --preloaded-classes-denylist in/deny --include stored:rules"""
        self.assertEqual(
            self.sent(*options.split()),
            {
                "build": "b",
                "boot_image_merge": True,
                "method_threshold": 5,
                "margin": 2.5,
                "format": "012",
                "upgrade_startup_to_hot": False,
                "special_package": ["android:1", "ui:2"],
                "preloaded_classes_denylist": attached(deny),
                "include": ["stored:rules"],
            },
        )

    def test_outputs_bring_the_files_that_they_name(self):
        rules = attached(self.write("in/rules", b"La;"))
        output = {"name": "x", "jars": ["rules"], "baseline": "rules"}
        outputs = [{**output, "exclude": ["stored:r", "rules"]}]
        wanted = [{**output, "baseline": rules, "exclude": ["stored:r", rules]}]
        for document in outputs, {"jobs": [{"name": "job", "outputs": outputs}]}:
            self.write("in/outputs.json", "\ufeff" + json.dumps(document))
            self.assertEqual(self.sent("--outputs", "in/outputs.json")["outputs"], wanted)
        inline = json.dumps([{"name": "x", "baseline": "in/rules"}])
        self.assertEqual(
            self.sent("--outputs", inline)["outputs"], [{"name": "x", "baseline": rules}]
        )

    def test_a_job_without_outputs_gives_its_selection(self):
        job = {"name": "j", "every": "1h", "min_devices": 9, "margin": 1, "skip_type": ["a"]}
        self.write("job.json", json.dumps({"jobs": [{**job, "method_threshold": 3}]}))
        self.assertEqual(
            self.sent("--outputs", "job.json", "--margin", "2"),
            {"build": "b", "margin": 2, "skip_type": ["a"], "method_threshold": 3},
        )

    def test_a_question_sends_the_options_that_its_help_leaves_out(self):
        options = "--jar j --limit 3 --force-merge --dm --filter-type a --format new"
        self.client("tree", "--build", "b", *options.split())
        (request,) = self.server.requests
        self.assertEqual(request.query, {"jar": "j", "limit": "3"})
        self.assertEqual(
            json.loads(request.body),
            {"build": "b", "force_merge": True, "dm": True, "filter_type": ["a"], "format": "new"},
        )

    def test_broken_outputs_are_reported_by_line(self):
        done = self.client(*MERGE, "--outputs", self.write("o", "[\n{},\n]"), status=1)
        self.assertIn("line 3", done.stderr)

    def test_a_skip_succeeds_and_a_hold_fails(self):
        for outcome, status in ("skipped-empty", 0), ("held", 1):
            self.server.answer(Answer({"outcome": outcome}), error(404, "not_found"))
            report = self.client_json(*MERGE, "--out", "out", status=status)
            self.assertEqual(report, {"outcome": outcome})
            self.assertFalse((self.folder / "out").exists())


class Fetch(ClientTest):
    def written(self):
        out = self.folder / "out"
        return {str(at.relative_to(out)): at.read_bytes() for at in out.rglob("*") if at.is_file()}

    def test_starts_over_when_the_result_is_replaced(self):
        new = {"a": b"new", "art/b": b"\0"}
        old = result({"a": b"old", "b": b"old"})
        self.server.answer(*old[:2], error(404, "not_found"), *result(new, 8))
        self.assertEqual(self.client_json(*FETCH)["id"], 8)
        self.assertEqual(self.written(), new)

    def test_a_short_file_leaves_the_folder_as_it_was(self):
        self.write("out/a", b"old")
        self.server.answer(*result({"a": b"new", "b": b"whole"})[:2], Answer(b"who"))
        self.client(*FETCH, status=1)
        self.assertEqual(self.written(), {"a": b"old"})

    def test_a_name_cannot_leave_the_folder(self):
        for name in "../x", f"{self.folder}/x", "a/../../x", "a/..", ".profile", "a\nb", "":
            with self.subTest(name):
                self.server.answer(*result({name: b"1"}))
                self.assertIn("unsafe name", self.client(*FETCH, status=1).stderr)
                self.assertEqual([path.name for path in self.folder.iterdir()], ["socket"])

    def test_warns_of_an_earlier_results_files(self):
        self.write("out/report.json", json.dumps({"files": [{"name": "a"}, {"name": "b"}]}))
        self.write("out/a")
        self.write("out/b")
        self.server.answer(*result({"a": b"1"}))
        warning = "fleetprof: warning: out/b is left from an earlier result\n"
        self.assertEqual(self.client(*FETCH).stderr, warning)


class StrangeAnswers(ClientTest):
    TEXT = "a\x1b]0;title\x07\r\n\x9b\u202eb"
    SHOWN = "a\\x1b]0;title\\x07\\x0d\\x0a\\u009b\\u202eb"
    COMMANDS = ("status",), ("token", "list"), ("file", "list"), ("audit",), MERGE

    def test_control_characters_stay_text(self):
        rows = [{"name": self.TEXT, "subject": self.TEXT}]
        body = dict.fromkeys(("builds", "tokens", "files", "actions"), rows)
        self.server.answer(Answer(body))
        for command in self.COMMANDS:
            with self.subTest(command):
                self.assertIn(self.SHOWN, self.client(*command).stdout)
                printed = self.client(*command, "--json").stdout
                self.assertTrue(printed.rstrip("\n").isprintable())
                self.assertEqual(json.loads(printed), body)

    def test_an_error_stays_text(self):
        self.server.answer(error(400, "invalid", self.TEXT))
        self.assertEqual(self.client("status", status=1).stderr, f"fleetprof: {self.SHOWN}\n")

    def test_bytes_that_are_not_utf8_stay_text(self):
        self.server.answer(Answer(b'{"version": "a\xff\xc3"}'))
        self.assertIn("a\\xff\\xc3", self.client("status").stdout)
        self.assertEqual(self.client_json("status"), {"version": "a\ufffd\ufffd"})

    def test_members_of_the_wrong_type_do_no_harm(self):
        keys = "builds streams schedules jobs problems tokens files actions warnings jars name size"
        keys += " every_seconds devices unmatched dex_files outcome"
        file = self.write("f")
        uploads = ("submit", "--build", "b", "--device", "d", file), ("build", "add", "b", file)
        for value in None, "text", -1, 1e300, [1, [], None]:
            row = dict.fromkeys(keys.split(), value)
            for body in row, dict.fromkeys(row, [row]), dict.fromkeys(row, row):
                self.server.answer(Answer(body))
                for command in *self.COMMANDS, *uploads:
                    self.assertEqual(self.client(*command).stderr, "")


class Usage(ClientTest):
    def test_wrong_usage_is_named_and_nothing_is_sent(self):
        mistakes = {
            "": "a command is missing",
            "token": "a command is missing",
            "upload": "no command 'upload'",
            "status extra": "does not expect 'extra'",
            "status --server host:80": "write https://host:80",
            "status --retries -1": "--retries must be",
            "merge": "needs --build",
            "merge --build": "--build needs a value",
            "merge --build a --build b": "given twice",
            "merge --build b --budget-methods 2.5": "a whole number",
            "merge --build b --margin nan": "a number",
            "merge --build b --label ram": "KEY=VALUE",
            "merge --build b --force": "no option --force; did you mean --force-merge?",
            "build add b": "needs FILE",
            "submit --build b f": "needs --device",
            "submit --build b --device d --device-from-name f": "not both",
        }
        for line, message in mistakes.items():
            with self.subTest(line):
                failure = self.client_json(*line.split(), status=2)["error"]
                self.assertEqual(failure["code"], "usage")
                self.assertIn(message, failure["message"])
        self.assertEqual(self.server.requests, [])


if __name__ == "__main__":
    unittest.main()
