"""Holds the docs and the shell completion against each program's --help."""

import re
import shutil
import subprocess
import sys
import unittest

from client.mock import BUILD, SOURCE

PROGRAMS = {
    "fleetprof.1": BUILD / "client/fleetprof",
    "fleetprof-tool.1": BUILD / "daemon/tool/fleetprof-tool",
    "fleetprofd.8": BUILD / "daemon/fleetprofd",
}
CLIENT = PROGRAMS["fleetprof.1"]
EVERYWHERE = {"--help", "--version"}
OPTION = r"--[a-z][a-z-]*"


def output(*command):
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def options_in_help(program):
    """By command; "" has those of the program itself."""
    overview = output(program, "--help")
    commands = re.findall(r"(?m)^  ([a-z][a-z-]*(?: [a-z]+)?)  ", overview)
    options = {}
    for command in "", *commands:
        text = output(program, *command.split(), "--help")
        lines = [line for line in text.splitlines() if re.match("  -|Usage:", line)]
        names = " ".join(line.strip().split("  ")[0] for line in lines)
        options[command] = set(re.findall(OPTION, names)) - EVERYWHERE
    return options


def options_in_manual(page):
    text = (SOURCE / "docs/man" / page).read_text().replace("\\-", "-")
    options = {}
    for command, body in re.findall(r"(?ms)^\.S(?:H OPTIONS|S ([a-z -]+))(.*?)(?=^\.S[HS])", text):
        tags = " ".join(re.findall(r"(?m)^\.TP\n(.*)", body))
        options[command.strip()] = set(re.findall(OPTION, tags)) - EVERYWHERE
    return options


def complete(program, *words):
    script = """source "$0"; COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
        _fleetprof "$1" "${@: -1}" "${@: -2:1}"; echo "${COMPREPLY[@]}" """
    completion = SOURCE / "contrib/completion.bash"
    return set(output("bash", "-c", script, completion, program, *words).split())


class Manual(unittest.TestCase):
    maxDiff = None

    def test_generated_parts_are_up_to_date(self):
        command = [sys.executable, SOURCE / "contrib/update-docs", "--check", CLIENT]
        done = subprocess.run(command, capture_output=True, text=True)
        self.assertEqual(done.returncode, 0, done.stderr)

    def test_written_pages_have_the_commands_and_options_of_help(self):
        for page in "fleetprof-tool.1", "fleetprofd.8":
            with self.subTest(page):
                manual = options_in_manual(page)
                for command, options in options_in_help(PROGRAMS[page]).items():
                    self.assertEqual(manual.get(command), options, command)

    @unittest.skipUnless(shutil.which("groff"), "needs groff")
    def test_pages_format_without_warnings(self):
        for page in SOURCE.glob("docs/man/*.[18]"):
            done = subprocess.run(
                ["groff", "-man", "-Tutf8", "-ww", "-z", page], capture_output=True
            )
            self.assertEqual((done.returncode, done.stderr), (0, b""))


class ClientHelp(unittest.TestCase):
    def test_fits_100_columns(self):
        for command in options_in_help(CLIENT):
            lines = output(CLIENT, *command.split(), "--help").splitlines()
            self.assertLessEqual(max(map(len, lines)), 100, command)

    def test_shows_only_the_options_that_apply(self):
        options = options_in_help(CLIENT)
        questions = {"what-if", "search", "why", "tree", "packages", "convergence"}
        questions |= {"coverage", "export", "evaluate"}
        wanted = {
            "--job": {"merge", "fetch", "release", "reject", "job remove", "results", *questions},
            "--method-threshold": {"merge", *questions},
            "--filter-type": {"merge", "what-if", "search", "why"},
            "--min-devices": {"merge"},
            "--dm": {"merge"},
        }
        for option, commands in wanted.items():
            self.assertEqual(
                {name for name in options if option in options[name]}, commands, option
            )


class Completion(unittest.TestCase):
    def test_offers_every_command_and_its_options(self):
        for program in PROGRAMS.values():
            options = options_in_help(program)
            for command in options:
                with self.subTest(program=program.name, command=command):
                    words = command.split()
                    for at, word in enumerate(words):
                        self.assertIn(word, complete(program, *words[:at], word[:2]))
                    offered = complete(program, *words, "--") - EVERYWHERE
                    self.assertEqual(offered, options[""] | options[command])

    def test_offers_what_fits_the_place(self):
        places = {
            ("--server", "unix:s", "--json", "token", ""): {"add", "list", "revoke"},
            ("token", "add", "n", "--role", ""): {"enrol", "submit", "read", "publish", "admin"},
            ("token", "add", "n", "--role", "=", "r"): {"read"},
            ("merge", "--job", "status", "--force"): {"--force-merge"},
            ("merge", "--upgrade-startup-to-hot", ""): {"true", "false"},
            ("--token-file", ""): set(),
            ("submit", ""): set(),
        }
        for words, wanted in places.items():
            with self.subTest(words):
                self.assertEqual(complete(CLIENT, *words), wanted)


if __name__ == "__main__":
    unittest.main()
