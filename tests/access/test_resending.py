"""Every form that creates something, sent twice."""

import re
from concurrent.futures import ThreadPoolExecutor

import pytest
import requests
from django.contrib.auth.models import Group, User
from django.utils import timezone

from dashboard.models import Action, BulkAction, Grant, SealedSecret, Silence, Token
from tests.support.sealboard.principals import browser_client
from tests.support.sealboard.served import Served
from tests.support.sealboard.two_clusters import HEALTHY, store_two_clusters

GRANT = {"role": 1, "clusters": "*", "namespaces": "shop"}
ROW = {"grants-TOTAL_FORMS": 1, "grants-INITIAL_FORMS": 0} | {f"grants-0-{k}": v for k, v in GRANT.items()}
TOKEN = {"name": "ci", "lifetime": 90} | ROW
SILENCE = {"cluster": "prod", "namespace": "*", "name": "*", "hours": 1, "reason": "work"}
OBJECT = f"/clusters/prod/sealedsecrets/{HEALTHY}/db"


def fresh_copy(page):
    return {"csrfmiddlewaretoken": re.search(r'name="csrfmiddlewaretoken" value="(\w+)"', page.text)[1]}


def forms():
    prod, _ = store_two_clusters()
    row, group = SealedSecret.objects.get(cluster=prod, namespace=HEALTHY).pk, Group.objects.create(name="sre").pk
    return [
        ("/admin/dashboard/token/add/", TOKEN, Token),
        ("/admin/dashboard/grant/add/", GRANT | {"group": group}, Grant),
        ("/admin/dashboard/grant/add/", GRANT | {"group": group, "_popup": 1}, Grant),
        (f"/admin/auth/group/{group}/change/", {"name": "sre"} | ROW, Grant),
        ("/silences/new", SILENCE, Silence),
        (f"{OBJECT}/refresh", {}, Action),
        (f"{OBJECT}/resync", {}, Action),
        ("/clusters/prod/refresh", {}, Action),
        (f"/bulk?action=refresh&rows={row}", {}, BulkAction),
        ("/admin/dashboard/sealedsecret/", {"action": "resync", "index": 0, "_selected_action": row}, BulkAction),
        ("/admin/dashboard/cluster/", {"action": "refresh", "index": 0, "_selected_action": prod.pk}, Action),
    ]


def test_one_copy_of_a_form_works_once_and_a_fresh_copy_works_again(db, settings):
    settings.SEALBOARD = settings.SEALBOARD.model_copy(update={"allow_actions": ("resync",)})
    client, made = browser_client(enforce_csrf_checks=True), []
    for path, fields, model in (tried := forms()):
        first, second, before = fresh_copy(client.get("/")), fresh_copy(client.get("/")), model.objects.count()
        counts = []
        for copy in (first, first, second):
            assert client.post(path, fields | copy).status_code < 400, path
            counts.append(model.objects.count() - before)
            for job in (Action, BulkAction):  # one that is under way would be joined anyway
                job.objects.update(finished_at=timezone.now())
        made.append((path, counts))
    assert made == [(path, [1, 1, 2]) for path, *_ in tried]


@pytest.mark.parametrize(
    ("model", "fields"), [(User, {"username": "bob", "usable_password": "false"}), (Group, {"name": "sre"})]
)
def test_a_repeat_leads_to_what_was_made_and_not_to_an_error_about_its_name(db, model, fields):
    client, page = browser_client(), f"/admin/auth/{model._meta.model_name}/add/"
    form = fields | ROW | fresh_copy(client.get(page))
    assert client.post(page, form | {"_save": "Save"}).url == client.post(page, form | {"_continue": "Save"}).url
    assert Grant.objects.filter(namespaces="shop").count() == 1


def test_a_copy_that_was_refused_or_is_filled_in_differently_is_no_repeat(db):
    client = browser_client()
    form = SILENCE | fresh_copy(client.get("/"))
    assert client.post("/silences/new", form).status_code == 422
    store_two_clusters()
    client.post("/silences/new", form)
    client.post("/silences/new", form | {"name": "db"})
    assert Silence.objects.count() == 2


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
def test_of_copies_that_arrive_at_once_one_makes_a_token(request, database):
    if database == "postgresql":
        served = Served(example=True, database_url=request.getfixturevalue("postgres_server").new_database())
        served.run("manage", "migrate")
    else:
        served = Served(example=True)
    with served, requests.Session() as browser, ThreadPoolExecutor(6) as pool:
        form = TOKEN | fresh_copy(browser.get(served.link))
        url, cookies = f"{served.url}/admin/dashboard/token/add/", browser.cookies.get_dict()
        answers = pool.map(
            lambda _: requests.post(url, form, cookies=cookies, allow_redirects=False, timeout=60), range(6)
        )
        assert sorted(answer.status_code for answer in answers) == [200, *[302] * 5]
