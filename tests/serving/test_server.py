"""A real server on loopback, called by Microsoft's own clients and by hand."""

import gzip
import json
import re
import shutil
import signal
import subprocess

import pytest
from servers import ACTIONS, KEY, RANK, serving

import glb_fast
from glb_fast import logs
from glb_fast.serving import Loop

REWARD = "/personalizer/v1.0/events/{}/reward"
SLATE = "/personalizer/multislot/rank"
LONG = [{"vector": [0.1] * 3200}]


def tags(count, prefix=""):
    return [{"tags": [f"{prefix}{k}" for k in range(count)]}]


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
        server.wait_until(lambda: server.counts()["learned"] == 150)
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
        (
            RANK,
            {"actions": [{"id": "a", "features": tags(3000)}], "contextFeatures": tags(3000)},
            400,
            "pairs",
        ),
        (
            SLATE,
            {
                "contextFeatures": tags(9000),
                "actions": [{"id": str(k), "features": tags(2, k)} for k in range(1000)],
                "slots": [{"id": "s"}],
            },
            400,
            "all the actions make 27,012,001 pairs",
        ),
        (
            SLATE,
            {
                "contextFeatures": tags(9000),
                "actions": [{"id": str(k)} for k in range(100)],
                "slots": [{"id": str(k)} for k in range(100)],
            },
            400,
            "in each slot, make 1,800,200 pairs",
        ),
        (RANK, {"actions": ACTIONS, "excludeActions": ["a"]}, 400, "excludeActions"),
        (RANK, {"actions": [{"id": "a", "feature": []}]}, 400, "feature"),
        (SLATE, {"actions": ACTIONS, "slots": [{"id": "s", "excluded": ["a"]}]}, 400, "excluded"),
        (REWARD.format("e"), {"value": -1}, 400, "--family gaussian"),
        ("/personalizer/v1.0/configurations/service", {}, 404, "Not Found"),
    ],
    ids=range(27),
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


def test_underscores_and_nulls_are_no_features(tmp_path):
    features = [None, {"_debug": [[1], "x"], "user": [None, {"_id": 7, "age": 3}]}]
    with serving(tmp_path) as server:
        server.rank(contextFeatures=features, actions=[{"id": "a", "features": features}])
        server.ask(RANK, '{"actions": [{"id": "b", "features": [{"\\u005fhidden": 1}]}]}')
        server.settled()
    (log,) = logs.read(tmp_path / "state.db")
    assert log.contexts[0] == {"user": {"age": 3}}
    assert log.played == [{"user": {"age": 3}, "id": "a"}, {"id": "b"}]


def test_booleans_count_as_one_value_each(server):
    flags = [{f"flag {k}": True for k in range(800)}]
    assert (
        server.rank(contextFeatures=flags, actions=[{"id": "a", "features": flags}])["rewardActionId"] == "a"
    )


@pytest.mark.parametrize("preview", [1, 2, 3])
def test_every_preview_is_served(server, preview):
    assert server.ask(f"/personalizer/v1.1-preview.{preview}/rank", {"actions": ACTIONS})[0] == 201


@pytest.mark.parametrize(
    ("encoding", "body", "status", "cause"),
    [
        ("gzip", gzip.compress(json.dumps({"actions": ACTIONS}).encode()), 201, "ranking"),
        ("gzip", gzip.compress(b" " * 10**7), 413, "too large"),
        ("gzip", gzip.compress(b"{}")[:-3], 400, "gzip"),
        ("gzip", b"{}", 400, "gzip"),
        ("br", b"{}", 415, "Content-Encoding"),
    ],
    ids=range(5),
)
def test_a_compressed_body_is_read_or_refused_by_its_cause(server, encoding, body, status, cause):
    got, reply = server.ask(RANK, body, **{"Content-Encoding": encoding})
    assert (got, cause.encode() in reply) == (status, True)


def test_a_client_that_offers_to_upgrade_is_answered(server):
    body = json.dumps({"actions": ACTIONS})
    command = [
        "curl",
        "-sf",
        "--http2",
        "-H",
        f"Ocp-Apim-Subscription-Key: {KEY}",
        "-d",
        body,
        server.url + RANK,
    ]
    assert "rewardActionId" in json.loads(subprocess.check_output(command))


@pytest.mark.skipif(not shutil.which("javac"), reason="needs a JDK")
def test_javas_own_client_is_answered(server, tmp_path):
    (tmp_path / "Call.java").write_text("""
import java.net.URI;
import java.net.http.*;

class Call {
  public static void main(String[] given) throws Exception {
    var request = HttpRequest.newBuilder(URI.create(given[0])).header("Ocp-Apim-Subscription-Key", given[1])
        .POST(HttpRequest.BodyPublishers.ofString(given[2])).build();
    var reply = HttpClient.newHttpClient().send(request, HttpResponse.BodyHandlers.ofString());
    System.out.print(reply.statusCode());
  }
}""")
    command = ["java", tmp_path / "Call.java", server.url + RANK, KEY, json.dumps({"actions": ACTIONS})]
    assert subprocess.check_output(command) == b"201"


def test_a_web_page_can_neither_teach_nor_read_a_server_with_no_key(tmp_path):
    with serving(tmp_path, key="") as server:
        port = server.address[1]
        foreign = [
            {"Origin": "https://shop.example"},
            {"Origin": "null"},
            {"Origin": f"http://127.0.0.1:{port + 1}"},
            {"Host": f"shop.example:{port}"},
            {"Host": "127.0.0.1.shop.example"},
            {"Host": "shop", "Origin": "http://shop"},
        ]
        own = [
            {},
            {"Origin": server.url},
            {"Host": f"localhost:{port}"},
            {"Host": "[::1]"},
        ]
        for path, body, success in [(RANK, {"actions": ACTIONS}, 201), ("/snapshot", None, 200)]:
            assert {server.ask(path, body, **headers)[0] for headers in foreign} == {403}
            assert {server.ask(path, body, **headers)[0] for headers in own} == {success}
        assert server.counts()["decisions"] == len(own)
        assert server.ask(RANK, {"actions": ACTIONS}, Host="upstream")[0] == 201
        assert server.ask("/snapshot", Host="upstream")[0] == 403


def test_with_a_key_any_host_will_do(server):
    assert server.ask(RANK, {"actions": ACTIONS}, Host="ranker.shop.example")[0] == 201


def test_a_restart_keeps_the_flags_of_the_loop(tmp_path):
    for flags in (["--retention", "1e7", "--durable", "--window", "5"], ["--window", "7"], []):
        with serving(tmp_path, *flags) as server:
            server.rank()
    with Loop(tmp_path / "state.db") as loop:
        assert [loop.options[name] for name in ("retention", "durable", "window")] == [1e7, True, 7]
