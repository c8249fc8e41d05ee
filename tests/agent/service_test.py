"""Without --now, the agent waits for its time, a charger and an unmetered network."""

import gzip
import re
import struct
import time
import unittest

from agent.phones import STAND_IN, AgentTest, snapshot

METERED = f'"{STAND_IN}/dumpsys" "$@" | sed "s/NOT_METERED&//"; exit'
NEXT_ROUND = r"the next round is due in (\d+) minutes"


class ServiceTest(AgentTest):
    def setUp(self):
        super().setUp()
        self.agent = self.start_fleet()
        self.agent.use(snapshot(android=[1]))
        self.set_conditions()

    def set_conditions(self, charging="true", metered=False, on_snapshot=":"):
        script = f'[ "$1" != deviceidle ] || exec echo {charging}\n{on_snapshot}'
        self.agent.override("cmd", script)
        self.agent.override("dumpsys", METERED if metered else "")

    def make_due(self):
        now = int(time.time() * 1000)
        self.agent.state.mkdir(exist_ok=True)
        schedule = struct.pack("<5q", 1, now, now, 0, 1) + b"b"
        (self.agent.state / "schedule").write_bytes(gzip.compress(schedule))

    def serve_until(self, pattern):
        """Starts the service, as a boot does. Returns the first match after its opening line."""
        process = self.agent.start()
        try:
            self.first_wait = int(re.search(NEXT_ROUND, process.stderr.readline())[1])
            return pattern and next(filter(None, map(re.compile(pattern).search, process.stderr)))
        finally:
            process.terminate()
            self.agent.finish(process, None)

    def test_a_due_round_waits_for_a_charger_and_an_unmetered_network(self):
        self.make_due()
        self.set_conditions(charging="false")
        self.serve_until("waits for a charger")
        self.set_conditions(metered=True)
        self.serve_until("waits for an unmetered network")
        self.assertEqual(self.devices(), {})

        self.set_conditions()
        minutes = int(self.serve_until(NEXT_ROUND)[1])
        self.assertEqual([device["votes"] for device in self.devices().values()], [1])
        self.assertAlmostEqual(minutes, 24 * 60, delta=145)
        self.serve_until(None)
        self.assertAlmostEqual(self.first_wait, minutes, delta=2)

    def test_a_phone_that_cannot_tell_reports_that_and_sends_no_profile(self):
        self.make_due()
        self.set_conditions(charging="Unknown command")
        self.assertLessEqual(int(self.serve_until(NEXT_ROUND)[1]), 15)
        (device,) = self.devices().values()
        self.assertEqual((device["votes"], "charging" in device["trouble"]), (0, True))

    def test_a_round_that_is_killed_is_reported_and_backs_off(self):
        self.make_due()
        self.set_conditions(on_snapshot='kill -KILL "$PPID"')
        self.assertLessEqual(int(self.serve_until(NEXT_ROUND)[1]), 15)
        (device,) = self.devices().values()
        self.assertIn("crashed or was killed", device["trouble"])


if __name__ == "__main__":
    unittest.main()
