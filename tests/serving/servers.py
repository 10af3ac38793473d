"""A real server in a process of its own, on loopback."""

import http.client
import itertools
import json
import os
import subprocess
import sys
import time
from contextlib import closing, contextmanager

from prometheus_client.parser import text_string_to_metric_families

from glb_fast import logs
from glb_fast.serving import Loop

KEY = "open-sesame"
RANK = "/personalizer/v1.0/rank"
ACTIONS = [
    {"id": name, "features": [{"taste": name[0]}, {"facts": {"price": k}}]} for k, name in enumerate("abc")
]


class Server:
    def __init__(self, process, state):
        self.process, self.state = process, state
        self.url = process.stdout.readline().split()[-1]
        self.address = "127.0.0.1", int(self.url.rpartition(":")[2])

    def ask(self, path, body=None, key=KEY, **headers):
        body = json.dumps(body) if isinstance(body, dict) else body
        with closing(http.client.HTTPConnection(*self.address, timeout=30)) as connection:
            headers["Ocp-Apim-Subscription-Key"] = key
            connection.request("GET" if body is None else "POST", path, body, headers)
            reply = connection.getresponse()
            return reply.status, reply.read()

    def rank(self, **request):
        status, reply = self.ask(RANK, {"actions": ACTIONS, **request})
        assert status == 201, reply
        return json.loads(reply)

    def counts(self):
        families = text_string_to_metric_families(self.ask("/metrics")[1].decode())
        return {
            each.name.removeprefix("glb_fast_"): each.samples[0].value for each in families if each.samples
        }

    def wait_until(self, condition):
        for _ in range(600):
            if condition():
                return
            time.sleep(0.05)
        raise TimeoutError

    def settled(self):
        """Stops it, and gives each round's action and reward."""
        self.process.terminate()
        assert self.process.wait(30) == 0
        hours = itertools.count(time.time(), 3600)
        with Loop(self.state, clock=lambda: next(hours)) as loop:
            loop.settle()
        return [row for log in logs.read(self.state) for row in zip(log.names, log.rewards, strict=True)]


@contextmanager
def serving(folder, *options, key=KEY, **popen):
    command = [sys.executable, "-m", "glb_fast.cli", "serve", folder / "state.db", "--port", "0", *options]
    environment = os.environ | {"GLB_FAST_KEY": key}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment, **popen) as process:
        try:
            yield Server(process, folder / "state.db")
        finally:
            process.kill()
