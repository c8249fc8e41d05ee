"""Small files that claim to be as huge as the default limits admit. FLEETPROF_FULL=1 runs all."""

import concurrent.futures
import gzip
import json
import os
import struct
import time
import unittest

from e2e import aot, crafted, recordings
from e2e.crafted import DESCRIPTORS, METHODS, first_classes, methods
from e2e.harness import DaemonTest, tool

slow = unittest.skipUnless("FLEETPROF_FULL" in os.environ, "takes up to a minute")

INFLATED_BYTES = 128 << 20
ITEMS = 16 << 20
SAMPLE_VOTES, SAMPLE_ITEMS = 5 << 15, 5 << 17
MOST_MB = 300
WORKERS = 4
HOT, STARTUP, ALL_FLAGS = 1, 2, 0xFFFF
MEGAMORPHIC = 7


def profile(groups, *words, **options):
    return crafted.profile([b"a.jar:%05d" % n for n in range(groups)], *words, **options)


def empty_bitmaps():
    record = methods(ALL_FLAGS, bytes(15 << 17))
    return profile(INFLATED_BYTES // len(record[METHODS]), 1 << 20, record)


def full_bitmaps():
    plane = SAMPLE_VOTES // 8
    bitmaps = b"\xff" * plane + b"\x55" * (14 * plane)
    return profile(ITEMS // SAMPLE_VOTES, SAMPLE_VOTES, methods(ALL_FLAGS, bitmaps))


def call_sites(items=ITEMS, per_group=SAMPLE_ITEMS):
    sites = b"".join(struct.pack("<HB", pc, MEGAMORPHIC) for pc in range(1023))
    count = per_group >> 10
    record = methods(HOT, (struct.pack("<HH", 1, 1023) + sites) * count)
    return profile(items // (count << 10), 65535, record)


def classes(items=ITEMS):
    return profile(items // 65535, 9, first_classes(65535))


def many_groups():
    return profile(41000, 256, methods(STARTUP, b"\xff" * 32))


def long_names():
    names = [b"L%s%03d;" % (b"a" * 994, n) for n in range(500)]
    listed = struct.pack("<H", 500) + b"".join(struct.pack("<H", len(n)) + n for n in names)
    sections = {DESCRIPTORS: listed} | first_classes(500, start=1)
    return profile(ITEMS // 500000, 9, sections, type_ids=1)


def gzipped_text():
    return gzip.compress(b"HLa;->%s()V\n" % (b"m" * 34) * 750000)


def gzipped_mono_profile():
    head = aot.HEADER + aot.image_record(0, "a") + aot.type_record(1, 0, "N.T")
    count = (8 << 20) // len(aot.method_record(0, 1, "m0000000")) - 9
    records = b"".join(aot.method_record(2 + n, 1, f"m{n:07}") for n in range(count))
    return gzip.compress(head + records + aot.END, 1)


def gzipped_recording(methods=299000):
    names = [f"a.C.m{n}" for n in range(methods)]
    stacks = [tuple(names[at : at + 100]) for at in range(0, methods, 100)]
    return gzip.compress(recordings.report(list(map(recordings.Sample, stacks)), "p"), 1)


class MemoryTest(DaemonTest):
    def peak_through_all_steps(self, body, status=200, form=None):
        """Each worker gets the file twice, and then it is folded, merged and removed."""
        daemon = self.start(workers=WORKERS)
        began = time.monotonic()

        def upload(number):
            # With `boot`, a repeat is not noticed, but united with the stored samples.
            query = {"package": "p"} if form else {"boot": 1}
            return daemon.upload(body, f"d{number % WORKERS}", **query).status

        with concurrent.futures.ThreadPoolExecutor(WORKERS) as pool:
            self.assertEqual(set(pool.map(upload, range(2 * WORKERS))), {status})
        if status == 200:
            options = {"package": "p", "format": form} if form else {"boot_image_merge": True}
            merge = json.dumps({"build": "b"} | options).encode()
            self.assertEqual(daemon.request("POST", "/v1/merges", merge).status, 200)
            self.assertEqual(daemon.request("DELETE", "/v1/devices", device="d0").status, 200)
        peak, seconds = daemon.peak_megabytes(), time.monotonic() - began
        print(f"{self.id()}: {len(body) // 1000} kB, peak {peak:.0f} MB, {seconds:.0f} s")
        return 0 if daemon.is_sanitized() else peak

    def test_empty_bitmaps(self):
        self.assertLess(self.peak_through_all_steps(empty_bitmaps()), 200)

    def test_a_heavy_upload_is_stored_like_any_other(self):
        daemon = self.start()
        for groups, changed in (40, 40), (41, 1):
            answer = daemon.upload(classes(groups * 65535)).json
            self.assertEqual((answer["samples"], answer["changed_samples"]), (groups, changed))
        tool("verify", daemon.place)

    def test_a_repeat_is_not_decoded_even_after_a_restart(self):
        body = classes(2 * 65535)
        self.assertEqual(self.start().upload(body).status, 200)
        self.daemon.stop()
        daemon = self.start(limits={"items": 70000})
        self.assertEqual(daemon.upload(body).json["samples"], 2)
        self.assert_refused(daemon.upload(body, "other"), 413, "too_large")

    def test_a_light_upload_is_united_with_a_heavy_sample(self):
        daemon = self.start()
        self.assertEqual(
            daemon.upload(call_sites(SAMPLE_ITEMS - 1024, SAMPLE_ITEMS - 1024)).status, 200
        )
        light = profile(1, 65535, first_classes(1))
        self.assertEqual(daemon.upload(light).json["changed_samples"], 1)
        tool("verify", daemon.place)

    @slow
    def test_small_uploads_to_large_samples_share_one_limit(self):
        """A worker takes them together, and each union is as large as the stored sample."""
        daemon = self.start(workers=1)
        devices = [f"d{number}" for number in range(32)]
        stored = profile(200, 9, first_classes(65535))
        for device in devices:
            self.assertEqual(daemon.upload(stored, device).status, 200)
        daemon.stop()
        daemon.start()
        more = profile(200, 9, methods(STARTUP, b"\1\0"))
        with concurrent.futures.ThreadPoolExecutor(len(devices)) as pool:
            answers = pool.map(lambda device: daemon.upload(more, device).json, devices)
            self.assertEqual({answer["changed_samples"] for answer in answers}, {200})
        if not daemon.is_sanitized():
            self.assertLess(daemon.peak_megabytes(), MOST_MB)

    @slow
    def test_full_bitmaps(self):
        self.assertLess(self.peak_through_all_steps(full_bitmaps()), MOST_MB)

    @slow
    def test_call_sites(self):
        self.assertLess(self.peak_through_all_steps(call_sites()), MOST_MB)

    @slow
    def test_classes(self):
        self.assertLess(self.peak_through_all_steps(classes()), MOST_MB)

    @slow
    def test_many_groups(self):
        self.assertLess(self.peak_through_all_steps(many_groups()), MOST_MB)

    @slow
    def test_long_names(self):
        self.assertLess(self.peak_through_all_steps(long_names()), MOST_MB)

    @slow
    def test_gzipped_text(self):
        self.assertLess(self.peak_through_all_steps(gzipped_text(), 400), MOST_MB)

    @slow
    def test_mono_methods(self):
        self.assertLess(self.peak_through_all_steps(gzipped_mono_profile(), form="aprof"), MOST_MB)

    @slow
    def test_recorded_methods(self):
        self.assertLess(
            self.peak_through_all_steps(gzipped_recording(), form="simpleperf"), MOST_MB
        )

    def test_what_would_take_more_is_refused(self):
        daemon = self.start()
        too_many_methods = profile(1, 1 << 19, methods(STARTUP, b"\xff" * (1 << 16)))
        for words, body in [
            ("655360 items", call_sites(1 << 20, 1 << 20)),
            ("163840 methods and classes", too_many_methods),
            ("750000 rules", gzip.compress(b"La;\n" * 750001)),
            ("32 MiB", gzip.compress(b"L%s;\n" % (b"a" * 1000) * 34000)),
            ("8 MiB", gzip.compress(aot.HEADER + bytes(8 << 20))),
            ("number over 300000", gzipped_recording(400000)),
        ]:
            self.assert_refused(daemon.upload(body, package="p"), 413, "too_large", words)


if __name__ == "__main__":
    unittest.main()
