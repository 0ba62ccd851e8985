from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from django.db import connection, transaction
from django.db.models import F

from dashboard.models import Cluster
from dashboard.system import database
from tests.support.waiting import eventually

pytestmark = [
    pytest.mark.django_db(transaction=True),
    pytest.mark.skipif(connection.vendor != "sqlite", reason="only SQLite has a single writer"),
]


def raise_revision():
    with closing(connection), transaction.atomic():
        return Cluster.objects.update(revision=F("revision") + 1)


def test_writers_that_queue_for_sqlites_lock_do_not_block_its_holder_and_all_get_through():
    Cluster.objects.create(slug="prod")
    with ThreadPoolExecutor(20) as pool, transaction.atomic():
        writes = [pool.submit(raise_revision) for _ in range(20)]
        eventually(database._next_writer.locked)
        Cluster.objects.update(error="the holder of the lock does not queue again")
        assert Cluster.objects.get().revision == 0
    assert [write.result() for write in writes] == [1] * 20
    assert Cluster.objects.get().revision == 20
