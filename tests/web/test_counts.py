"""Every count is the length of the list behind it, and no count looks better than what it counts."""

import re

import pytest

from dashboard import queries
from dashboard.diagnosis.cluster.coverage import Gap
from dashboard.diagnosis.objects.snapshot import SECRET
from dashboard.models import Cluster, SealedSecret
from tests.actions.helpers import ask
from tests.diagnosis import builders as b
from tests.support.sealboard.principals import browser_client, token_client
from tests.support.sealboard.stored import make_stale
from tests.web.reading import Page, text_of
from tests.web.scenes import DB_PAGE, poll

UNTRACKED = {"managed_fields": None}


def pair(name, namespace="shop", **secret):
    return [b.sealed(name=name, namespace=namespace), b.secret(name=name, namespace=namespace, **secret)]


def one_of_each(namespace):
    """Clean, unchecked, drifted, failed and pending objects, in numbers that differ."""
    makers = [
        lambda name: pair(name, namespace),
        lambda name: pair(name, namespace, **UNTRACKED),
        lambda name: [b.sealed(name=name, namespace=namespace)],
        lambda name: [b.sealed(b.DECRYPT, name=name, namespace=namespace)],
        lambda name: [b.sealed(name=name, namespace=namespace, status=None, when=b.LATER)],
    ]
    return [each for kind, make in enumerate(makers) for copy in range(kind + 1) for each in make(f"s{kind}-{copy}")]


def with_an_error():
    return [*pair("db"), b.workload(b.env("token"))]


def with_a_warning():
    return [*pair("old", when=50), b.pod(b.env(secret="old"), name="early", started=1)]


@pytest.fixture
def fleet():
    for name in ("prod", "edge"):
        poll(b.Scene(*one_of_each("shop"), *one_of_each("team"), *with_an_error(), *with_a_warning(), name=name))
    poll(b.Scene(*one_of_each("team"), name="blind").gap(SECRET, Gap(reason="denied")))
    make_stale(Cluster.objects.get(slug="edge"))


def counted_links(page, address):
    """Each link to the list that shows a number, and each option of a filter, with the address that it leads to."""
    for link in page.find("page").iter("a"):
        href = link.get("href") or address
        target = address.partition("?")[0] + href if href.startswith("?") else href
        numbers = re.findall(r"\b\d+\b", text_of(link))
        if numbers and re.match(r"/sealedsecrets($|\?)", target):
            yield text_of(link), int(numbers[0]), target
    for cause in page.having("cause"):
        if found := re.match(r"(\d+) objects", text_of(cause.find("p[@class='where']"))):
            yield text_of(cause), int(found[1]), cause.find(".//a").get("href")
    for select in page.find("page").iter("select"):
        for option in select:
            if found := re.search(r"\((\d+)\)$", text_of(option)):
                separator = "&" if "?" in address else "?"
                yield text_of(option), int(found[1]), f"{address}{separator}{select.get('name')}={option.get('value')}"


def length_of_list(client, address):
    found = re.search(r"\d+–\d+ of (\d+)", Page(client.get(address)).text("results"))  # noqa: RUF001
    return int(found[1]) if found else 0


@pytest.mark.parametrize("limits", [{}, {"namespaces": ["sh*"]}], ids=["everything", "a limited grant"])
def test_every_count_on_a_page_opens_a_list_of_that_length(fleet, limits):
    client = browser_client("viewer", **limits)
    addresses = (
        *("/", "/fleet", "/audit", "/silences", DB_PAGE),
        *(f"/clusters/{name}" for name in ("prod", "edge", "blind")),
        *(f"/sealedsecrets{query}" for query in ("", "?state=synced-clean", "?cluster=edge&q=s1", "?severity=error")),
    )
    links = {each for address in addresses for each in counted_links(Page(client.get(address)), address)}
    lengths = {target: length_of_list(client, target) for target in {target for _, _, target in links}}

    assert [(text, lengths[target]) for text, count, target in links if count != lengths[target]] == []
    followed = {state for target in lengths for state in re.findall(r"state=([\w-]+)", target)}
    assert followed >= set(queries.STATE_FILTERS) - {"unknown"}


