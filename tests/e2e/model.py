"""The rules of docs/merging.md and review.md, as plainly as they can be put: by name, on sets.

A ballot is the set of facts that one package reported on one device. A fact is a tuple that starts
with its sort and a name: ("class", name), ("method", name), (letter, name), or
("call", name, pc, receiver). Options are keyed as in a job, but with files as lists of lines.
"""

import functools
import json
import math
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
BOOT, PRELOADED, SERVER = "boot-image-profile.txt", "preloaded-classes", "art-profile"
REPLACED_BY_BUDGET = {
    "budget_methods": "method_threshold",
    "budget_bytes": "method_threshold",
    "budget_preloaded": "preloaded_class_threshold",
}


@dataclass
class Code:
    jar_of: dict = field(default_factory=dict)  # by defined class and method
    clean: set = field(default_factory=set)
    size_of: Counter = field(default_factory=Counter)  # the bytes of each method's instructions

    def size(self, names):
        return sum(self.size_of[name] for name in names)

    def names_in(self, jars):
        return {name for name, jar in self.jar_of.items() if jar in jars}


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
                index, access, body_at = index + next(numbers), next(numbers), next(numbers)
                code.jar_of[methods[index]] = jar
                if body_at:
                    (units,) = struct.unpack_from("<I", data, body_at + 12)
                    code.size_of[methods[index]] = 2 * units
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
    return re.fullmatch(r"(?:{.*})?(H?S?P?)([^+]*).*", line).groups()


@functools.cache
def wildcard(rule):
    meanings = {"**": "(?:(?!->).)*", "*": "(?:(?!->)[^/;])*", "?": "[^/;$-]"}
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


def descriptor_of(dotted_name):
    return f"L{dotted_name.replace('.', '/')};"


def override(inherited, own):
    """The options of a named output, or of a merge that starts from another's."""
    replaced = {REPLACED_BY_BUDGET[key] for key in own.keys() & REPLACED_BY_BUDGET.keys()}
    return {key: inherited[key] for key in inherited.keys() - replaced} | own


@dataclass
class Filling:
    """How a budget filled one file."""

    forced: set
    ranked: list  # the best first
    winners: list  # those of `ranked` that are in
    cut: int  # how many of `ranked` were taken before one did not fit
    is_over: bool
    report: dict


