"""Merges and questions that start from other options, and the commands that what-if prints."""

import json
import os
import random
import re
import shlex
import unittest

from e2e import aot, model
from e2e.harness import CLIENT, run
from e2e.measured_test import recording
from e2e.merging import MergeTest, bare_profile
from e2e.selection_test import SEEDS
from e2e.tiny_dex import dex, jar

TEXT = "boot-image-profile.txt"
PRELOADED = "preloaded-classes"
NIGHTLY = {"name": "nightly", "every": "1h", "build": "*", "boot_image_merge": True}
ODD = '-it\'s $a "b"'


class OptionsTest(MergeTest):
    def what_if(self, *words, **options):
        return self.daemon.json("what-if", *words, **options)

    def refusal(self, *words):
        return self.daemon.json(*words, status=1)["error"]["message"]

    def shell(self, command):
        """Runs the command as printed, in a folder of its own."""
        folder = self.folder / f"shell-{next(self.numbers)}"
        folder.mkdir()
        env = {
            "PATH": f"{CLIENT.parent}:{os.environ['PATH']}",
            "FLEETPROF_SERVER": f"unix:{self.daemon.socket}",
        }
        return json.loads(
            run("sh", "-c", command.replace(" ", " --json ", 1), env=env, cwd=folder).stdout
        )

    def assert_figures(self, answer, files, context=None):
        by_name = {file["name"]: file for file in files}
        file = by_name[answer["file"]]
        figures = file["methods"], file["classes"]
        self.assertEqual(figures, (answer["methods"], answer["classes"]), context)
        if answer["file"].endswith(TEXT):
            preloaded = by_name[answer["file"].replace(TEXT, PRELOADED)]["classes"]
            self.assertEqual(preloaded, answer["preloaded_classes"], context)

    def changes(self, answer):
        """Runs the answer's command. Returns what it says has changed; if nothing, nothing has."""
        report = self.shell(answer["command"])
        self.assertEqual(report["outcome"], "published", answer["command"])
        said = [w.split(" changed since")[0] for w in report["warnings"] if "changed since" in w]
        if not said:
            self.assert_figures(answer, report["files"], answer["command"])
        return said

    def assert_jobs_give_figures(self, answers):
        jobs = [
            a["job"] | {"name": f"job-{next(self.numbers)}", "force_merge": True} for a in answers
        ]
        self.run_jobs({"jobs": jobs})
        for answer, job in zip(answers, jobs, strict=True):
            [result] = self.daemon.request("GET", "/v1/results", job=job["name"]).json["results"]
            detail = self.daemon.request("GET", "/v1/results/detail", id=result["id"]).json
            self.assert_figures(answer, detail["files"], job)


class BootTest(OptionsTest):
    @classmethod
    def setUpClass(cls):
        cls.jars, cls.profiles = cls.simulate("--devices=6", "--methods=600")
        cls.classes = sorted(
            model.dotted(n) for n in model.read_code(cls.jars).jar_of if "->" not in n
        )

    def setUp(self):
        super().setUp()
        self.start()
        self.register(*self.jars)
        self.send_all(self.profiles[:4])
        self.deny = self.file("deny 'em", "\n".join(self.classes[::2]))

    def amount(self, *words):
        answer = self.what_if(*words)
        return answer["methods"], answer["classes"], answer["preloaded_classes"]


