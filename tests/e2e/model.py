"""The rules of docs/merging.md, as plainly as they can be put: by name, on sets.

A ballot is the set of facts that one package reported on one device. A fact is a tuple that starts
with its sort and a name: ("class", name), ("method", name), (letter, name), or
("call", name, pc, receiver). Options are keyed as in a job, but with files as lists of lines.
"""

import functools
import json
import re
import struct
import zipfile
from collections import Counter, defaultdict
from dataclasses import dataclass, field
from fnmatch import fnmatchcase

from e2e.harness import tool

LETTERS = {"H": "hot", "S": "startup", "P": "post_startup"}
PERCENT = 10_000  # shares have four decimals, and are compared as whole numbers
WHOLE = 100 * PERCENT
ART_JARS = {"core-oj.jar", "core-libart.jar", "okhttp.jar", "bouncycastle.jar", "apache-xml.jar"}
FINAL, NATIVE = 0x10, 0x100


@dataclass
class Code:
    jar_of: dict = field(default_factory=dict)  # by defined class and method
    clean: set = field(default_factory=set)


def uleb128s(data, at):
    value = shift = 0
    for byte in memoryview(data)[at:]:
        value, shift = value | (byte & 0x7F) << shift, shift + 7
        if byte < 0x80:
            yield value
            value = shift = 0


def read_dex(data, jar, code):
    def table(header_at, shape):
        count, start = struct.unpack_from("<II", data, header_at)
        return list(struct.iter_unpack(shape, data[start : start + count * struct.calcsize(shape)]))

    def parameters(at):
        count = struct.unpack_from("<I", data, at)[0] if at else 0
        return "".join(types[i] for i in struct.unpack_from(f"<{count}H", data, at + 4))

    text = re.compile(rb"[\x80-\xff]*[\0-\x7f]([^\0]*)")
    strings = [text.match(data, at)[1].decode() for (at,) in table(56, "<I")]
    types = [strings[i] for (i,) in table(64, "<I")]
    protos = [f"({parameters(at)}){types[result]}" for _, result, at in table(72, "<III")]
    methods = [f"{types[c]}->{strings[n]}{protos[p]}" for c, p, n in table(88, "<HHI")]
    for own, *_, members_at, _ in table(96, "<8I"):
        numbers = uleb128s(data, members_at)
        statics, others, *lists = (next(numbers) if members_at else 0 for _ in range(4))
        fields = [(next(numbers), next(numbers)) for _ in range(statics + others)]
        clean = all(access & FINAL for _, access in fields[:statics])
        for count in lists:
            index = 0
            for _ in range(count):
                index, access, _ = index + next(numbers), next(numbers), next(numbers)
                code.jar_of[methods[index]] = jar
                clean &= not access & NATIVE and "<clinit>" not in methods[index]
        code.jar_of[types[own]] = jar
        code.clean |= {types[own]} if clean else set()


def read_code(jars):
    code = Code()
    for jar in jars:
        with zipfile.ZipFile(jar) as archive:
            for name in archive.namelist():
                if name.endswith(".dex"):
                    read_dex(archive.read(name), jar.name, code)
    return code


def dump(profile, *jars):
    return json.loads(tool("dump", "--json", *(f"--apk={jar}" for jar in jars), profile).stdout)


def read_facts(profile, *jars):
    """By package, or None. Groups that match none of the jars are left out."""
    by_package = defaultdict(set)
    for group in dump(profile, *jars)["groups"]:
        if not group["matched"]:
            continue
        facts = by_package[group.get("package")]
        facts |= {("class", entry["name"]) for entry in group["classes"]}
        for method in group["methods"]:
            name = method["name"]
            facts.add(("method", name))
            facts |= {(letter, name) for letter in LETTERS if LETTERS[letter] in method["flags"]}
            for call in method.get("calls", []):
                seen = [entry["name"] for entry in call.get("types", [])] or [call["state"]]
                facts |= {("call", name, call["pc"], receiver) for receiver in seen}
    return by_package


def cast(uploads):
    """Unites (device, facts by package) into ballots by (device, package)."""
    ballots = defaultdict(set)
    for device, by_package in uploads:
        for package, facts in by_package.items():
            ballots[device, package] |= facts
    return ballots


def split_line(line):
    """Its letters and its name."""
    return re.fullmatch(r"(H?S?P?)([^+]*).*", line).groups()


@functools.cache
def wildcard(rule):
    meanings = {"**": "[^>]*", "*": "[^/;>]*", "?": "[^/;$>-]"}
    pieces = re.findall(r"\*\*|.", rule)
    return re.compile("".join(meanings.get(piece, re.escape(piece)) for piece in pieces))


def named_by(lines, names):
    """The letters that the lines give to each of the names that they match."""
    found = defaultdict(set)
    for letters, rule in map(split_line, lines):
        is_literal = not {"*", "?"} & set(rule)
        for name in {rule} & names if is_literal else filter(wildcard(rule).fullmatch, names):
            found[name] |= set(letters or "H")
    return found


def dotted(descriptor):
    return descriptor[1:-1].replace("/", ".")


