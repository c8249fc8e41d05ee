"""How questions take names and options, and what they make of strangers' text."""

import csv
import re
import shlex
import unittest

from e2e import model
from e2e.harness import CLIENT
from e2e.merging import FilledTest

BOOT = "boot-image-profile.txt"
QUESTIONS = [("what-if",), ("tree",), ("search", "a"), ("packages",), ("convergence",), ("export",)]


class QuestionTest(FilledTest):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.code = model.read_code(cls.jars)

    def ask(self, *words):
        return self.daemon.json(*words, "--build=b")

    def refusal(self, *words):
        return self.daemon.json(*words, status=1)["error"]["message"]

    def a_method(self):
        """One that is in, has several parameters and no overload."""
        return next(
            item
            for item in self.ask("search", "java.lang.String, ", "--only=in")["items"]
            if sum(n.startswith(item["name"].split("(")[0] + "(") for n in self.code.jar_of) == 1
        )


class Names(QuestionTest):
    def test_every_spelling_finds_a_method(self):
        item = self.a_method()
        name, java = item["name"], item["java_name"]
        owner, _, method = java.split("(")[0].rpartition(".")
        self.assertEqual(owner, model.dotted(name.split("->")[0]))
        line = f"{item['flags']}{name}+]La/B;La/C;"
        whole = [name, line, java, java.replace(" ", ""), f"{owner}#{method}", f"{owner}::{method}"]
        for text in whole:
            self.assertEqual([i["name"] for i in self.ask("why", text)["items"]], [name], text)
        short = f"{owner.split('.')[-1]}.{method}"
        self.assertIn(name, [i["name"] for i in self.ask("why", short)["items"]])
        for text in *whole, short.upper(), name[5:-3]:
            self.assertIn(item, self.ask("search", text)["items"], text)

    def test_search_ranks_and_pages(self):
        items = self.ask("search", "a", "--limit=30")["items"]
        found = self.ask("search", "lang", "--limit=1000")["items"]
        ranks = [("lang" not in i["name"].split("(")[0].lower(), -i["votes"]) for i in found]
        self.assertEqual((ranks, ranks[0][0], ranks[-1][0]), (sorted(ranks), False, True))
        self.assertEqual(self.ask("search", "a", "--limit=9", "--offset=21")["items"], items[21:])
        strict = "search", "a", "--method-threshold=50"
        sides = [self.ask(*strict, f"--only={side}")["total"] for side in ("in", "out")]
        self.assertEqual((all(sides), sum(sides)), (True, self.ask("search", "a")["total"]))

    def test_each_level_of_the_tree_sums_to_its_parent(self):
        path, parent = [], self.ask("what-if")
        for level in "jar", "java-package", "class", None:
            children = self.ask("tree", *path, "--limit=1000")["children"]
            for key in "methods", "code_bytes":
                self.assertEqual(sum(child[key] for child in children), parent[key])
            parent = children[0]
            path.append(f"--{level}={parent['name']}")
        self.assertEqual(self.ask("why", parent["name"])["items"][0]["code_bytes"], parent[key])

    def test_a_nested_tree_holds_the_levels_below(self):
        def tree(**query):
            return self.daemon.request("POST", "/v1/query/tree", b'{"build": "b"}', **query).json

        jars = tree(nested=1)["children"]
        self.assertGreater(len(jars), 1)
        for jar in jars:
            inside, level = jar["inside"], tree(jar=jar["name"], limit=200)
            self.assertEqual(inside, {key: level[key] for key in (*inside, "children")})

    def test_an_unknown_name_gets_the_nearest(self):
        self.send(self.profiles[0], device="pixel-7", build="nightly-build")
        self.daemon.token("builder", "read")
        self.daemon.client("file", "put", "denylist", self.file("empty", "#"))
        self.boot(job="release")
        java = self.a_method()["java_name"]
        votes = csv.DictReader(self.daemon.client("export", "--build=b").stdout.splitlines())
        voted = {row["name"] for row in votes}
        unused = model.dotted(max(n for n in self.code.jar_of.keys() - voted if "->" not in n))
        out = f"--out={self.folder}/out"
        for words, meant in {
            ("why", "--build=b", "x" + java): java,
            ("why", "--build=b", unused + "x"): unused,
            ("tree", "--build=b", "--jar=okhtp.jar"): "okhttp.jar",
            ("what-if", "--build=b", "--file=art-profil"): "art-profile",
            ("diff", 1, 1, "--file=preloaded-clases"): "preloaded-classes",
            ("what-if", "--build=nigthly-build"): "nightly-build",
            ("merge", "--build=nigthly-build"): "nightly-build",
            ("devices", "--build=nigthly-build"): "nightly-build",
            ("build", "remove", "nigthly-build"): "nightly-build",
            ("device", "remove", "pixle-7"): "pixel-7",
            ("export", "--build=nightly-build", "--device=pixle-7", out): "pixel-7",
            ("fetch", "--build=b", "--boot-image-merge", "--job=relaese", out): "release",
            ("token", "revoke", "bulider"): "builder",
            ("what-if", "--build=b", "--exclude=stored:denylst"): "denylist",
        }.items():
            self.assertIn(f'did you mean "{meant}"', self.refusal(*words))
        self.assertEqual(self.ask("search", "x" + java)["nearest"][0], java)
        self.assertIn(
            'mean "android"', self.ask("what-if", "--special-package=andriod:1")["warnings"][0]
        )
        self.assertIn(
            "--boot-image-merge", self.refusal("fetch", "--build=b", "--job=release", out)
        )


