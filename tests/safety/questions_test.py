"""No request's JSON or question costs the daemon more than its limits allow."""

import base64
import json
import signal
import unittest
from pathlib import Path

from e2e import aot
from e2e.harness import DaemonTest, wait_for

BOOT = {"build": "b", "boot_image_merge": True}
MONO = {"build": "b", "package": "app", "format": "aprof"}
WHAT_IF = "/v1/query/what-if"
JSON_ROUTES = WHAT_IF, "/v1/merges"


def sent(text):
    return {"name": "rules", "base64": base64.b64encode(text.encode()).decode()}


def outputs(count):
    return [{"name": f"o{n}"} for n in range(count)]


# Each pattern and each rule file keeps to its own limit on steps.
SLOW_PATTERNS = MONO | {"skip_method": ["|".join([".+[#@]"] * 3 + ["a" * 900])] * 64}
SLOW_RULES = BOOT | {"method_threshold": 0, "exclude": [sent("L**a**a**->**z**(**)**")] * 20000}
SLOW_GLOBS = BOOT | {"skip_jars": [f"*[{'z' * 4000}s].jar"] * 500, "outputs": outputs(64)}


class Base(DaemonTest):
    def post(self, path, options, **query):
        body = options if isinstance(options, bytes) else json.dumps(options).encode()
        return self.daemon.request("POST", path, body, **query)


class JsonTest(Base):
    def test_many_values_are_refused_before_they_take_memory(self):
        self.start()
        for body, words in (
            (b"[" + b"0," * 2_000_000 + b"0]", "100000 values"),
            (b"{" + b'"":{},' * 700_000 + b'"":0}', "100000 values"),
            (b'{"jars":' * 33 + b"0" + b"}" * 33, "32 deep"),
        ):
            for path in JSON_ROUTES:
                self.assert_refused(self.post(path, body), 400, "invalid", words)
        if not self.daemon.is_sanitized():
            self.assertLess(self.daemon.peak_megabytes(), 80)

    def test_many_keys_labels_and_long_texts_are_refused(self):
        self.start()
        for options, words in (
            ({f"k{n}": 0 for n in range(257)}, "256 keys"),
            (BOOT | {"label": ["k=v"] * 1001}, "at most 1000"),
            (BOOT | {"jars": "*" * 4097}, "at most 4096 bytes"),
        ):
            self.assert_refused(self.post(WHAT_IF, options), 400, "invalid", words)

    def test_a_nul_cuts_no_name_short(self):
        self.start()
        for body in (
            rb'{"build": "b\u0000other"}',
            rb'{"build\u0000other": "b"}',
            rb'{"build": "b\uZZZZother"}',
            b'{"build": "b\0other"}',
        ):
            for path in JSON_ROUTES:
                self.assert_refused(self.post(path, body), 400, "invalid", "NUL")
        for query in {"build": "b\0other"}, {"build\0other": "b"}:
            answer = self.daemon.request("GET", "/v1/devices", **query)
            self.assert_refused(answer, 400, "invalid", "NUL")

    def test_large_integers_are_not_rounded(self):
        self.start()
        large = 2**53 + 1
        self.assertEqual(
            self.daemon.request("GET", "/v1/builds", offset=large).json["offset"], large
        )
        self.assertEqual(self.daemon.json("builds", "--offset", large)["offset"], large)
        refusal = self.daemon.client("what-if", "--result", large, status=1).stderr
        self.assertIn(str(large), refusal)

    def test_a_report_may_have_any_number_of_values(self):
        jars, profiles = self.simulate()
        self.start().client("build", "add", "b", *jars)
        self.daemon.upload(profiles[0].read_bytes())
        absent = sent("".join(f"a.B{n}\n" for n in range(100_001)))
        self.post("/v1/merges", BOOT | {"preloaded_classes_denylist": absent})
        self.assertEqual(self.daemon.request("GET", "/v1/results/detail", id=1).status, 200)


