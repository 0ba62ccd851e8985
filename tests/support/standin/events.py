"""Events as client-go records them: repeats are counted on one object, and a burst is cut off."""

import time
from collections import Counter, defaultdict
from contextlib import suppress

from tests.support.kubernetes.api import ApiError
from tests.support.kubernetes.manifests import manifest
from tests.support.standin.limits import TokenBucket
from tests.support.standin.options import CLOCK_OFFSET
from tests.support.waiting import timestamp


class Recorder:
    def __init__(self, api):
        self._api = api
        self._names, self._counts = {}, Counter()
        self._allowances = defaultdict(lambda: TokenBucket(25, per_second=1 / 300))

    def record(self, sealed, reason, message):
        about = {key: sealed["metadata"][key] for key in ("namespace", "name", "uid", "resourceVersion")}
        series = about["uid"], reason, message
        self._counts[series] += 1
        if not self._allowances[about["uid"]].take():
            return
        name = self._names.setdefault(series, f"{about['name']}.{time.time_ns():x}")
        latest = {"count": self._counts[series], "lastTimestamp": timestamp(CLOCK_OFFSET)}
        if latest["count"] > 1:
            with suppress(ApiError):  # If it has expired, it is made again.
                self._api.patch("Event", about["namespace"], name, latest, manager=None)
                return
        event = manifest("v1", "Event", about["namespace"], name, reason=reason, message=message, **latest) | {
            "involvedObject": {"apiVersion": sealed["apiVersion"], "kind": sealed["kind"], **about},
            "firstTimestamp": latest["lastTimestamp"],
            "type": "Normal" if reason == "Unsealed" else "Warning",
            "source": {"component": "sealed-secrets"},
            "reportingComponent": "sealed-secrets",
        }
        with suppress(ApiError):
            self._api.create(event)
