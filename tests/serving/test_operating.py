"""Our own routes, the page, and the commands on a journal, with a server running."""

import base64
import json
import os
import re
import shutil
import subprocess
import sys

import pytest
from servers import KEY, serving

from glb_fast import server as server_module
from glb_fast.serving import Loop

NASTY = '<script>document.title="broken"</script>'


def command(*arguments, key=KEY):
    environment = os.environ | {"GLB_FAST_KEY": key}
    line = [sys.executable, "-m", "glb_fast.cli", *map(str, arguments)]
    return subprocess.run(line, env=environment, capture_output=True, text=True)


def answer(server, path, body=None):
    status, reply = server.ask(path, body)
    assert status in (200, 201), reply
    return json.loads(reply)


@pytest.fixture
def server(tmp_path):
    (tmp_path / "items.csv").write_text("id,price\n007,1\nlamp,20\nrug,3\n")
    options = "--window", "0.2", "--share", "0.5", "--unit", "user", "--catalogue", tmp_path / "items.csv"
    with serving(tmp_path, *options) as running:
        yield running


def test_a_launch_from_the_command_line(server, tmp_path):
    replies = [answer(server, "/v1/rank", {"context": {"user": n % 20}, "top": 2}) for n in range(40)]
    shown = {
        tuple(each["id"] for each in reply["actions"]) for reply in replies if reply["group"] == "baseline"
    }
    assert shown == {("007", "lamp")}
    assert server.rank()["group"] in ("learner", "baseline")
    server.wait_until(lambda: server.counts()["learned"] == 41)
    assert command("report", server.state).stdout.startswith("It is too early")

    assert "GLB_FAST_KEY" in command("share", server.state, 0.9, key="wrong").stderr
    command("share", server.state, 0.9)
    assert answer(server, "/v1/share") == {"share": 0.9}
    (tmp_path / "more.csv").write_text("id,price\nvase,5\n")
    command("put", server.state, tmp_path / "more.csv")
    command("drop", server.state, "007", "lamp", "rug")
    assert command("forget", server.state, "user", 3).stdout == "Deleted 2 decisions.\n"
    event = replies[0]["eventId"]
    assert json.loads(command("explain", server.state, event).stdout) == answer(server, f"/v1/events/{event}")
    assert command("rollback", server.state, "--since", "1h").stdout == "Voided 39 decisions.\n"
    assert server.counts()["rounds"] == 0
    assert [each["id"] for each in answer(server, "/v1/rank", {"top": 5})["actions"]] == ["vase"]

    command("backup", server.state, tmp_path / "one.db")
    (tmp_path / "two.db").write_bytes(server.ask("/v1/backup")[1])
    for name in "one.db", "two.db":
        command("share", tmp_path / name, 0.25)
        with Loop(tmp_path / name) as copy:
            assert (copy.share, list(copy.catalogue)) == (0.25, ["vase"])


def test_the_description_has_our_routes_and_each_needs_the_key(server, tmp_path):
    paths = answer(server, "/openapi.json")["paths"]
    described = {(path, method.upper()) for path, methods in paths.items() for method in methods}
    with Loop(tmp_path / "other.db") as loop:
        routes = [each for each in server_module.create_app(loop).routes if "personalizer" not in each.path]
    assert described == {(each.path_format, method) for each in routes for method in each.methods - {"HEAD"}}
    for path, method in described - {("/health", "GET")}:
        assert server.ask(path.format(event_id="e"), {} if method == "POST" else None, key="")[0] == 401


def test_the_page_keeps_text_as_text_in_a_browser(server, tmp_path):
    assert b"No decision has been settled" in server.ask("/")[1]
    for n in range(30):
        reply = answer(server, "/v1/rank", {"context": {"user": n, NASTY: NASTY}, "actions": [NASTY, "b"]})
        server.ask(f"/v1/events/{reply['eventId']}/reward", {"value": n % 2})
    server.ask("/v1/events/nobody/reward", {"value": 1})
    server.wait_until(lambda: server.counts()["learned"] == 30)
    password = "Basic " + base64.b64encode(f"me:{KEY}".encode()).decode()
    assert server.ask("/v1/share", key="", Authorization=password)[0] == 401
    status, page = server.ask("/?by=user", key="", Authorization=password)
    assert status == 200
    assert not re.search(rb"(src|href)=\"(?!data:)", page)
    if not shutil.which("chromium"):
        pytest.skip("needs Chromium")
    offline = "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1", "--disable-background-networking"
    browser = (
        "chromium",
        "--headless",
        "--no-sandbox",
        "--no-proxy-server",
        f"--user-data-dir={tmp_path}/profile",
    )
    address = server.url.replace("//", f"//me:{KEY}@")
    shown = subprocess.run(
        [*browser, *offline, "--dump-dom", address], capture_output=True, text=True, timeout=90
    )
    assert "<title>glb_fast</title>" in shown.stdout
    assert "&lt;script&gt;" in shown.stdout
    assert "<script" not in shown.stdout
    assert re.search(r"unknown rewards</td><td>1\s", shown.stdout)


def test_the_baseline_of_a_slate_is_its_slots_own(server):
    answer(server, "/v1/share", {"share": 0})
    slots = [{"id": "top"}, {"id": "side", "baselineAction": "a"}, {"id": "foot", "baselineAction": "d"}]
    reply = answer(
        server, "/personalizer/multislot/rank", {"actions": [{"id": n} for n in "abcd"], "slots": slots}
    )
    assert [slot["rewardActionId"] for slot in reply["slots"]] == ["b", "a", "d"]


def test_a_restart_does_not_bring_back_a_dropped_item(server, tmp_path):
    answer(server, "/v1/catalogue/drop", {"ids": ["lamp"]})
    server.process.kill()
    server.process.wait()
    with serving(tmp_path, "--catalogue", tmp_path / "items.csv") as again:
        assert {each["id"] for each in answer(again, "/v1/rank", {"top": 3})["actions"]} == {"007", "rug"}
