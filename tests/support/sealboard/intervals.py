# Short enough for quick tests, and long enough that a busy machine does not make a healthy cluster stale.
# Shorter ones make the whole run slower, because every poller then uses more CPU while its test waits.
QUICK = {
    "sweep": 0.5,
    "heartbeat": 1,
    "watch": 2,
    "freshness": 12,
    "lease": 12,
    "request": 10,
    "retry": 0.5,
    "timed_list": 0.5,
    "recheck_access": 2,
    "settle": 0.02,
    "confirm": 3,
    "refresh": 0.1,
    "fleet": 0.3,
    "probe": 0.02,
    "probe_retry": 1,
    "owners": 1,
    "action_poll": 0.03,
    "action_grace": 0.5,
}
# For tests that wait for staleness or for a lease to run out.
IMPATIENT = QUICK | {"heartbeat": 0.5, "watch": 1, "freshness": 4, "lease": 3, "request": 2}
