import base64
import json
import logging
from io import StringIO

import pytest
from django.core.management import CommandError, call_command
from django.db import connection

from dashboard.config.alerts import RouteConfig
from dashboard.models import Delivery
from dashboard.notify.alerts import sweep
from dashboard.notify.channels.webhook import signature_headers
from dashboard.system.logs import TextFormatter
from tests.support.sealboard.alerting import poll
from tests.support.servers.receivers import Receiver

FAILED, HEALTHY = {"shop/db": "foreign-key"}, {"shop/db": "healthy"}


@pytest.fixture
def queued(alerts):
    def queue(*answers):
        alerts.receiver.answers = list(answers)
        poll(FAILED)
        sweep.queue_alerts()
        alerts.clock.advance(31)
        sweep.queue_alerts()
        return Delivery.objects.first()

    return queue


def test_the_signature_is_that_of_the_standard_webhooks_example():
    route = RouteConfig(webhook_url="https://example.com", webhook_secret="whsec_MfKQ9r8GKYqrTwjUPD8ILPZIo2LaLaSw")
    headers = signature_headers(route.signing_key, "msg_p5jXN8AQM9LWM0D4loKWxJek", 1614265330, b'{"test": 2432232314}')
    assert headers["webhook-signature"] == "v1,g0hM9SsE+OTPJTGt/tmIKtSyZlE3uFJELVlNIOLJ1OE="


def test_a_failed_delivery_is_tried_again_with_growing_pauses_under_one_id(alerts, queued):
    alerts.configure(retry=50)
    delivery = queued(500, 503, 500)
    alerts.sweep()
    tries = [tick * 50 for tick in range(1, 10) if alerts.run(50, step=50)]
    assert tries == [50, 150, 350]
    assert {request.headers["webhook-id"] for request in alerts.receiver.requests} == {str(delivery.pk)}
    delivery.refresh_from_db()
    assert (delivery.error, delivery.due_at) == ("", None)


def test_retry_after_is_honoured(alerts, queued):
    queued((429, {"Retry-After": "120"}))
    assert len(alerts.run(100, step=50)) == 1
    assert len(alerts.run(50, step=50)) == 1


def test_a_receiver_that_hangs_is_timed_out(alerts, queued):
    alerts.configure(timeout=0.1)
    queued("hang")
    alerts.sweep()
    assert Delivery.objects.get(finished_at=None).error == "it did not answer in time"


def test_a_redirect_is_not_followed(alerts, queued):
    with Receiver() as elsewhere:
        queued(*((status, {"Location": elsewhere.url}) for status in (302, 307)))
        assert len(alerts.run(31)) == 2
        assert elsewhere.requests == []
    assert Delivery.objects.get().error == "it answered 307"


@pytest.mark.parametrize(("answers", "tries"), [([410], 1), ([400] * 3, 3), ([500] * 9, 3)])
def test_it_gives_up_on_a_rejected_message_and_on_an_old_one(alerts, queued, answers, tries):
    alerts.configure(give_up_after=60)
    queued(*answers)
    assert len(alerts.run(310)) == tries
    assert Delivery.objects.get(due_at=None).error == f"it answered {answers[0]}"


@pytest.mark.parametrize("status", [400, 413, 422])
def test_a_refused_message_is_replaced_by_its_title_and_link(alerts, queued, caplog, status):
    queued(status)
    full, short = (request.json for request in alerts.run(62))
    assert (short["title"], short["counts"], short["groups"]) == (full["title"], {"firing": 1}, [])
    assert short["text"].endswith(f"not accepted.\n{full['groups'][0]['url']}")
    assert f"was sent in short form, because it answered {status}" in caplog.text


def test_a_message_that_is_lost_is_logged_and_mentioned_once_in_the_next(alerts, queued, caplog, monkeypatch):
    monkeypatch.setattr(caplog.handler, "formatter", TextFormatter())
    queued(400, 400, 400)
    alerts.sweep()
    assert "Gave up on the alert to webhook of route ops, because it answered 400" in caplog.text
    poll(HEALTHY)
    [request] = alerts.run(62)
    assert request.json["missed"] == 1
    assert request.json["text"].endswith("1 earlier message could not be delivered.")
    poll({"shop/api": "foreign-key"})
    assert [request.json["missed"] for request in alerts.run(62)] == [0]


