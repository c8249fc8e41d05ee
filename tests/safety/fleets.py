"""Simulated fleets, and the faulty devices that tests add to them."""

from dataclasses import dataclass

from e2e import model
from e2e.merging import MergeTest, bare_profile


@dataclass(frozen=True)
class Dex:
    key: str
    checksum: int
    method_ids: int
    type_ids: int

    def profile(self, packages, methods, classes=(), checksum=None, version="016"):
        """The same sample for each package. `methods` may be a function of the package."""
        groups = [
            (
                f"{self.key}:{package}",
                self.checksum if checksum is None else checksum,
                methods(package) if callable(methods) else methods,
                classes,
            )
            for package in packages
        ]
        return bare_profile(version, groups, self.method_ids, self.type_ids)


def dex_files(profile):
    """By key, without the package."""
    found = {}
    for group in model.dump(profile)["groups"]:
        key = group["key"].partition(":")[0]
        found[key] = Dex(key, int(group["checksum"], 16), group["method_ids"], group["type_ids"])
    return found


def made_up(count, start=0):
    return [f"com.example.x{n}" for n in range(start, start + count)]


class FleetTest(MergeTest):
    """Has the jars, the dex files and the profiles of ten simulated devices."""

    @classmethod
    def setUpClass(cls):
        cls.jars, cls.profiles = cls.simulate("--devices=10", "--packages=6", "--methods=90000")
        cls.dex = dex_files(cls.profiles[0])

    def add_fleet(self, build="b"):
        self.register(*self.jars, build=build)
        self.send_all(self.profiles, build=build)

    def assert_same_result(self, actual, expected):
        self.assertEqual(actual.outcome, "published")
        self.assert_same_files(actual.texts, expected.texts)
        self.assertEqual(actual.bytes("boot.prof"), expected.bytes("boot.prof"))


def set_aside(result):
    return {entry["device"]: entry["reason"] for entry in result.report["set_aside"]}
