"""Holds docs/openapi.json against the route table, and against real answers of every route."""

import base64
import json
import re
import unittest

import jsonschema
from e2e import aot, database
from e2e.harness import BUILD, CLIENT, SOURCE, run
from e2e.merging import MergeTest, bare_profile
from e2e.recordings import Sample, report

DOCUMENT = json.loads((SOURCE / "docs/openapi.json").read_text())
API = json.loads(run(BUILD / "tests/print-api").stdout)


def expand(node):
    """Follows references, unites each allOf, and allows an object only the fields it names."""
    if isinstance(node, list):
        return [expand(element) for element in node]
    if not isinstance(node, dict):
        return node
    if "$ref" in node:
        _, _, sort, name = node["$ref"].split("/")
        return expand(DOCUMENT["components"][sort][name])
    if "allOf" in node:
        parts = expand(node["allOf"])
        return {
            "type": "object",
            "required": [name for part in parts for name in part.get("required", [])],
            "properties": {key: v for part in parts for key, v in part["properties"].items()},
            "additionalProperties": False,
        }
    closing = {"additionalProperties": False} if "properties" in node else {}
    return {key: expand(value) for key, value in node.items()} | closing


OPERATIONS = {
    f"{method.upper()} {path}": operation
    for path, item in expand(DOCUMENT["paths"]).items()
    for method, operation in item.items()
}


def route_table():
    """By route: its role, whether it has a body, and each parameter's name, type and need."""
    return {
        f"{row['method']} {row['path'].replace('*', '{file}')}": (
            row["role"],
            row["body"],
            {tuple(parameter) for parameter in row["parameters"]},
        )
        for row in API["routes"]
    }


def sent_file(text):
    return {"name": "sent", "base64": base64.b64encode(text.encode()).decode()}


class Tables(unittest.TestCase):
    maxDiff = None
    schemas = expand(DOCUMENT["components"]["schemas"])

    def test_routes(self):
        described = {
            route: (
                " or ".join(way["token"][0] for way in operation["security"]) or "anyone",
                "requestBody" in operation,
                {
                    (parameter["name"], parameter["schema"]["type"], "required" in parameter)
                    for parameter in operation.get("parameters", [])
                    if parameter["in"] == "query"
                },
            )
            for route, operation in OPERATIONS.items()
        }
        table = route_table()
        for route in sorted({*described, *table}):
            self.assertEqual(described.get(route), table.get(route), route)

    def test_merge_options(self):
        options = re.findall(r"(?m)^  --([a-z-]+)", run(CLIENT, "merge", "--help").stdout)
        keys = {option.replace("-", "_") for option in options} - {"out", "result"}
        self.assertEqual({*self.schemas["MergeOptions"]["properties"]}, keys - {"unset"})

    def test_error_codes(self):
        codes = self.schemas["Error"]["properties"]["error"]["properties"]["code"]["enum"]
        self.assertCountEqual(codes, API["error_codes"])

    def test_rules(self):
        source = "".join(path.read_text() for path in (SOURCE / "daemon").rglob("*.c"))
        rules = re.findall(r'\[RULING_\w+\] =\s+{"(\w+)"', source)
        self.assertEqual({*self.schemas["Rule"]["enum"]}, {*rules})


