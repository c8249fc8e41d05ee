"""Whatever is lost, repeated, killed or restored, the daemon ends with the snapshots' union."""

import os
import random
import shutil
import time
import unittest

from agent.phones import AgentTest, app_profile, flat_app_profile
from e2e.merging import bare_profile

APPS = ["new", "flat"]
SEEDS = range(1, 41 if os.environ.get("FLEETPROF_FULL") else 3)
STEPS = 14


class FaultsTest(AgentTest):
    def use_phone(self, grows):
        """Gives the phone new profiles. Unless it `grows`, they may lack what the last ones had."""
        chance = self.chance
        if not grows:
            self.groups, self.methods, self.calls = {}, set(), {}
        for _ in range(3):
            key = f"{chance.choice('ab')}.jar:{chance.choice(['android', 'x', 'y'])}"
            # Another checksum is a module's update, which replaces the jar.
            new = chance.choice([1, 1, 2]), set(), set()
            _, methods, classes = self.groups.setdefault(key, new)
            methods.update(chance.sample(range(60), chance.randrange(4)))
            classes.update(chance.sample(range(60), chance.randrange(3)))
        boot = bare_profile("016", [(key, *group) for key, group in self.groups.items()])
        self.current = [boot]
        self.agent.use(boot)
        self.methods.add(chance.randrange(60))
        # Two types in two versions of their dex file, which is as many as a call site holds.
        self.calls.setdefault(chance.randrange(6), set()).add(chance.randrange(2))
        flat = flat_app_profile(self.calls, 3 if grows else chance.choice([3, 4]))
        for app, profile in zip(APPS, [app_profile(self.methods), flat], strict=True):
            self.agent.save_app_profile(app, profile)
            self.current.append((profile, {"package": app}))

    def disturb(self, request):
        """Strikes a request now and then, before or after the daemon has seen it."""
        faults = [*[None] * 14, "lose", "lose answer", "repeat", "late", "kill", "crash"]
        fault = self.fault_chance.choice(faults)
        self.story.append(f"{request.path} {fault or ''}")
        if fault == "lose":
            self.late.append(request)
            return None
        answer = self.relay.forward(request)
        if fault == "repeat":
            return self.relay.forward(request)
        if fault == "late" and self.late:
            self.relay.forward(self.fault_chance.choice(self.late))
        if fault == "kill":
            self.process.kill()
        self.must_crash |= fault == "crash"
        self.late.append(request)
        return None if fault in ("lose answer", "kill", "crash") else answer

    def run_round(self, kill_after=None):
        self.must_crash = False
        self.process = self.agent.start("--now")
        if kill_after is not None:
            time.sleep(kill_after)
            self.process.kill()
        self.agent.finish(self.process, None)
        self.assertIn(self.process.returncode, [0, 1, 75, -9], self.agent.log)
        # The history is saved before the first upload.
        if any(request.path == "/v1/uploads" for request in self.agent.requests):
            self.taken += self.current
        if self.must_crash:
            self.daemon.kill()
            self.daemon.start()

    def harm_daemon(self):
        if self.backups and self.chance.random() < 0.6:
            self.story.append("restore the daemon")
            self.restore(self.chance.choice(self.backups))
        else:
            self.story.append("back up the daemon")
            self.backups.append(self.back_up())

    def harm_phone(self):
        state, saved = self.agent.state, self.agent.folder / "saved"
        harm = self.chance.choice(["kill", "kill", "damage", "roll back"])
        self.story.append(f"{harm} the phone")
        if harm == "kill":
            self.run_round(kill_after=self.chance.uniform(0, 0.06))
        elif harm == "damage":
            (state / self.chance.choice(["history", "account"])).write_bytes(b"\0" * 99)
        elif saved.exists():
            shutil.rmtree(state)
            saved.rename(state)
        else:
            shutil.copytree(state, saved)

    def play(self, seed, grows):
        """The phone's own state is harmed only if it `grows`: nothing else has what it forgets."""
        self.chance, self.fault_chance = random.Random(seed), random.Random(-seed)
        self.agent = self.start_fleet(agents={"apps": APPS})
        self.groups, self.methods, self.calls = {}, set(), {}
        self.taken, self.late, self.backups, self.story = [], [], [], []
        self.relay.disturb = self.disturb
        for _ in range(STEPS):
            self.use_phone(grows)
            self.run_round()
            if self.chance.random() < 0.35:
                self.harm_daemon()
            if grows and self.chance.random() < 0.5:
                self.harm_phone()

        self.relay.disturb = self.relay.forward
        self.agent.round()
        self.assertEqual(self.agent.round(), [], self.story)
        (self.agent.name,) = self.devices()
        with self.subTest(story=self.story):
            self.assert_stored(self.agent, *([] if grows else self.taken), *self.current)


for seed in SEEDS:
    for name, grows in ("growing", True), ("shrinking", False):
        setattr(FaultsTest, f"test_{name}_{seed}", lambda self, s=seed, g=grows: self.play(s, g))

if __name__ == "__main__":
    unittest.main()