class Election:
    """One selection over the names that some jars define."""

    def __init__(self, ballots, code, jars, options, for_app=False):
        self.code, self.jars, self.options, self.for_app = code, jars, options, for_app
        self.names = code.names_in(jars)
        self.devices = len({device for device, _ in ballots})
        self.devices_with = Counter(package for _, package in ballots)
        self.votes = Counter()
        self.backers = defaultdict(dict)  # each fact's votes by package
        for (_, package), facts in ballots.items():
            for fact in facts:
                if fact[1] in self.names:
                    self.votes[fact] += 1
                    self.backers[fact][package] = self.backers[fact].get(package, 0) + 1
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

    def specials(self, option):
        pairs = (text.split(":") for text in self.options.get(option, []))
        return [(package, round(float(share) * PERCENT)) for package, share in pairs]

    def top(self, sort):
        votes = (count for fact, count in self.votes.items() if fact[0] == sort)
        return self.devices if self.for_app else max(votes, default=0)

    def elect(self, sort, threshold_of, baseline):
        """The names that have enough votes, and those among them that a package forces in."""
        top, passing, forced = self.top(sort), set(), set()
        always = self.options.get("always_package", [])
        of_top, of_own = self.specials("special_package"), self.specials("special_package_share")
        packages_needed = self.share("min_package_share") * self.packages

        def reaches(name, votes, threshold, whole):
            is_in = None if baseline is None else name in baseline
            return votes and WHOLE * votes >= self.with_margins(threshold, is_in) * whole

        for name in [fact[1] for fact in self.votes if fact[0] == sort]:
            votes, backers = self.votes[sort, name], self.backers[sort, name]
            if backers.keys() & always:
                forced.add(name)
            if WHOLE * len(backers) < packages_needed:
                continue
            if reaches(name, votes, threshold_of(name), top):
                passing.add(name)
            for package, share in of_top:
                if package in backers and reaches(name, votes, share, top):
                    forced.add(name)
            for package, share in of_own:
                if reaches(name, backers.get(package), share, self.devices_with[package]):
                    forced.add(name)
        return passing | forced, forced

    def general_threshold(self, option):
        is_replaced = option in map(REPLACED_BY_BUDGET.get, self.options)
        return self.share(option, 0 if is_replaced else 10)

    def threshold(self, name):
        if self.for_app:
            return self.share("min_device_share")
        if "->" in name:
            return self.general_threshold("method_threshold")
        if name in self.code.clean:
            return self.share("clean_class_threshold", 5)
        return self.share("class_threshold", 10)

    def fill(self, sort, names, forced, baseline, most_lines, most_bytes=math.inf):
        bonus = (self.share("margin") + self.share("entry_margin")) * self.top(sort)

        def standing(name):
            return WHOLE * self.votes[sort, name] + bonus * (name in (baseline or ()))

        forced = forced & names
        ranked = sorted(
            names - forced,
            key=lambda name: (-standing(name), -self.votes["S", name], name.encode()),
        )
        lines, size = len(forced), self.code.size(forced)
        is_over = lines > most_lines or size > most_bytes
        winners, cut = [], len(ranked)
        for place, name in enumerate(ranked):
            if place > cut and standing(name) < standing(ranked[cut]):
                break
            if lines < most_lines and size + self.code.size_of[name] <= most_bytes:
                winners.append(name)
                lines, size = lines + 1, size + self.code.size_of[name]
            else:
                cut = min(cut, place)
        report = {
            "lines": lines,
            "code_bytes": size,
            "forced_lines": len(forced),
            "forced_code_bytes": self.code.size(forced),
            "lines_left_out": len(ranked) - len(winners),
            "last_votes": self.votes[sort, winners[-1]] if winners else 0,
        }
        return Filling(forced, ranked, winners, cut, is_over, report)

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
    def allowed(self):
        """The names that neither --exclude nor --restrict removes."""
        names = self.names - named_by(self.options.get("exclude", []), self.names).keys()
        if "restrict" not in self.options:
            return names
        named = named_by(self.options["restrict"], self.names)
        return {name for name in names if name in named or name.split("->")[0] in named}

    @functools.cached_property
    def included(self):
        return named_by(self.options.get("include", []), self.names)

    @functools.cached_property
    def elected_methods(self):
        return self.elect("method", self.threshold, self.baseline)

    @functools.cached_property
    def method_filling(self):
        passing, forced = self.elected_methods
        included = {name for name in self.included if "->" in name}
        names = {*filter(self.letters, passing), *included} & self.allowed
        limits = (self.options.get(key, math.inf) for key in ("budget_methods", "budget_bytes"))
        return self.fill("method", names, forced | included, self.baseline, *limits)

    @functools.cached_property
    def preloaded_filling(self):
        threshold = self.general_threshold("preloaded_class_threshold")
        listed = self.options.get("preloaded_baseline")
        baseline = listed and {*map(descriptor_of, listed)}
        passing, forced = self.elect("class", lambda _: threshold, baseline)
        denied = {*map(descriptor_of, self.options.get("preloaded_classes_denylist", []))}
        limit = self.options.get("budget_preloaded", math.inf)
        return self.fill("class", passing & self.allowed - denied, forced, baseline, limit)

    def budgets(self, file):
        """The filling of each file that has a budget. `file` is the name of the text profile."""
        fillings = {}
        if self.options.keys() & {"budget_methods", "budget_bytes"}:
            fillings[file] = self.method_filling
        if file == BOOT and "budget_preloaded" in self.options:
            fillings[PRELOADED] = self.preloaded_filling
        return fillings

    @functools.cached_property
    def chosen(self):
        """Each selected name's letters; a class has none."""
        classes, _ = self.elect("class", self.threshold, self.baseline)
        classes |= {name for name in self.included if "->" not in name}
        chosen = {name: set() for name in classes & self.allowed}
        passing, _ = self.elected_methods
        for name in *self.method_filling.forced, *self.method_filling.winners:
            chosen[name] = self.letters(name) if name in passing else set()
            chosen[name] |= self.included.get(name, set())
        return chosen

    def lines(self):
        names = sorted(self.chosen, key=lambda name: ("->" in name, name))
        lines = ["".join(x for x in LETTERS if x in self.chosen[name]) + name for name in names]
        return sorted(lines) if self.for_app else lines

    def preloaded(self):
        filling = self.preloaded_filling
        return sorted(map(dotted, [*filling.forced, *filling.winners]))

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
    names = code.names_in(ART_JARS)
    classes = set(map(dotted, names))
    profile = [line for line in files[BOOT] if split_line(line)[1] in names]
    preloaded = [line for line in files[PRELOADED] if line in classes]
    return {"art.boot-image-profile.txt": profile, "art.preloaded-classes": preloaded}


