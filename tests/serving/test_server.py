"""A real server on loopback, called by Microsoft's own clients and by hand."""

import http.client
import json
import os
import re
import signal
import subprocess
import sys
import time
from contextlib import closing, contextmanager

import pytest
from prometheus_client.parser import text_string_to_metric_families

import glb_fast
from glb_fast import logs
from glb_fast.serving import Loop

KEY = "open-sesame"
ACTIONS = [
    {"id": name, "features": [{"taste": name[0]}, {"facts": {"price": k}}]} for k, name in enumerate("abc")
]
RANK, REWARD = "/personalizer/v1.0/rank", "/personalizer/v1.0/events/{}/reward"
SLATE, LONG = "/personalizer/multislot/rank", [{"vector": [0.1] * 3200}]


class Server:
    def __init__(self, process, state):
        self.process, self.state = process, state
        self.url = process.stdout.readline().split()[-1]

    def ask(self, path, body=None, key=KEY, **headers):
        body = json.dumps(body) if isinstance(body, dict) else body
        with closing(http.client.HTTPConnection(self.url.removeprefix("http://"), timeout=30)) as connection:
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

    def settled(self):
        """Stops it, and gives each round's action and reward."""
        self.process.terminate()
        assert self.process.wait(30) == 0
        with Loop(self.state, clock=lambda: time.time() + 3600) as loop:
            loop.settle()
        return [row for log in logs.read(self.state) for row in zip(log.names, log.rewards, strict=True)]


@contextmanager
def serving(folder, *options):
    command = [sys.executable, "-m", "glb_fast.cli", "serve", folder / "state.db", "--port", "0", *options]
    environment = os.environ | {"GLB_FAST_KEY": KEY}
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=environment) as process:
        try:
            yield Server(process, folder / "state.db")
        finally:
            process.kill()


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    with serving(tmp_path_factory.mktemp("shared")) as server:
        yield server


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def test_microsofts_first_client(tmp_path):
    from azure.cognitiveservices.personalizer import PersonalizerClient, models
    from msrest.authentication import CognitiveServicesCredentials

    with serving(tmp_path, "--default-reward", "0.25") as server:
        client = PersonalizerClient(server.url, CognitiveServicesCredentials(KEY))
        actions = [models.RankableAction(**action) for action in ACTIONS]
        first = client.rank(models.RankRequest(actions=actions, context_features=[{"time": "noon"}]))
        assert first.ranking[0].id == first.reward_action_id
        assert sum(each.probability for each in first.ranking) == pytest.approx(1)
        client.events.reward(event_id=first.event_id, value=1.0)
        for event in ("shown", "hidden"):
            options = {"event_id": event, "defer_activation": True, "excluded_actions": ["a", "c"]}
            reply = client.rank(models.RankRequest(actions=actions, **options))
            assert [(each.id, each.probability) for each in reply.ranking] == [("b", 1), ("a", 0), ("c", 0)]
        client.events.activate("shown")
        with pytest.raises(models.ErrorResponseException) as refusal:
            client.rank(models.RankRequest(actions=actions * 2))
        assert "different ids" in refusal.value.error.error.message
        assert server.settled() == [(first.reward_action_id, 1), ("b", 0.25)]


def test_microsofts_second_client(tmp_path):
    from azure.ai.personalizer import PersonalizerClient
    from azure.core.credentials import AzureKeyCredential
    from azure.core.exceptions import ClientAuthenticationError

    with serving(tmp_path) as server:
        client = PersonalizerClient(server.url, AzureKeyCredential(KEY))
        single = client.rank({"actions": ACTIONS, "eventId": "a b/ü", "deferActivation": True})
        client.activate("a b/ü")
        client.reward("a b/ü", {"value": 0.5})
        slots = [
            {"id": "top", "baselineAction": "a", "features": [{"size": "large"}]},
            {"id": "side", "baselineAction": "b", "excludedActions": ["a", "c"]},
        ]
        slate = client.rank_multi_slot({"actions": ACTIONS, "slots": slots, "deferActivation": True})
        assert [slot["id"] for slot in slate["slots"]] == ["top", "side"]
        client.activate_multi_slot(slate["eventId"])
        client.reward_multi_slot(slate["eventId"], {"reward": [{"slotId": "side", "value": 1}]})
        with pytest.raises(ClientAuthenticationError):
            PersonalizerClient(server.url, AzureKeyCredential("wrong")).rank({"actions": ACTIONS})
        top = slate["slots"][0]["rewardActionId"]
        assert server.settled() == [(single["rewardActionId"], 0.5), (top, 0), ("b", 1)]


def test_it_learns_on_a_timer_and_resumes_after_a_kill(tmp_path):
    with serving(tmp_path, "--window", "1", "--epsilon", "1") as server:
        for k in range(150):
            drink = "ab"[k % 2]
            reply = server.rank(contextFeatures=[{"user": [{"likes": drink}]}], eventId=str(k))
            server.ask(REWARD.format(k), {"value": int(reply["rewardActionId"] == drink)})
        for _ in range(300):
            if server.counts()["learned"] == 150:
                break
            time.sleep(0.1)
        assert glb_fast.from_bytes(server.ask("/snapshot")[1]).rounds == 150
    with serving(tmp_path, "--epsilon", "0.001", "--confidence-scale", "0") as server:
        assert server.rank(eventId="149") == reply
        for drink in "ab":
            ranking = server.rank(contextFeatures=[{"user": [{"likes": drink}]}])["ranking"]
            assert max(ranking, key=lambda each: each["probability"])["id"] == drink
        server.process.send_signal(signal.SIGINT)
        assert server.process.wait(30) in (0, 130)
    with Loop(tmp_path / "state.db") as loop:
        assert (loop.learner.rounds, loop.learner.epsilon) == (150, 0.001)