class Starting(BootTest):
    def test_a_configured_job_gives_its_options_and_its_files_on_disk(self):
        job = NIGHTLY | {"method_threshold": 40, "preloaded_classes_denylist": str(self.deny)}
        self.run_jobs({"jobs": [job]})
        deny, strict = f"--preloaded-classes-denylist={self.deny}", "--method-threshold=40"
        same = [
            ((), (deny, strict)),
            (("--method-threshold=70",), (deny, "--method-threshold=70")),
            (("--unset=preloaded-classes-denylist",), (strict,)),
            (("--unset=method-threshold",), (deny,)),
        ]
        amounts = [self.amount("--job=nightly", *given) for given, _ in same]
        self.assertEqual(amounts, [self.amount("--build=b", *spelled) for _, spelled in same])
        self.assertEqual(len(set(amounts)), len(same))
        found = [
            self.daemon.json("search", "a", "--only=in", *words)["total"]
            for words in (["--job=nightly"], ["--build=b", deny, strict], ["--build=b"])
        ]
        self.assertEqual((found[0] == found[1], found[0] == found[2]), (True, False))

        answer = self.what_if("--job=nightly", "--class-threshold=30")
        self.assertEqual(answer["options_from"], "the configured job nightly")
        self.assertEqual(answer["job"], job | {"class_threshold": 30})
        self.assertEqual(self.what_if("--build=b")["job"]["name"], "nightly-2")
        bare = self.boot(job="nightly")
        self.assertIsNone(bare.report["options"]["preloaded_classes_denylist"])
        self.assertIn("add --from-job nightly", str(bare.report["warnings"]))

        # A request gains no paths by starting from a job that has some.
        for route in "/v1/query/what-if", "/v1/merges":
            for more in {"exclude": str(self.deny)}, {"outputs": [{"name": "x", "baseline": "/p"}]}:
                answer = self.daemon.request(
                    "POST", route, json.dumps({"from_job": "nightly"} | more).encode()
                )
                self.assertIn("cannot name the path", answer.message)

        self.deny.unlink()
        self.assertIn("No such file", self.refusal("what-if", "--job=nightly"))
        self.assertEqual(self.amount("--job=nightly", *same[2][0]), amounts[2])
        self.send(self.profiles[0], build="c")
        self.assertIn("2 do; choose one with --build", self.refusal("what-if", "--job=nightly"))

    def test_another_job_gives_those_of_its_last_result(self):
        self.boot(job="ci", method_threshold=70)
        self.boot(job="ci", method_threshold=40, preloaded_classes_denylist=self.deny)
        self.boot(job="ci", method_threshold=90, min_devices=99, status=1)
        self.assertEqual(self.amount("--job=ci"), self.amount("--result=2"))
        self.register(*self.jars, build="c")
        self.send_all(self.profiles[4:], build="c")
        spelled = self.boot(build="c", method_threshold=40, preloaded_classes_denylist=self.deny)
        for start in {"from_job": "ci"}, {"from_result": 2}:
            result = self.merge(build="c", force_merge=True, **start)
            self.assertEqual((result.report["job"], result.texts), ("manual", spelled.texts))

        self.assertIn("no such job new", self.what_if("--build=b", "--job=new")["options_from"])
        self.assertIn('did you mean "ci"', self.refusal("merge", "--from-job=cii"))
        self.assertIn("another kind", self.refusal("merge", "--from-job=ci", "--format=aprof"))
        self.assertIn("no other kind", self.refusal("merge", "--from-result=1", "--format=aprof"))
        self.assertIn("no result 99", self.refusal("merge", "--from-result=99"))
        self.assertIn("does not go", self.refusal("merge", "--from-job=ci", "--from-result=1"))
        self.assertIn("do not go", self.refusal("what-if", "--from-job=ci", "--result=1"))
        for words in ["--unset=margn"], ["--unset=margin", "--margin=1"]:
            self.daemon.client("merge", "--from-job=ci", *words, status=2)

    def test_a_stored_file_is_read_at_its_newest_version(self):
        self.daemon.client("file", "put", "mine", self.lines_file(self.classes[:1]))
        self.boot(job="ci", preloaded_classes_denylist="stored:mine")
        before = self.what_if("--from-result=1")
        self.daemon.client("file", "put", "mine", self.deny)
        newest = self.amount("--build=b", f"--preloaded-classes-denylist={self.deny}")
        self.assertEqual([self.amount("--job=ci"), self.amount("--from-result=1")], [newest] * 2)
        self.assertLess(newest, self.amount("--result=1"))
        self.assertEqual(self.changes(before), ["A denylist, a rule file or a given baseline has"])
        self.daemon.client("file", "remove", "mine")
        self.assertEqual(self.amount("--from-result=2"), newest)

    def test_outputs_cannot_multiply_a_file_without_limit(self):
        self.boot(
            job="many", outputs=[{"name": f"o{n}", "jars": ["okhttp.jar"]} for n in range(64)]
        )
        large = self.file("large", "# A comment.\n" * 170_000)
        self.assertIn("over 128 MiB", self.refusal("merge", "--from-job=many", "--exclude", large))

    def test_the_baseline_is_inherited(self):
        self.boot(job="ci", method_threshold=30)
        steady = self.boot(job="ci", method_threshold=50, margin=15).texts
        self.assertNotEqual(steady, self.boot(job="bare", method_threshold=50, margin=15).texts)
        self.assertEqual(self.merge(from_job="ci", job="copy").texts, steady)
        self.boot(job="ci", method_threshold=90)
        self.assertEqual(self.merge(from_result=2, job="later").texts, steady)
        self.assertIn("the job nightly", self.what_if("--result=2")["warnings"][0])

    def test_a_result_without_its_denylist_gets_the_stored_one(self):
        self.boot(preloaded_classes_denylist="/dev/null")
        self.daemon.client("file", "put", "denylist", self.deny)
        answer = self.what_if("--result=1", "--unset=preloaded-classes-denylist")
        self.assertLess(answer["preloaded_classes"], self.amount("--result=1")[2])
        self.assertEqual(self.changes(answer), [])

    def test_a_reader_gets_no_files_and_no_rare_package(self):
        self.send(bare_profile("015", [("base.apk", 1, range(200), [])]), package="com.rare")
        self.boot(exclude=["# secret", "La;"])
        app = {"name": "app", "every": "1h", "build": "b", "package": "com.rare"}
        self.run_jobs(
            {
                "jobs": [app, app | {"name": "gone", "package": "com.gone"}],
                "packages": {"min_devices": 2},
            }
        )
        server = f"--server=http://127.0.0.1:{self.daemon.port}"

        def ask(role, *words):
            token = self.daemon.token(f"token-{next(self.numbers)}", role)
            return run(
                CLIENT, server, *words, "--json", env={"FLEETPROF_TOKEN": token}, status=None
            ).stdout

        for role, command in ("read", "what-if"), ("publish", "merge"):
            rare, gone = (ask(role, command, f"--from-job={job}") for job in ("app", "gone"))
            self.assertEqual((rare, "com." in rare, "no samples" in rare), (gone, False, True))
        self.assertEqual(
            self.what_if("--job=app", status=1)["error"]["message"].count("com.rare"), 1
        )
        answer = json.loads(ask("read", "what-if", "--result=1"))
        self.assertIsNone(answer["job"])
        self.assertIn("stored:NAME", answer["warnings"][0])
        self.assertIn("base64", self.what_if("--result=1")["job"]["exclude"][0])


