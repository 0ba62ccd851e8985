from concurrent.futures import ThreadPoolExecutor
from threading import Barrier

import pytest
from django.db import connection

from dashboard.models import Delivery
from dashboard.notify import delivering
from dashboard.notify.alerts import sweep
from tests.support.sealboard.alerting import poll


def at_once(work, times=4):
    start = Barrier(times)

    def run(_):
        start.wait()
        try:
            work()
        finally:
            connection.close()

    with ThreadPoolExecutor(times) as pool:
        list(pool.map(run, range(times)))


@pytest.mark.django_db(transaction=True)
def test_workers_that_sweep_and_deliver_at_once_send_one_message(alerts):
    poll({"shop/db": "foreign-key"})
    at_once(sweep.queue_alerts)
    alerts.clock.advance(31)
    at_once(sweep.queue_alerts)
    delivery = Delivery.objects.get()
    at_once(lambda: delivering.deliver_alert(delivery.pk))
    assert len(alerts.receiver.requests) == 1