def test_a_refused_message_is_not_lost_to_an_outage_that_follows(alerts, queued):
    queued(413, 503, 413)
    assert [bool(request.json["groups"]) for request in alerts.run(62)] == [True, False, True, False]
    assert Delivery.objects.get(due_at=None).error == ""


def test_a_message_that_is_queued_in_the_released_format_is_delivered(alerts, queued):
    stored = json.loads(queued().message_json)
    del stored["missed"], stored["test"], stored["groups"][0]["secret_checked"]
    del stored["groups"][0]["findings"][0]["secret"]
    Delivery.objects.update(message_json=json.dumps(stored))
    assert [request.json["text"] for request in alerts.run()] == [stored["text"]]


def test_a_recovery_never_overtakes_the_failure_that_is_being_retried(alerts, queued):
    alerts.configure(retry=200)
    queued(500)
    alerts.sweep()
    poll(HEALTHY)
    assert alerts.announced(310) == [[("firing", "shop/db")], [("recovered", "shop/db")]]


def test_a_delivery_whose_worker_died_is_taken_up_again(alerts, queued):
    assert Delivery.objects.claim(queued().pk, 120)
    assert alerts.run(62) == []
    assert len(alerts.run(62)) == 1


def test_a_delivery_to_a_route_that_was_removed_ends(alerts, queued):
    queued()
    alerts.configure({"other": {"clusters": ["dev"]}})
    assert alerts.run() == []
    assert Delivery.objects.get(due_at=None).error == "it is no longer in the settings"


def test_a_password_in_the_webhooks_url_is_sent_as_basic_authentication(alerts, queued):
    alerts.configure({"ops": {"webhook_url": f"http://bot:p%40ss@{alerts.receiver.address}/hook?a=1"}})
    queued()
    [request] = alerts.run()
    assert request.path == "/hook?a=1"
    assert request.headers["authorization"] == f"Basic {base64.b64encode(b'bot:p@ss').decode()}"


def test_apprise_delivers_to_each_url_once_even_when_another_has_to_be_retried(alerts, queued):
    with Receiver() as mattermost:
        urls = [f"json://{alerts.receiver.address}/a", f"mmost://{mattermost.address}/{'t' * 26}"]
        alerts.configure({"ops": {"apprise": urls, "webhook_url": None}})
        mattermost.answers = [500]
        queued()
        [request] = alerts.run(62)
    assert request.json["type"] == "failure"
    assert request.json["title"].startswith("prod: shop/db failed")
    assert request.json["message"].endswith("https://sealboard.example.com/sb/clusters/prod/sealedsecrets/shop/db")
    assert ["shop/db failed" in each.json["text"] for each in mattermost.requests] == [True, True]


def test_no_url_or_secret_reaches_the_database_or_the_log(alerts, queued, caplog):
    with Receiver() as closed:
        pass
    route = {
        "apprise": [f"json://bot:HIDDEN@{address}/HIDDEN" for address in (alerts.receiver.address, closed.address)],
        "webhook_url": f"{closed.url}/HIDDEN",
        "webhook_secret": "HIDDEN" * 5,
    }
    alerts.configure({"ops": route})
    caplog.set_level(logging.DEBUG)
    queued(500)
    alerts.sweep()
    assert Delivery.objects.exclude(error="").count() == 3
    assert "alert to webhook of route ops will be tried again in 5 s, because it cannot be reached" in caplog.text
    with connection.cursor() as cursor:
        stored = []
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT * FROM {table}")
            stored += cursor.fetchall()
    assert "HIDDEN" not in caplog.text + str(stored)


def test_try_alerts_says_how_each_destination_took_it(alerts):
    alerts.configure({"ops": {"apprise": [f"json://{alerts.receiver.address}"]}})
    alerts.receiver.answers = [200, 404]
    out = StringIO()
    with pytest.raises(CommandError, match="Not every"):
        call_command("try_alerts", stdout=out)
    assert out.getvalue() == "ops, apprise 1: sent\nops, webhook: failed, because it answered 404\n"
    with pytest.raises(CommandError, match="these alert routes: ops"):
        call_command("try_alerts", "typo")