@pytest.mark.parametrize("flag", ["", "--records"])
def test_it_begins_from_a_model_that_was_fitted_on_a_table(tmp_path, command, flag):
    rows = [
        f"{city},{k % 7},{arm},{int(arm == best)}"
        for k in range(60)
        for city, best in ("xa", "yc")
        for arm in "abc"
    ]
    (tmp_path / "log.csv").write_text("\n".join(["city,age,arm,reward", *rows]))
    command(f"fit log.csv --output model.glb {flag}")
    with serving(tmp_path, "--model", tmp_path / "model.glb", "--epsilon", "0") as server:
        actions = [{"id": name} for name in "cba"]
        for city, best in ("xa", "yc"):
            reply = server.rank(actions=actions, contextFeatures=[{"City": city}, {"age": 3}])
            assert reply["rewardActionId"] == best
        assert server.settled() == [("a", 0), ("c", 0)]
    command("fit state.db --output again.glb")
    assert glb_fast.load("again.glb").rounds == 2


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        (RANK, "{", 400, "truncated"),
        (RANK, b'{"actions": [{"id": "\xff"}]}', 400, "(?i)utf"),
        (RANK, {}, 400, "actions"),
        (RANK, {"actions": []}, 400, "actions"),
        (RANK, {"actions": [{"id": 1}]}, 400, "id"),
        (RANK, {"actions": ACTIONS, "excludedActions": list("abc")}, 400, "excludedActions"),
        (RANK, {"actions": ACTIONS, "eventId": "x" * 300}, 400, "256"),
        (RANK, {"actions": ACTIONS, "contextFeatures": [{"x": 1e300}]}, 400, "'x'"),
        (
            RANK,
            '{"actions": [{"id": "a", "features": [' + '{"a":' * 50 + "1" + "}" * 50 + "]}]}",
            400,
            "nest",
        ),
        (RANK, '{"contextFeatures": [{"a":' + "[" * 200_000, 400, "nested"),
        (
            "/personalizer/multislot/rank",
            {"actions": ACTIONS, "slots": [{"id": k} for k in "wxyz"]},
            400,
            "slot",
        ),
        (REWARD.format("e"), {"value": 1.5}, 400, "from 0 to 1"),
        (REWARD.format("e"), {"value": "1"}, 400, "value"),
        ("/personalizer/multislot/events/e/reward", {"reward": [{"slotId": "s", "value": 1}]}, 400, "slot"),
        (RANK, "", 400, "empty"),
        (RANK, {"actions": ACTIONS, "eventId": "a\nb"}, 400, "one line"),
        (SLATE, {"actions": ACTIONS, "eventId": "e", "slots": [{"id": "s"}]}, 400, "another call"),
        (SLATE, {"actions": ACTIONS * 400, "slots": [{"id": "s"}] * 100}, 400, "slots times"),
        (RANK, {"actions": [{"id": "a", "features": LONG}], "contextFeatures": LONG}, 400, "pairs"),
        ("/personalizer/v1.0/configurations/service", {}, 404, "Not Found"),
    ],
    ids=range(20),
)
def test_a_bad_request_is_told_why_and_changes_nothing(server, path, body, status, cause):
    server.rank(eventId="e")
    before = server.counts()
    got, reply = server.ask(path, body)
    assert got == status
    assert re.search(cause, json.loads(reply)["error"]["message"])
    assert all(server.counts()[name] == before[name] for name in ("decisions", "rewards"))


def test_an_oversized_body_is_refused_unread(server):
    assert server.ask(RANK, b"", **{"Content-Length": str(10**9)})[0] == 413
    assert server.ask(RANK, iter([b" " * (2**20 + 1)]))[0] == 413


def test_all_but_the_health_check_needs_the_key(server):
    for path, body in [(RANK, {"actions": ACTIONS}), ("/metrics", None), ("/snapshot", None)]:
        assert [server.ask(path, body, key)[0] for key in ("", KEY[:-1], "é")] == [401] * 3
    assert server.ask("/health", key="") == (200, b'{"status":"ok"}')


def test_it_will_not_leave_loopback_without_a_key(command, monkeypatch, tmp_path):
    monkeypatch.delenv("GLB_FAST_KEY", raising=False)
    monkeypatch.setattr("socket.create_server", lambda *_, **__: pytest.fail("it listened"))
    for host in ("0.0.0.0", "::", "''"):
        with pytest.raises(SystemExit, match="GLB_FAST_KEY"):
            command(f"serve state.db --host {host}")
    assert not list(tmp_path.iterdir())


def test_no_feature_is_lost_to_a_repeated_name(tmp_path):
    cart = [{"sku": "1", "count": 2}, {"sku": "2", "count": 1}]
    with serving(tmp_path) as server:
        actions = [{"id": "a", "features": [{"id": "theirs"}]}]
        server.rank(contextFeatures=[{"tag": "x"}, {"tag": [True, None]}, {"cart": cart}], actions=actions)
        server.settled()
    (log,) = logs.read(tmp_path / "state.db")
    assert log.contexts[0] == {"tag": ["x", "true"], "cart": {"sku": ["1", "2"], "count": [2, 1]}}
    assert log.played[0] == {"id": "a", "features.id": "theirs"}