class Options(QuestionTest):
    def test_questions_publish_nothing(self):
        for words in QUESTIONS:
            self.assertTrue(self.daemon.client(*words, "--build=b").stdout)
        self.assertEqual([self.daemon.json(what)["total"] for what in ("results", "jobs")], [0, 0])

    def test_the_command_and_the_job_publish_what_was_counted(self):
        self.daemon.client("file", "put", "no 'java'", self.file("rules", "Ljava/**;"))
        options = ["--method-threshold=40", "--hot-threshold=66.6667", "--jars=*o*.jar"]
        options += ["--upgrade-startup-to-hot=false", "--exclude=stored:no 'java'"]
        predicted = self.ask("what-if", *options)
        self.assertNotEqual(predicted["classes"], self.ask("what-if", *options[:-1])["classes"])
        program, *words = shlex.split(predicted["command"])
        self.assertEqual(program, CLIENT.name)
        self.daemon.client(*words)
        self.run_jobs({"jobs": [predicted["job"]]})
        published = [(r["methods"], r["classes"]) for r in self.daemon.json("results")["results"]]
        self.assertEqual(published, [(predicted["methods"], predicted["classes"])] * 2)

    def test_a_result_takes_other_thresholds_but_no_other_samples(self):
        self.boot(class_threshold=70, preloaded_class_threshold=5)
        kept = "--class-threshold=70", "--preloaded-class-threshold=5"
        then = self.ask("what-if", *kept, "--method-threshold=40")
        self.send(self.profiles[0], device="later")
        now = self.daemon.json("what-if", "--result=1", "--method-threshold=40")
        self.assertEqual(now, then | {"result": 1, "command": now["command"], "expect": None})
        self.assertIn("fixed", self.refusal("what-if", "--result=1", "--since=1d"))
        self.assertIn("ask about its build", self.refusal("convergence", "--result=1"))

    def test_what_cannot_be_answered_says_why(self):
        self.send(self.profiles[0], build="bare")
        self.register(*self.jars, build="unused")
        server_class = min(n for n, jar in self.code.jar_of.items() if jar == "services.jar")
        for words, cause in {
            ("what-if", "--build=bare"): "fleetprof build add",
            ("what-if", "--build=unused"): "fleetprof submit",
            ("what-if", "--build=b", "--package=absent"): "fleetprof packages",
            ("what-if", "--build=b", "--sweep=margin"): "must be method_threshold",
            ("what-if", "--build=b", "--sweep=class-threshold", "--file=art-profile"): "--jars",
            ("what-if", "--build=b", "--method-threshold=101"): "100",
            ("search", "--build=b", "a", "--only=both"): "in or out",
            ("why", "--build=b", "--jars=core-*", server_class): "services.jar",
        }.items():
            self.assertIn(cause, self.refusal(*words))
        for body in b"[]", b"{", b'{"build": 1}':
            self.assert_refused(self.daemon.request("POST", "/v1/query/tree", body), 400, "invalid")


class Strangers(QuestionTest):
    def send_as(self, package, device="d"):
        name = self.a_method()["name"]
        self.send(f"H{name}".encode(), device=device, package=package, boot=1)
        return name

    def test_csv_has_no_formulas(self):
        formulas = ["=1+1", "+1", "-1", "@SUM(A1)", ' =A1&"x",2']
        for package in *formulas, 'a,"b"':
            name = self.send_as(package)
        rows = csv.DictReader(self.daemon.client("export", "--build=b", name).stdout.splitlines())
        odd = {row["package"] for row in rows if not re.match("android|com", row["package"])}
        self.assertEqual(odd, {'a,"b"', *("'" + formula for formula in formulas)})

    def test_no_name_steers_a_terminal(self):
        name = self.send_as("p\u202e", "d\u202e")
        self.boot()
        stray = self.file("stray", "La/\u202e;\n")
        for words in [
            ("devices",),
            ("results", 1),
            ("packages", "--build=b"),
            ("why", "--build=b", name),
            ("export", "--build=b", name),
            ("diff", stray, 1, "--java-package=a"),
            ("diff", stray, 1, "--java-package=a", "--markdown"),
        ]:
            output = self.daemon.client(*words).stdout
            self.assertEqual(("\u202e" in output, "\\u202e" in output), (False, True), words)

    def test_markdown_has_no_markup_of_theirs(self):
        lines = self.boot().lines(BOOT)
        theirs = ["L<img>|[a](b)*/```;", "Lwww/example/com/A;"]
        text = self.daemon.client("diff", self.lines_file(lines + theirs), 1, "--markdown").stdout
        blocks = re.findall(r"(?ms)^```diff\n(.*?)^```\n", text)
        self.assertEqual(blocks, [f"- {line}\n" for line in theirs])
        for package in r"\<img\>\|\[a\]\(b\)\*", r"www\.example\.com":
            self.assertIn(f"| {package} | 0 | 1 | 0 |\n", text)
            self.assertIn(f": {package}\n", text)

    def test_a_rare_package_has_no_name_for_a_reader(self):
        name = self.send_as("secret.app")
        self.daemon.reload({"packages": {"min_devices": 2}})
        self.boot()
        questions = {"packages": {"cost": 1}, "why": {"name": name}, "export": {}}
        with self.daemon.connect_tcp(self.daemon.token("reader", "read")) as reader:
            for question, query in questions.items():
                words = "POST", f"/v1/query/{question}", b'{"build": "b"}'
                self.assertIn(b"secret.app", self.daemon.request(*words, **query).body)
                for subject in {}, {"result": 1}:
                    answer = reader.request(*words, **query, **subject)
                    self.assertEqual(answer.status, 200)
                    self.assertNotIn(b"secret", answer.body)


if __name__ == "__main__":
    unittest.main()