class Election:
    """One selection over the names that some jars define."""

    def __init__(self, ballots, code, jars, options, for_app=False):
        self.code, self.options, self.for_app = code, options, for_app
        self.names = {name for name, jar in code.jar_of.items() if jar in jars}
        self.devices = len({device for device, _ in ballots})
        self.votes = Counter()
        self.backers = defaultdict(set)
        for (_, package), facts in ballots.items():
            for fact in facts:
                if fact[1] in self.names:
                    self.votes[fact] += 1
                    self.backers[fact].add(package)
        self.packages = len(set().union(*self.backers.values()))
        self.baseline = options.get("baseline") and named_by(options["baseline"], self.names)

    def share(self, option, default=0):
        return round(self.options.get(option, default) * PERCENT)

    def with_margins(self, threshold, is_in):
        """`is_in` is None if there is nothing to compare with."""
        if is_in is None or threshold == 0:
            return threshold
        if is_in:
            return threshold - self.share("margin")
        return min(threshold + self.share("entry_margin"), WHOLE)

    def passes(self, fact, top, threshold, baseline):
        backers = self.backers[fact]
        specials = dict(text.split(":") for text in self.options.get("special_package", []))
        threshold = min(
            [threshold, *(int(specials[name]) * PERCENT for name in backers & set(specials))]
        )
        threshold = self.with_margins(threshold, None if baseline is None else fact[1] in baseline)
        return backers & set(self.options.get("always_package", [])) or (
            WHOLE * self.votes[fact] >= threshold * top
            and WHOLE * len(backers) >= self.share("min_package_share") * self.packages
        )

    def elect(self, sort, threshold_of, baseline):
        facts = [fact for fact in self.votes if fact[0] == sort]
        top = self.devices if self.for_app else max(map(self.votes.get, facts), default=0)
        return {f[1] for f in facts if self.passes(f, top, threshold_of(f[1]), baseline)}

    def threshold(self, name):
        if self.for_app:
            return self.share("min_device_share")
        if "->" in name:
            return self.share("method_threshold", 10)
        if name in self.code.clean:
            return self.share("clean_class_threshold", 5)
        return self.share("class_threshold", 10)

    def letters(self, name):
        had = (self.baseline or {}).get(name)
        letters = set()
        for letter, word in LETTERS.items():
            threshold = self.with_margins(self.share(f"{word}_threshold"), had and letter in had)
            votes = self.votes[letter, name]
            if votes and WHOLE * votes >= threshold * self.votes["method", name]:
                letters.add(letter)
        upgrade = not self.for_app and self.options.get("upgrade_startup_to_hot", True)
        return letters | {"H"} if upgrade and "S" in letters else letters

    @functools.cached_property
    def excluded(self):
        return set(named_by(self.options.get("exclude", []), self.names))

    @functools.cached_property
    def chosen(self):
        """Each selected name's letters; a class has none."""
        chosen = {name: set() for name in self.elect("class", self.threshold, self.baseline)}
        for name in self.elect("method", self.threshold, self.baseline):
            if letters := self.letters(name):
                chosen[name] = letters
        for name, letters in named_by(self.options.get("include", []), self.names).items():
            chosen[name] = chosen.get(name, set()) | (letters if "->" in name else set())
        return {name: chosen[name] for name in chosen.keys() - self.excluded}

    def lines(self):
        names = sorted(self.chosen, key=lambda name: ("->" in name, name))
        lines = ["".join(x for x in LETTERS if x in self.chosen[name]) + name for name in names]
        return sorted(lines) if self.for_app else lines

    def preloaded(self):
        threshold = self.share("preloaded_class_threshold", 10)
        listed = self.options.get("preloaded_baseline")
        baseline = listed and {name for name in self.names if dotted(name) in listed}
        names = self.elect("class", lambda _: threshold, baseline) - self.excluded
        return sorted({*map(dotted, names)} - {*self.options.get("preloaded_classes_denylist", [])})

    def calls(self):
        """The call facts of the selected hot methods, settled as ART would."""
        sites = defaultdict(set)
        for (sort, name, *call), votes in self.votes.items():
            if (
                sort == "call"
                and "H" in self.chosen.get(name, ())
                and WHOLE * votes >= self.share("receiver_threshold") * self.votes["H", name]
            ):
                sites[name, call[0]].add(call[1])
        for site, seen in sites.items():
            if "missing_types" in seen:
                sites[site] = {"missing_types"}
            elif "megamorphic" in seen or len(seen) > 4:
                sites[site] = {"megamorphic"}
        return {("call", *site, receiver) for site, seen in sites.items() for receiver in seen}


def arts_share(files, code):
    names = {name for name, jar in code.jar_of.items() if jar in ART_JARS}
    classes = set(map(dotted, names))
    profile = [line for line in files["boot-image-profile.txt"] if split_line(line)[1] in names]
    preloaded = [line for line in files["preloaded-classes"] if line in classes]
    return {"art.boot-image-profile.txt": profile, "art.preloaded-classes": preloaded}


def boot_files(ballots, code, options):
    """The text files of a boot merge, as lists of lines. System server's jar is services.jar."""

    def matches(jar, globs):
        return any(fnmatchcase(jar, glob) for glob in globs)

    jars = {jar for jar in code.jar_of.values() if matches(jar, options.get("jars", ["*"]))}
    jars = {jar for jar in jars if not matches(jar, options.get("skip_jars", []))}
    files = {}
    if jars != {"services.jar"}:
        boot = Election(ballots, code, jars - {"services.jar"}, options)
        files = {"boot-image-profile.txt": boot.lines(), "preloaded-classes": boot.preloaded()}
        if jars & ART_JARS and jars - ART_JARS - {"services.jar"}:
            files |= arts_share(files, code)
        options = {key: options[key] for key in options.keys() & {"include", "exclude"}}
    if "services.jar" in jars:
        options = {"method_threshold": 0, "class_threshold": 0} | options
        files["art-profile"] = Election(ballots, code, {"services.jar"}, options).lines()
    return files