class BudgetTest(Base):
    @classmethod
    def setUpClass(cls):
        cls.jars, cls.profiles = cls.simulate()
        page = aot.Type("App", "Shop.Pages." + "Page" * 10)
        cls.mono = aot.profile([aot.Method(page, f"Show{n}") for n in range(5000)])

    def start_with_fleet(self, **limits):
        self.start(limits=limits)
        self.daemon.client("build", "add", "b", *self.jars)
        for profile in self.profiles:
            self.daemon.upload(profile.read_bytes(), profile.stem, label="k=v")
        self.daemon.upload(self.mono, package="app")

    def merge(self):
        self.assertEqual(self.post("/v1/merges", BOOT).json["outcome"], "published")

    def processor_ticks(self):
        fields = Path(f"/proc/{self.daemon.process.pid}/stat").read_text().split()
        return int(fields[13])

    def begin_slow_question(self, options):
        """Returns its connection, once the daemon is at work on it."""
        connection = self.enterContext(self.daemon.connect())
        body = json.dumps(options).encode()
        before = self.processor_ticks()
        connection.begin("POST", WHAT_IF, {"Content-Length": len(body)})
        connection.send(body)
        wait_for(lambda: self.processor_ticks() > before + 20, "the question to start")
        return connection

    def test_time_is_limited(self):
        self.start_with_fleet(query_time="1s", query_bytes="1G")
        for options in SLOW_PATTERNS, SLOW_RULES, SLOW_GLOBS:
            answer = self.post(WHAT_IF, options, sweep="method_threshold")
            self.assert_refused(answer, 413, "too_large", "limits.query_time")
        self.assertEqual(self.post(WHAT_IF, BOOT).status, 200)

    def test_memory_is_limited(self):
        self.start_with_fleet(query_bytes="8M")
        self.merge()
        self.daemon.request("PUT", "/v1/files", b"La;\n" * 10000, name="rules")
        backtracking = "^(?:" + "(.?)" * 200 + "){5}(*COMMIT)[#@]"
        for answer in (
            self.post(WHAT_IF, BOOT | {"include": sent("I\n" * 300_000)}),
            self.post(WHAT_IF, BOOT | {"include": ["stored:rules"] * 100}),
            self.post(WHAT_IF, BOOT | {"exclude": "stored:rules", "outputs": outputs(64)}),
            self.post(WHAT_IF, BOOT | {"always_package": ["p"] * 9000, "outputs": outputs(64)}),
            self.post(WHAT_IF, MONO | {"skip_method": [backtracking] * 64}),
            self.post("/v1/diff", b"a\n" * 500_000, to=1),
        ):
            self.assert_refused(answer, 413, "too_large", "limits.query_bytes")
        self.assertEqual(self.post(WHAT_IF, BOOT | {"include": "stored:rules"}).status, 200)

    def test_stored_data_is_not_charged(self):
        self.start_with_fleet()
        self.merge()
        questions = [
            (WHAT_IF, BOOT | {"label": "k=v"}, {}),
            (WHAT_IF, {}, {"result": 1}),
            ("/v1/query/export", BOOT, {}),
            ("/v1/query/search", MONO, {"text": "Show77", "limit": 1}),
        ]
        answers = [self.post(path, options, **query).body for path, options, query in questions]
        self.daemon.reload({"limits": {"query_bytes": "200K"}})
        for (path, options, query), expected in zip(questions, answers, strict=True):
            answer = self.post(path, options, **query)
            self.assertEqual((answer.status, answer.body), (200, expected))

    def test_a_question_stops_when_its_caller_hangs_up(self):
        self.start_with_fleet(query_time="1h")
        # These take both of the threads for questions, and yet uploads and merges go on.
        slow = [self.begin_slow_question(options) for options in (SLOW_RULES, SLOW_PATTERNS)]
        self.assertEqual(self.daemon.upload(self.profiles[0].read_bytes(), "new").status, 200)
        self.merge()
        before = self.processor_ticks()
        for connection in slow:
            connection.socket.close()
        self.assertEqual(self.post(WHAT_IF, BOOT).status, 200)
        # Left to run, the quicker of the two would take over 2,000 ticks more.
        self.assertLess(self.processor_ticks() - before, 1000)

    def test_a_question_stops_with_the_daemon(self):
        self.start_with_fleet(query_time="1h")
        connection = self.begin_slow_question(SLOW_PATTERNS)
        self.daemon.process.send_signal(signal.SIGTERM)
        self.assert_refused(connection.answer(), 503, "busy", "stopping")
        self.daemon.stop(None)


if __name__ == "__main__":
    unittest.main()
