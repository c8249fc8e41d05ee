"""What search finds beyond the votes, and that export has the same names."""

import csv
import unittest

from e2e import model
from e2e.merging import MergeTest
from e2e.tiny_dex import dex, jar

BOOT, PRELOADED = "boot-image-profile.txt", "preloaded-classes"


class Search(MergeTest):
    def search(self, *words):
        items, total = [], 1
        while len(items) < total:
            answer = self.daemon.json("search", *words, "--limit=1000", f"--offset={len(items)}")
            items += answer["items"] + answer["unvoted"]["items"]
            total = answer["total"] + answer["unvoted"]["total"]
        return items

    def export(self, *words):
        return list(csv.DictReader(self.daemon.client("export", *words).stdout.splitlines()))

    def test_on_a_platform(self):
        jars, profiles = self.simulate()
        self.start()
        self.register(*jars)
        self.send_all(profiles)
        defined = model.read_code(jars).jar_of.keys()
        self.boot()
        voted = {row["name"] for row in self.export("--result=1")}
        included, *unused = sorted(name for name in defined - voted if "->" in name)
        result = self.boot(include=[included], method_threshold=50, preloaded_class_threshold=80)

        items = self.search("--result=2", "l")
        self.assertEqual({item["name"] for item in items}, defined | voted)
        self.assertEqual(len({(item["name"], item["file"]) for item in items}), len(items))
        rules = [item["rule"] == "no_votes" for item in items]
        self.assertEqual(rules, sorted(rules))
        answer = self.daemon.json("search", "--result=2", "l")
        self.assertEqual(answer["total"], rules.count(False))
        found = self.daemon.json("search", "--result=2", "lang", "--limit=1000")["unvoted"]["items"]
        in_signature = ["lang" not in item["name"].split("(")[0].lower() for item in found]
        self.assertEqual((in_signature, {*in_signature}), (sorted(in_signature), {False, True}))
        bare = self.daemon.request("POST", "/v1/query/search", result=2).json
        rows = self.export("--result=2")
        self.assertEqual({row["name"] for row in rows}, {*voted, included})
        self.assertEqual(bare["total"], len({(row["name"], row["file"]) for row in rows}))

        for words in (
            ["lang"],
            ["lang", "--only=in"],
            ["lang", "--only=out"],
            ["e", "--file=art-profile"],
            ["a", "--only=out", "--file", PRELOADED],
        ):
            with self.subTest(words):
                found = self.search("--result=2", *words)
                rows = self.export("--result=2", *words)
                self.assertTrue(found)
                self.assertEqual(
                    {
                        (r["name"], r["file"], r["selected"] == "true", r["flags"], r["rule"])
                        for r in rows
                    },
                    {(i["name"], i["file"], i["selected"], i["flags"], i["rule"]) for i in found},
                )
        rows = self.export("--result=2", "--only=in", "--file", BOOT)
        self.assertEqual({row["flags"] + row["name"] for row in rows}, {*result.lines(BOOT)})
        for rows in (
            [row for row in self.export("--result=2") if row["preloaded"] == "true"],
            self.export("--result=2", "--only=in", "--file", PRELOADED),
        ):
            self.assertEqual(
                {model.dotted(row["name"]) for row in rows}, {*result.lines(PRELOADED)}
            )

        [row] = self.export("--result=2", unused[0])
        self.assertEqual((row["package"], row["votes"], row["rule"]), ("", "0", "no_votes"))
        shown = self.daemon.client("search", "--result=2", unused[0]).stdout
        self.assertRegex(shown, r"\nno +0 .*\)\n$")
        answer = self.daemon.json("search", "--result=2", unused[0], "--only=in")
        self.assertEqual((answer["unvoted"]["total"], answer["nearest"]), (0, []))
        self.assertIn(
            unused[0],
            self.daemon.json("search", "--result=2", unused[0].replace("->", "->x"))["nearest"],
        )
        self.assertIn(
            "in or out", self.daemon.client("export", "--result=2", "--only=x", status=1).stderr
        )

    def test_a_name_of_two_dex_files_is_listed_once(self):
        both = ["La;->used()V", "La;->idle()V"]
        self.start()
        self.register("--package=app", self.file("base.apk", jar(dex(both))))
        self.register("--package=app", self.file("split.apk", jar(dex([*both, "La;->more()V"]))))
        self.daemon.upload(b"HLa;->used()V\n", package="app")
        words = "--build=b", "a"
        names = [item["name"] for item in self.search(*words)]
        self.assertEqual(names, ["La;->used()V", "La;", "La;->idle()V", "La;->more()V"])
        self.assertEqual(
            [row["name"] for row in self.export(*words) if row["votes"] == "0"], names[1:]
        )


if __name__ == "__main__":
    unittest.main()