class Printed(BootTest):
    def test_the_merge_says_what_has_changed(self):
        self.boot(job="ci", method_threshold=30)
        words = "--job=ci", "--margin=5", f"--preloaded-classes-denylist={self.deny}"

        def after(change, *more):
            answer = self.what_if(*words, *more)
            change()
            return self.changes(answer)

        self.assertEqual(after(lambda: None), [])
        self.assertEqual(
            after(lambda: self.deny.write_text("a.B")),
            ["A denylist, a rule file or a given baseline has"],
        )
        self.assertEqual(
            after(lambda: self.boot(job="ci", method_threshold=70), "--method-threshold=30"),
            ["The result that the margins compare with has"],
        )
        self.assertEqual(after(lambda: self.boot(job="ci"), "--margin=5")[0], "The options have")
        self.assertEqual(
            after(lambda: self.send(self.profiles[4], device=self.profiles[0].stem)),
            ["The samples have"],
        )
        self.assertEqual(
            after(lambda: self.register(self.file("x.jar", jar(dex(["Lx/X;->x()V"])))))[-1],
            "The registered code has",
        )
        command = self.what_if("--from-result=1")["command"]
        self.send_all(self.profiles[4:])
        report = self.shell(command)
        self.assertIn("the number of devices was 4, and is 6.", report["warnings"][0])
        self.assertIn(
            "as `fleetprof what-if`", self.refusal("merge", "--from-job=ci", "--expect=4-")
        )

    def random_selection(self, chance):
        rules = self.lines_file(
            [f"L{name.replace('.', '/')};" for name in chance.sample(self.classes, 9)]
        )
        choices = {
            "method_threshold": [0, 10, 33.4, 60],
            "class_threshold": [10, 50],
            "preloaded_class_threshold": [0.0001, 70],
            "special_package": [["android:1"], ["android:2.5", f"{ODD}:1"]],
            "upgrade_startup_to_hot": [False, True],
            "hot_threshold": [0, 66.6667],
            "margin": [5, 20],
            "budget_methods": [450],
            "skip_jars": [["ok*.jar"]],
            "preloaded_classes_denylist": [str(self.deny), "/dev/null", f"stored:{ODD}"],
            "exclude": [str(rules)],
            "include": [str(rules)],
        }
        return {key: chance.choice(choices[key]) for key in chance.sample(sorted(choices), 4)}

    def random_options(self, chance):
        options = self.random_selection(chance)
        if chance.random() < 0.3:
            options["outputs"] = [{"name": name} | self.random_selection(chance) for name in "xy"]
        return options

    def test_random_commands_and_jobs_give_the_printed_figures(self):
        self.daemon.client("file", "put", "--", ODD, self.lines_file(self.classes[::3]))
        self.daemon.client("file", "put", "denylist", self.lines_file(self.classes[::5]))
        for seed in range(max(len(SEEDS) // 20, 1)):
            with self.subTest(seed=seed):
                self.try_each_start(random.Random(seed), f"{ODD}{seed}")

    def try_each_start(self, chance, name):
        self.run_jobs({"jobs": [NIGHTLY | self.random_options(chance) | {"name": name}]})
        self.boot(job="ci", **self.random_options(chance))
        answers = []
        starts = "--build=b", "--job=ci", f"--job={name}", "--result={}", "--from-result={}"
        for start in starts * 2:
            result = chance.choice(self.daemon.request("GET", "/v1/results").json["results"])["id"]
            options = self.random_options(chance)
            unset = [f"--unset={k}" for k in self.random_selection(chance) if k not in options]
            answer = self.what_if(start.format(result), *self.words_for(options), *unset[:1])
            self.assertEqual(self.changes(answer), [], answer["command"])
            answers.append(answer)
        # Under a new name, a job has no baseline.
        self.assert_jobs_give_figures([a for a in answers if "margin" not in json.dumps(a["job"])])

    def test_hints_run_whatever_the_names(self):
        build = f"-{ODD}\\"

        def hints(text):
            return re.findall("`(fleetprof [^`]*)`", text)

        def attention(kind):
            return next(i for i in self.daemon.json("attention")["items"] if i["kind"] == kind)

        def hold():
            return self.boot(build=build, job=build, min_devices=9, status=1)

        self.send(self.profiles[0], build=build, device=build)
        jars = shlex.join(map(str, self.jars))
        [add] = hints(self.refusal("merge", f"--build={build}", "--boot-image-merge", "--margin=1"))
        self.assertEqual(attention("no_jars")["command"], add.replace("JAR...", "boot.zip"))
        self.shell(add.replace("JAR...", jars))
        self.shell(*hints(self.refusal("what-if", f"--build={build}", "--package=absent")))
        shown = self.daemon.client("what-if", f"--build={build}", "--exclude=/dev/null").stdout
        self.assertEqual(self.shell(re.search("To publish: (.*)", shown)[1])["build"], build)

        hold()
        self.assertEqual(self.shell(*hints(attention("held")["message"]))["result"], 2)
        for command in (
            lambda: attention("held")["command"],
            lambda: hints(self.refusal("pin", self.daemon.json("results")["results"][0]["id"]))[0],
        ):
            hold()
            self.assertFalse(self.shell(command())["held"])
        emptied = "--boot-image-merge", "--since=2100-01-01", f"--out={self.folder}/old one"
        stale = self.daemon.client("merge", f"--build={build}", *emptied, status=1)
        self.shell(*hints(stale.stderr))
        self.assertTrue((self.folder / "old one" / TEXT).exists())

        self.daemon.client("device", "set-aside", "--", build)
        self.assertEqual(self.shell(attention("set_aside")["command"])["total"], 1)
        reset, remove = hints(attention("set_aside")["message"])
        self.shell(reset)
        self.shell(remove)

        self.register(self.file("x.jar", jar(dex(["Lx/X;->x()V"]))), build="wrong jars")
        self.send(self.profiles[0], build="wrong jars")
        self.assertEqual(
            self.shell(*hints(self.refusal("what-if", "--build=wrong jars")))["total"], 1
        )


class Apps(OptionsTest):
    def test_mono(self):
        self.start()
        methods = [aot.Method(aot.Type("App", f"Shop.T{i % 3}"), f"M{i}") for i in range(12)]
        for i in range(4):
            self.send(aot.profile(methods[: 3 * i + 3]), device=f"d{i}", build=ODD, package="app")
        asked = self.what_if(
            f"--build={ODD}", "--job=ci", "--skip-type=-|T1$", "--min-device-share=50"
        )
        self.assertEqual((asked["methods"], self.changes(asked)), (6, []))
        for words, count in {
            ("--job=ci",): 6,
            ("--job=ci", "--unset=skip-type"): 9,
            ("--result=1", "--min-device-share=0"): 8,
        }.items():
            answer = self.what_if(*words)
            self.assertEqual((answer["methods"], self.changes(answer)), (count, []), words)
        self.assert_jobs_give_figures([answer])
        self.send(aot.profile(methods), device="d0", build=ODD, package="app")
        self.assertEqual(self.changes(answer), [])

    def test_a_job_over_many_apps(self):
        self.start()
        for package in "one", "two":
            self.register(
                f"--package={package}",
                self.file("base.apk", jar(dex(["La/B;->a()V", "La/B;->b()V"]))),
            )
            self.send(b"HSLa/B;->a()V\nHLa/B;->b()V\n", package=package)
        job = {"name": "apps", "every": "1h", "build": "b", "package": "*", "force_merge": True}
        job["exclude"] = [str(self.lines_file(["La/B;->b()V"]))]
        self.run_jobs({"jobs": [job]})
        self.assertIn("choose one with --package", self.refusal("what-if", "--job=apps"))
        answer = self.what_if("--job=apps", "--package=two")
        self.assertEqual((answer["methods"], answer["job"], self.changes(answer)), (1, job, []))
        self.assertEqual(self.changes(self.what_if("--result=1")), [])

        copy = self.merge(from_job="apps", job="copy")
        self.assertEqual(
            [copy.lines(f"{app}/baseline-prof.txt") for app in ("one", "two")],
            [["HSLa/B;->a()V"]] * 2,
        )
        self.assertIn("choose one with --package", self.refusal("what-if", "--job=copy"))
        self.assertEqual(self.what_if("--job=copy", "--package=one")["methods"], 1)

    def test_the_unnamed_app_with_recordings_and_awkward_files(self):
        self.start()
        self.register(self.file("base.apk", jar(dex(["La/B;->a()V", "La/B;->b()V"]))))
        self.send(b"HSLa/B;->a()V\n")
        self.send(recording({"a.B.b": 9}))
        live = self.what_if("--build=b", "--admit-costly=1")
        self.assertEqual((live["methods"], self.changes(live)), (2, []))
        kept = self.what_if("--result=1")
        self.assertEqual(self.changes(kept), [])
        self.send(recording({"a.B.a": 9}), device="other")
        self.assertEqual([self.changes(kept), self.changes(live)], [[], ["The samples have"]])

        large = self.what_if("--build=b", f"--exclude={self.lines_file(['#'] * 20000)}")
        self.assertEqual((large["job"], self.changes(large)), (None, []))
        piped = self.what_if("--build=b", "--exclude=/dev/stdin", input="La/B;")
        self.assertIn("such as stdin, saved", piped["warnings"][0])


if __name__ == "__main__":
    unittest.main()