def boot_elections(ballots, code, options):
    """A boot merge's selections, by text profile. System server's jar is services.jar."""

    def matches(jar, globs):
        return any(fnmatchcase(jar, glob) for glob in globs)

    jars = {jar for jar in {*code.jar_of.values()} if matches(jar, options.get("jars", ["*"]))}
    jars = {jar for jar in jars if not matches(jar, options.get("skip_jars", []))}
    elections = {}
    if jars != {"services.jar"}:
        elections[BOOT] = Election(ballots, code, jars - {"services.jar"}, options)
        options = {key: options[key] for key in options.keys() & {"include", "exclude", "restrict"}}
    if "services.jar" in jars:
        options = {"method_threshold": 0, "class_threshold": 0} | options
        elections[SERVER] = Election(ballots, code, {"services.jar"}, options)
    return elections


def files_of(elections):
    """The text files of a boot merge, as lists of lines."""
    files = {name: election.lines() for name, election in elections.items()}
    if boot := elections.get(BOOT):
        files[PRELOADED] = boot.preloaded()
        if boot.jars & ART_JARS and boot.jars - ART_JARS:
            files |= arts_share(files, boot.code)
    return files


def boot_files(ballots, code, options):
    return files_of(boot_elections(ballots, code, options))


@dataclass
class Profile:
    """The names in files that ship together. None stands for a sort of file that is not there."""

    names: set | None = None
    preloaded: set | None = None
    idle_patterns: int = 0  # those that match nothing

    @classmethod
    def read(cls, code, lines=None, preloaded=None):
        profile = cls(None if lines is None else set())
        for line in lines or []:
            rule = split_line(line)[1]
            if rule.endswith("->*"):
                profile.names.add(rule[:-3])
                rule += "*(**)**"
            if {"*", "?"} & set(rule):
                names = code.size_of if "->" in rule else code.jar_of
                matched = {*filter(wildcard(rule).fullmatch, names)}
                profile.names |= matched
                profile.idle_patterns += not matched and not line.endswith("->*")
            else:
                profile.names.add(rule)
        if preloaded is not None:
            profile.preloaded = {*map(descriptor_of, preloaded)}
        return profile


def coverage(election, sort, names):
    """The percentage of the votes for facts of that sort that go to the names."""
    votes = {fact[1]: count for fact, count in election.votes.items() if fact[0] == sort}
    if names is None or not votes:
        return None
    return 100 * sum(votes[name] for name in votes.keys() & names) / sum(votes.values())


def scores(election, profile):
    """The figures of `evaluate`, on the election's votes and jars."""
    code, names, preloaded = election.code, profile.names, profile.preloaded
    lines = [*(names or ()), *(preloaded or ())]
    methods = {name for name in names or () if "->" in name}
    return {
        "methods": None if names is None else len(methods),
        "classes": None if names is None else len(names - methods),
        "preloaded_classes": None if preloaded is None else len(preloaded),
        "code_bytes": None if names is None else code.size(methods),
        "unknown_lines": sum(name not in code.jar_of for name in lines) + profile.idle_patterns,
        "other_jar_lines": sum(n in code.jar_of and n not in election.names for n in lines),
        "coverage_percent": coverage(election, "method", names),
        "startup_coverage_percent": coverage(election, "S", names),
        "class_coverage_percent": coverage(election, "class", names),
        "preloaded_coverage_percent": coverage(election, "class", preloaded),
    }