class Answers(MergeTest):
    def call(self, route, body=None, status=200, token=None, **query):
        """`body` is bytes, or merge options."""
        operation = OPERATIONS[route]
        if isinstance(body, dict):
            jsonschema.validate(
                body, operation["requestBody"]["content"]["application/json"]["schema"]
            )
            body = json.dumps(body).encode()
        words = *route.format(file="index.html").split(), body
        with self.daemon.connect_tcp(token) if token else self.daemon.connect() as connection:
            answer = connection.request(*words, **query)
        self.assertEqual(answer.status, status, answer.body)
        response = operation["responses"]["200" if status == 200 else "default"]
        described = response["content"][answer.headers.get_content_type()]
        if status == 200:
            self.answered.add(route)
        self.assertEqual("ETag" in answer.headers, "ETag" in response.get("headers", {}), route)
        if "ETag" in answer.headers:
            again = self.daemon.request(*words, {"If-None-Match": answer.headers["ETag"]}, **query)
            self.assertEqual((again.status, "304" in operation["responses"]), (304, True))
        if "schema" not in described:
            return answer.body
        errors = jsonschema.Draft202012Validator(described["schema"]).iter_errors(answer.json)
        self.assertEqual([f"{e.json_path}: {e.message[:200]}" for e in errors][:5], [], route)
        return answer.json

    def upload(self, body, device="d", **query):
        return self.call("POST /v1/uploads", body, **{"build": "b", "device": device} | query)

    def ask_about_art(self, options, sweep, **subject):
        def ask(question, **query):
            return self.call(f"POST /v1/query/{question}", options, **subject, **query)

        ask("what-if", sweep=sweep)
        ask("tree", nested=1)
        ask("packages", cost=1)
        ask("export")
        self.assertTrue(ask("search", text="<inti>")["nearest"])
        for text in "(", "Builder;":
            for item in ask("search", text=text, limit=3)["items"]:
                ask("why", name=item["name"])

    def use_boot_profiles(self):
        jars, profiles = self.simulate()
        for jar in jars:
            self.call("POST /v1/builds/jars", jar.read_bytes(), build="b", name=jar.name)
        self.call("POST /v1/builds/jars", jar.read_bytes(), build="b", name="x.jar", mainline=1)
        self.call("DELETE /v1/builds/jars", build="b", name="x.jar")
        for path in profiles:
            self.upload(path.read_bytes(), path.stem, label="ram=low")
        self.upload(b"La/Unknown;", boot=1, list_unmatched=1)
        self.upload(bare_profile("016", [("okhttp.jar:android", 7, [1], [])]))
        self.upload(b"")
        self.upload(b"pro\0", status=400)
        self.call("PUT /v1/files", b"a.Unknown", name="denylist")

        boot = {"build": "b", "boot_image_merge": True}
        tuned = boot | {
            "method_threshold": 50,
            "special_package": ["absent:1"],
            "preloaded_classes_denylist": "stored:denylist",
            "include": [sent_file("La/Unknown;")],
        }
        named = boot | {"job": "named", "outputs": [{"name": "art", "jars": ["core-*"]}]}
        for options in boot, boot, tuned, named:
            self.call("POST /v1/merges", options)
        self.call("POST /v1/merges", boot | {"job": "gated", "min_devices": 9})
        self.ask_about_art(tuned, "class_threshold")
        self.ask_about_art({}, "method_threshold", result=3)
        self.call("POST /v1/merges", {"job": "again"}, result=3)
        self.call("POST /v1/query/convergence", boot)
        sized = boot | {"budget_methods": 50, "budget_preloaded": 5, "max_coverage_loss": 100}
        self.call("POST /v1/merges", sized)
        self.ask_about_art(sized, "method_threshold")
        self.call("POST /v1/query/what-if", sized, sweep="budget_methods")
        split = boot | {"outputs": [{"name": "a"}, {"name": "b"}]}
        self.assertTrue(self.call("POST /v1/query/what-if", split, other_files=1)["other_files"])
        scored = {"profiles": [{"result": 1}, {"files": [sent_file("a.B")]}], "hold_out": 1}
        self.assertTrue(
            self.call("POST /v1/query/evaluate", sized | scored)["comparison"]["dropped"]
        )
        self.call("GET /v1/unmatched", build="b")
        self.call("GET /v1/devices/profile", build="b", device=profiles[0].stem)

    def use_an_app(self):
        (apk,), profiles = self.simulate("--app")
        named = {"build": "b", "package": "app", "name": apk.name}
        named["mapping"] = self.call("POST /v1/mappings", b"shop.Cart -> a:\n")["mapping"]
        self.call("POST /v1/builds/jars", apk.read_bytes(), **named)
        self.upload(profiles[0].read_bytes(), package="app")
        options = {"build": "b", "package": "app"}
        self.call("POST /v1/merges", options | {"dm": True})
        self.call("POST /v1/merges", options | {"package": "a*"})
        self.call("POST /v1/merges", options | {"package": "a*", "jars": ["none.apk"], "job": "x"})
        self.ask_about_art(options, "min_device_share")

    def use_recordings(self):
        options = {"build": "b", "method_threshold": 100}
        items = self.call("POST /v1/query/search", options, text="(", only="out")["items"]
        name = items[0]["java_name"].split("(")[0]
        self.upload(report([Sample((name,), 10**6)], "app"), package="other")
        self.assertTrue(self.call("GET /v1/top", build="b")["methods"])
        self.assertTrue(self.call("POST /v1/query/coverage", options)["misses"])
        self.assertTrue(self.call("POST /v1/query/why", options, name=name)["items"][0]["measured"])
        self.call("POST /v1/merges", {"build": "b", "format": "simpleperf"})
        self.call("POST /v1/merges", options | {"boot_image_merge": True, "admit_costly": 1})

    def use_mono(self):
        options = {"build": "b", "package": "mono", "format": "aprof"}
        self.upload(aot.profile(aot.numbered(range(3))), package="mono")
        self.call("POST /v1/merges", options | {"also_package": ["*"], "force_merge": True})
        self.call("POST /v1/query/what-if", options, sweep="min_device_share")
        [item, *_] = self.call("POST /v1/query/search", options)["items"]
        self.call("POST /v1/query/why", options, name=item["name"])

    def use_results(self):
        for result in self.call("GET /v1/results")["results"]:
            self.call("GET /v1/results/detail", id=result["id"])
        self.call("GET /v1/result", build="b", boot_image_merge=1)
        self.call("GET /v1/result/file", id=1, name="boot.prof")
        self.call("POST /v1/diff", **{"from": 1, "to": 2})
        self.call("POST /v1/diff", b"La/Unknown;", to=1)
        self.call("POST /v1/diff", b"", to=1, format="markdown", name="empty")
        sent = {"name": "classes", "base64": "YS5C"}
        self.call("POST /v1/diff", {"from": sent, "to": sent})
        self.call("POST /v1/results/pin", id=1)
        self.assertTrue(self.call("GET /v1/attention")["items"])
        self.call("DELETE /v1/results/pin", id=1)
        self.call("POST /v1/result/release", build="b", boot_image_merge=1, job="gated")
        job = {"build": "b", "boot_image_merge": True, "job": "gated"}
        self.call("POST /v1/merges", job | {"min_devices": 99, "max_growth": 1})
        self.call("POST /v1/result/reject", **job | {"boot_image_merge": 1})
        self.assertTrue(self.call("POST /v1/merges", job | {"max_growth": 1})["sizes"])
        self.call("DELETE /v1/jobs", **job | {"boot_image_merge": 1})

    def use_lists_and_removals(self):
        self.call("POST /v1/tokens", name="t", role="read", expires="1d")
        self.daemon.restart()
        self.run_jobs({"jobs": [{"name": "nightly", "every": "1h", "build": "b"}]})
        for what in "builds", "devices", "refusals", "jobs", "tokens", "files":
            self.assertTrue(self.call(f"GET /v1/{what}")[what])
        self.assertTrue(self.call("GET /v1/streams", build="b")["streams"])
        for path in "/v1/activity", "/v1/audit", "/v1/status", "/v1/whoami", "/metrics":
            self.call(f"GET {path}")
        for path in "/healthz", "/readyz", "/", "/web/{file}":
            self.call(f"GET {path}")
        self.call("DELETE /v1/tokens", name="t")
        self.call("DELETE /v1/files", name="denylist")
        self.call("POST /v1/devices/set-aside", device="d", reason="why")
        self.assertTrue(self.call("GET /v1/devices/set-aside")["devices"])
        self.call("POST /v1/devices/admit", device="d")
        self.call("POST /v1/devices/reset", device="d")
        self.call("DELETE /v1/devices", device="d")
        for status in 200, 404:
            self.call("DELETE /v1/builds", build="b", status=status)

    def use_an_agent(self):
        token = self.call("POST /v1/tokens", name="e", role="enrol", label="ring=a")["token"]
        plan = self.call("POST /v1/agent/enrolment", b"0" * 64, token=token, build="new")
        agent = {"token": re.search("credential (.*)", plan.decode())[1], "build": "new"}
        self.call("GET /v1/agent/plan", **agent)
        self.call("POST /v1/agent/credential", **agent)
        self.call("POST /v1/agent/report", trouble="something", **agent)
        for what in "devices", "tokens", "attention", "agents":
            self.call(f"GET /v1/{what}")
        self.call("DELETE /v1/tokens/with-devices", name="e")

    def use_retention(self):
        for number in range(10):
            self.daemon.upload(aot.profile(aot.numbered(range(3))), f"silent{number}", package="p")
        database.age(self.daemon, "devices", 2)
        self.daemon.reload({"retention": {"silent_devices": "1d"}})
        self.assertTrue(self.call("GET /v1/attention")["items"])
        for status in 200, 404:
            self.call("POST /v1/retention/confirm", status=status)

    def test_every_route_answers_as_described(self):
        self.start()
        self.answered = set()
        self.use_boot_profiles()
        self.use_an_app()
        self.use_recordings()
        self.use_mono()
        self.use_results()
        self.use_lists_and_removals()
        self.use_an_agent()
        self.use_retention()
        self.assertEqual(self.answered, {*OPERATIONS})


if __name__ == "__main__":
    unittest.main()
