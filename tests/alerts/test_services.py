"""Each service's own way to be urgent, with HTTP mocked; the real ntfy server; and what `check` says of them."""

import io
import json

import pytest
import requests

from gateway.commissioning.check_phones import ways_to_call
from gateway.outputs.phones import apprise_worker
from gateway.outputs.phones.sender import Notification
from tests.alerts.steps import MINUTE, acknowledged, crash, problems
from tests.rig.bench import configure
from tests.rig.ntfy import RealNtfy
from tests.rig.programs import eventually

TWILIO = f"twilio://AC{'a' * 32}:{'b' * 32}@+15550100000/+15550100001"
WHATSAPP = "whatsapp://{}token@12345/+15550100001"


class Http(list):
    """Every request, as text. None leaves this process."""

    answer = b'{"errcode": 0, "ok": true, "result": {"status": "ok"}}'
    refused = None

    def __call__(self, method, url, **options):
        content = options.get("json") or options.get("data")
        if isinstance(content, str | bytes):
            content = json.loads(content)
        self.append(f"{url} {options.get('params')} {json.dumps(content, ensure_ascii=False)}")
        response = requests.Response()
        response.status_code = 400 if self.refused and self.refused in url else 200
        response.raw = io.BytesIO(self.answer)
        return response

    def send(self, url, urgency, body="first line\nsecond line"):
        self.clear()
        notification = Notification("Ravi", url, "the title", body, urgency)
        self.receipt = apprise_worker.deliver(notification, apprise_worker.prepare(notification))
        return "\n".join(self)


@pytest.fixture
def http(monkeypatch):
    monkeypatch.setattr(requests.Session, "request", mock := Http())
    return mock


@pytest.mark.parametrize(
    ("url", "loud"),
    [
        ("tgram://123456789:abcdefg_hijklmnop/100", '"disable_notification": false'),
        (TWILIO, "Calls.json"),
        ("wecombot://key", '"mentioned_list": ["@all"]'),
        ("dingtalk://SECabc@abcdef/", '"isAtAll": true'),
        (f"pover://{'u' * 30}@{'a' * 30}", '"retry": 60, "expire": 240'),
        ("gotify://127.0.0.1/token", '"priority": 10'),
        ("bark://127.0.0.1/key", '"level": "critical", "call": 1'),
        (f"prowl://{'a' * 40}", '"priority": 2'),
        ("smseagle://token@127.0.0.1/+15550100001", '"highpriority": 1'),
    ],
)
def test_a_critical_alarm_is_louder_than_a_digest(http, url, loud):
    assert loud in http.send(url, "wake") and not (http.receipt.problem or http.receipt.unrung)
    assert "second line" in http[0]
    assert loud not in http.send(url, "quiet") and len(http) == 1


@pytest.mark.parametrize(
    ("url", "loud"),
    [(f"{TWILIO}?method=sms", "Calls.json"), (f"pover://{'u' * 30}@{'a' * 30}?priority=high", '"priority": "2"')],
)
def test_what_the_url_sets_is_kept(http, url, loud):
    assert loud not in http.send(url, "wake") and len(http) == 1


def test_a_call_that_twilio_refuses_does_not_repeat_its_sms(http):
    http.refused = "Calls.json"
    http.send(TWILIO, "wake")
    assert http.receipt.unrung and not http.receipt.problem


def test_a_refusal_inside_an_ordinary_answer_is_reported_with_its_whole_code(http):
    http.answer = b'{"errcode": 93000}'
    http.send("wecombot://wrong-key", "wake")
    assert http.receipt.problem.render() == "the service answered with error 93000"


def test_the_whatsapp_recipe_fills_its_template_with_one_line_that_fits(http):
    url = WHATSAPP.format("pond_alarm:") + "?:body=1&lang=en"
    assert '"text": "the title | first line | second line"' in http.send(url, "wake") and not http.receipt.flaw
    assert '"name": "pond_alarm", "language": {"code": "en"}' in http[0]
    assert "x" * 1000 not in http.send(url, "wake", "x" * 3000) and len(http) == 1


def rows(tmp_path, urls, ring):
    config = configure(tmp_path, contact=[{"name": name, "url": url} for name, url in urls.items()])
    return {row.device: " ".join(row.result) for row in ways_to_call(config, ring)}


def test_check_refuses_whatsapp_without_a_template_that_carries_the_text(tmp_path):
    urls = {
        "plain": WHATSAPP.format(""),
        "empty": WHATSAPP.format("pond_alarm:"),
        "twilio": TWILIO.replace("/+", "/w:+"),
    }
    found = rows(tmp_path, urls, False)
    assert all(found[name].startswith("FIX") and "template" in found[name] for name in urls)


def test_the_daemon_does_not_count_on_a_service_that_may_drop_the_message(farm, sent):
    sent.flawed.add("watch")
    bench = farm(["watch", "manager"])
    crash(bench)
    bench.run(5, stride=1)
    assert sent.woken() == ["watch", "manager"] and problems(bench) == ["watch: it may be dropped"]


@pytest.mark.parametrize("ring", [False, True])
def test_check_names_each_problem_and_the_phones_settings(tmp_path, ntfy, ring):
    ntfy.refuse.add("manager")
    urls = {"hook": f"json://127.0.0.1:{ntfy.port}/hook", "watch": ntfy.url("watch"), "manager": ntfy.url("manager")}
    found = rows(tmp_path, urls | {"typo": "tgram://["}, ring)
    assert found["typo"].startswith("FIX its url is not one that Apprise understands")
    assert found["manager"].startswith("FIX the service answered with error 403" if ring else "ok")
    for setting in ("Keep alerting for highest priority", "Instant delivery", "alarm volume", "Critical alerts"):
        assert (setting in found["watch"]) == ring
    assert ("Do Not Disturb" in found["hook"]) == ring
    assert [message["title"] for message in ntfy.messages] == ["eluru: test call"] * 2 * ring


def test_the_real_ntfy_takes_a_call_and_its_tap_and_its_quota_is_not_blamed_on_the_url(tmp_path, farm):
    with RealNtfy(tmp_path, "--visitor-message-daily-limit", "3") as server:
        ponds = [f"一号鱼塘{number:02}" for number in range(60)]
        bench = farm([{"name": "watch", "url": server.url("watch"), "language": "zh"}], ponds=ponds)
        crash(bench, *ponds)
        (call,) = server.on("watch")
        assert call["priority"] == 5 and all(name in call["message"] for name in ponds)
        server.tap(call)
        eventually(lambda: acknowledged(bench))
        bench.run(MINUTE)
        assert [message["priority"] for message in server.on("watch")] == [5, 2]
        found = rows(tmp_path, {"watch": server.url("watch")}, True)["watch"]
    assert found.startswith("FIX ntfy's daily quota is used up") and "The url is right" in found
