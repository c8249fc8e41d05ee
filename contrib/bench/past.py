"""A daemon with a simulated past: many builds, each with many apps, and a job for each of those.

The profiles are tiny and the devices few, since it is the number of rows that matters here.
"""

import json
import sys
from dataclasses import dataclass
from pathlib import Path

from bench.daemon import Daemon, Programs
from bench.inputs import read_all, simulate
from bench.load import Upload, send

PACKAGES_OF_A_DEVICE = 300
BUILDS_FOR_EACH_WITH_RESULTS = 10
CONNECTIONS = 32


@dataclass(frozen=True)
class Build:
    """What each build gets."""

    jars: Path
    boot_profile: bytes
    app_profile: bytes
    apps: int


def simulate_build(programs: Programs, apps: int) -> Build:
    packages = min(apps, PACKAGES_OF_A_DEVICE) * 3 // 2  # a device has about two thirds
    platform = simulate(programs, "--methods", 2000, "--packages", packages, "--devices", 1)
    app = simulate(programs, "--app", "--methods", 200, "--devices", 1)
    [boot_profile], [app_profile] = read_all(platform / "uploads"), read_all(app / "uploads")
    return Build(platform / "jars", boot_profile, app_profile, apps)


class Past:
    """`builds` has the names of the daemon's builds, the oldest first."""

    def __init__(self, daemon: Daemon, each: Build) -> None:
        self.daemon = daemon
        self.each = each
        self.builds: list[str] = []

    def add_apps(self) -> str:
        """Registers one more build, and uploads its apps' profiles."""
        name = f"build-{len(self.builds):03}"
        self.builds.append(name)
        self.daemon.client("build", "add", name, self.each.jars)
        uploads = []
        for app in range(self.each.apps):
            device = f"phone-{app // PACKAGES_OF_A_DEVICE}"
            query = f"build={name}&device={device}&package=com.example.app{app}"
            uploads.append(Upload(query, self.each.app_profile))
        send(self.daemon, uploads, CONNECTIONS)
        return name

    def add_boot_profile(self, build: str) -> None:
        send(self.daemon, [Upload(f"build={build}&device=phone-0", self.each.boot_profile)], 1)

    def add_build(self) -> str:
        """Registers one more, and uploads all its profiles. It merges nothing."""
        name = self.add_apps()
        self.add_boot_profile(name)
        return name

    def merge(self, **options: object) -> None:
        self.daemon.request("POST", "/v1/merges", json.dumps(options).encode())

    def fill(self, builds: int) -> None:
        """The apps' profiles are too small for a result, unless their merge is forced."""
        for _ in range(builds):
            self.add_apps()
        self.daemon.settle()
        for number, name in enumerate(self.builds):
            has_results = number % BUILDS_FOR_EACH_WITH_RESULTS == 0
            if has_results:
                print(f"merging build {number + 1} of {builds}", file=sys.stderr)
            # The apps come first, since each of their merges would look through the boot profile.
            self.merge(build=name, force_merge=has_results, package="*")
            self.add_boot_profile(name)
            self.merge(build=name, force_merge=has_results, boot_image_merge=True)
        self.daemon.settle()