def test_every_count_in_the_api_is_the_length_of_its_list(fleet):
    client = token_client("viewer")
    summary = client.get("/api/v1/summary").json()
    renamed = {
        "total": "",
        "troubled_objects": "attention",
        "warning": "synced-warning,synced-error",
        "error": "synced-error",
        "unchecked": "synced-unchecked",
    }
    assert all(summary["counts"].values())
    for chosen, counts in [("", summary["counts"]), *((each["name"], each["counts"]) for each in summary["clusters"])]:
        troubled = [each for each in summary["clusters"] if each["needs_attention"] and chosen in ("", each["name"])]
        assert counts.pop("attention") == counts["troubled_objects"] + len(troubled)
        assert counts.pop("troubled_clusters") == len(troubled)
        for name, count in counts.items():
            listed = client.get("/api/v1/sealedsecrets", {"cluster": chosen, "state": renamed.get(name, name)}).json()
            assert (name, listed["count"], len(listed["items"])) == (name, count, count)


def api_texts():
    client = token_client("viewer")
    summary, items, manifests = (client.get(f"/api/v1/{path}").json() for path in ("summary", "sealedsecrets", "fleet"))
    return [summary["text"], summary["clusters"][0]["text"], items["items"][0]["text"], manifests["items"][0]["text"]]


def test_a_synced_object_with_an_error_is_called_an_error(admin):
    poll(b.Scene(*with_an_error()))
    pages = [Page(admin.get(address)).text() for address in ("/", "/clusters/prod", "/sealedsecrets", DB_PAGE)]
    for text in (*pages, Page(admin.get("/fleet")).text("results"), *api_texts()):
        assert re.search("synced,? (with )?(an )?error", text, re.IGNORECASE), text
        assert "warning" not in text


@pytest.mark.parametrize(
    "scene",
    [
        lambda: b.Scene(*pair("db", **UNTRACKED)),
        lambda: b.Scene(b.sealed(), status_only=True).gap(SECRET, Gap(reason="status-only")),
    ],
    ids=["edits cannot be seen", "status only"],
)
def test_an_unchecked_secret_never_looks_like_a_checked_one(admin, scene):
    poll(scene())
    places = {"/": "page", "/clusters/prod": "states", "/sealedsecrets": "page", "/fleet": "results", DB_PAGE: "page"}
    for address, part in places.items():
        page = Page(admin.get(address))
        assert not page.having("ok", within=part), address
        assert "unchecked" in page.text(part), address
        assert not re.search("Nothing needs attention|nothing shows", page.text()), address
    now = Page(admin.get(f"/actions/{ask(SealedSecret.objects.get(), 'refresh').pk}")).text("now")
    assert now.startswith("It is now Synced, unchecked")
    for text in api_texts():
        assert re.search("unchecked|not checked", text), text
    assert token_client("viewer").get(f"/api/v1{DB_PAGE}").json()["secret_checked"] is False


@pytest.mark.parametrize(
    ("spoil", "reason"),
    [
        (lambda: poll(b.Scene(*pair("db"), controllers=[b.controller(ready=0), b.sealing_key()])), "controller down"),
        (lambda: Cluster.objects.update(error="it refused the connection"), "cannot be read"),
        (lambda: Cluster.objects.create(slug="empty", error="it refused the connection"), "cluster unreachable"),
        (
            lambda: Cluster.objects.create(slug="empty", error="may not list", answers=True),
            "cannot be read",
        ),
    ],
    ids=["an error finding", "an outage that has just begun", "never reached", "refused"],
)
@pytest.mark.parametrize("limits", [{}, {"namespaces": ["shop"]}], ids=["everything", "a limited grant"])
def test_attention_counts_a_cluster_in_trouble_though_every_object_is_synced(spoil, reason, limits):
    def look():
        page = Page(browser_client("viewer", **limits).get("/"))
        return token_client("viewer", **limits).get("/api/v1/summary").json(), page

    poll(b.Scene(*pair("db")))
    summary, page = look()
    assert (summary["counts"]["attention"], summary["text"]) == (0, "1 SealedSecret: 1 synced")
    assert page.text("headline").startswith("Nothing needs attention")
    spoil()
    summary, page = look()
    assert summary["counts"]["attention"] == 1
    assert re.search("No current evidence|Cluster errors", summary["text"])
    assert page.text("headline").startswith("A cluster needs attention")
    assert reason in page.text("attention").lower()
