"""What submit and build add make of files, folders and pulled trees."""

import os
import unittest

from client.mock import Answer, ClientTest

SUBMIT = ("submit", "--build", "b")


class Submit(ClientTest):
    def pull(self, top):
        self.write(f"{top}/cur/0/com.mail/primary.prof", f"{top} mail")
        self.write(f"{top}/cur/10/com.maps/config.en.split.prof", f"{top} maps")
        self.write(f"{top}/ref/android/primary.prof", f"{top} server")
        self.write(f"{top}/cur/0/com.mail/primary.prof.lock", "1")
        self.write(f"{top}/cur/0/com.idle/primary.prof", "")

    def sent(self, key):
        return {body: query.get(key) for body, query in self.uploads().items()}

    def test_names_arrive_as_they_are(self):
        build, device = "google/oriole:14/UP1A+x&y=1#%41", "Zoë's phone"
        labels = ("--label", "a=b c", "--label", "gone=")
        self.client("submit", "--build", build, "--device", device, *labels, self.write("f", "1"))
        wanted = {"build": build, "device": device, "label": ["a=b c", "gone="]}
        self.assertEqual(self.uploads(), {"1": wanted})

    def test_the_device_is_the_name_less_its_extension(self):
        devices = {"a.prof": "a", "b.prof.gz": "b", "10.0.0.7:55.prof": "10.0.0.7:55", "c": "c"}
        devices["d.prof.zst"] = "d"
        for name in devices:
            self.write(f"in/{name}", name)
        self.client(*SUBMIT, "--device-from-name", "in")
        self.assertEqual(self.sent("device"), devices)

    def test_a_pulled_tree_gives_packages_and_a_summary(self):
        self.pull("p")
        self.write("p/.DS_Store")
        os.mkfifo(self.folder / "p/pipe")
        shown = self.client(*SUBMIT, "--device", "d", "p").stdout
        wanted = {"p mail": "com.mail", "p maps": "com.maps", "p server": "android"}
        self.assertEqual(self.sent("package"), wanted)
        self.assertEqual(
            shown,
            "Submitted 3 files of 3 packages from device d: 9 samples, 6 changed.\n"
            "Passed over 1 lock, 1 hidden file, 1 empty file, 1 special file.\n",
        )

    def test_the_folder_that_holds_a_tree_names_the_device(self):
        tops = {"lab/a": "a", "lab/b/profiles": "b", "lab/c/data/misc/profiles": "c"}
        for top in tops:
            self.pull(top)
        self.client(*SUBMIT, "--device-from-name", "lab")
        self.assertEqual({top: self.sent("device")[f"{top} mail"] for top in tops}, tops)

    def test_primary_is_nobodys_name(self):
        done = self.client(*SUBMIT, "--device-from-name", self.write("primary.prof"), status=2)
        self.assertIn("use --device", done.stderr)

    def test_an_idle_device_does_not_stop_the_others(self):
        self.write("idle/cur/0/com.idle/primary.prof", "")
        self.client(*SUBMIT, "--device-from-name", "idle", status=1)
        self.pull("busy")
        done = self.client(*SUBMIT, "--device-from-name", "idle", "busy")
        self.assertIn("idle holds nothing", done.stderr)
        self.assertEqual(len(self.server.requests), 3)

    def test_goes_on_after_a_missing_file(self):
        done = self.client(*SUBMIT, "--device", "d", "absent", self.write("f", "1"), status=1)
        self.assertIn("absent: No such file", done.stderr)
        self.assertEqual(list(self.uploads()), ["1"])

    def test_takes_a_pipe(self):
        self.client(*SUBMIT, "--device", "d", "/dev/stdin", stdin="piped")
        self.assertEqual(list(self.uploads()), ["piped"])

    def test_shows_progress_on_a_terminal_only(self):
        self.pull("p")
        self.assertIn("\r2 of 3 files", self.on_terminal(*SUBMIT, "--device", "d", "p"))
        self.assertEqual(self.client(*SUBMIT, "--device", "d", "p").stderr, "")


class BuildAdd(ClientTest):
    def test_takes_a_folders_code_by_content(self):
        self.write("jars/a.bin", b"PK\3\4")
        self.write("jars/deep/b", b"dex\n035\0")
        self.write("jars/c.jar", "notes")
        self.server.answer(
            Answer({"jars": [{"name": "a.bin", "role": "boot", "status": "no-dex"}]}),
            Answer({"jars": [{"name": "b", "role": "boot", "status": "added"}]}),
        )
        shown = self.client("build", "add", "b", "jars").stdout
        self.assertEqual([sent.query["name"] for sent in self.server.requests], ["a.bin", "b"])
        self.assertIn("Registered 1 file for build b.\nLeft out, for holding no dex: a.bin.", shown)

    def test_warns_of_two_files_with_one_name(self):
        jars = [self.write(f"{folder}/x.jar", b"PK\3\4") for folder in "ab"]
        statuses = "added", "replaced"
        self.server.answer(*(Answer({"jars": [{"name": "x.jar", "status": s}]}) for s in statuses))
        self.assertIn("named x.jar", self.client("build", "add", "b", *jars).stderr)


if __name__ == "__main__":
    unittest.main()
