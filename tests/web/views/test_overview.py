from dashboard.models import Cluster
from tests.support.sealboard.principals import browser_client
from tests.support.sealboard.stored import make_stale, recorded_objects, store_objects, store_recordings
from tests.support.sealboard.two_clusters import DRIFTED, store_two_clusters
from tests.web.copies import many
from tests.web.reading import Page, detail_path, text_of


def test_objects_with_one_cause_are_one_line_that_leads_to_all_of_them(admin):
    store_objects(recorded_objects("healthy", "value-edited") + many("immutable", 41))
    page = Page(admin.get("/"))

    group, single = page.having("cause")
    assert page.text("headline").startswith("42 of 43 SealedSecrets need attention")
    assert "41 objects in prod" in text_of(group)
    assert single.find(".//a").get("href") == detail_path(DRIFTED)
    listed = Page(admin.get(group.find(".//a").get("href")))
    assert "1–41 of 41" in listed.text("results")  # noqa: RUF001
    plan = Page(admin.get(listed.links("cause")["Recreate all 41…"]))
    assert len([link for link in plan.links().values() if link.endswith("/recreate")]) == 41


def test_a_quiet_fleet_looks_quiet(admin):
    store_recordings("healthy", "healthy-stamped")
    page = Page(admin.get("/"))
    assert page.text("headline").startswith("Nothing needs attention")
    assert page.find("attention") is None
    assert not page.having("bad") + page.having("warning")


def test_a_fleet_with_a_cluster_that_was_never_read_is_not_called_quiet(admin):
    store_recordings("healthy")
    Cluster.objects.create(slug="edge", progress="reading Secrets")
    page = Page(admin.get("/"))
    assert page.text("headline").startswith("Reading 1 cluster")
    assert "Reading Secrets" in page.text("cluster-edge")
    assert page.find("cluster-edge").find(".//progress") is not None
    assert page.find("quiet") is None


def test_clusters_that_fail_alike_share_a_line_that_gives_the_reason(admin):
    for cluster in store_two_clusters():
        make_stale(cluster, "the API server refused the credentials")
    first = text_of(Page(admin.get("/")).having("cause")[0])
    assert "2 clusters prod, staging" in first
    assert "refused the credentials" in first


def test_a_cluster_that_cannot_be_read_at_all_comes_with_what_to_do(admin):
    Cluster.objects.create(slug="edge", error="the connection was refused")
    page = Page(admin.get("/"))
    assert page.text("headline").startswith("A cluster needs attention")
    assert "kubectl" in page.text("attention")


def test_without_a_cluster_or_a_grant_it_says_what_to_do(admin):
    assert "sealboard serve --kubeconfig" in Page(admin.get("/")).text()
    store_recordings("healthy")
    assert "Ask an admin for one" in Page(browser_client(None).get("/")).text()
    assert "covered by your grants" in Page(browser_client("viewer", clusters=["dev"]).get("/")).text()


def test_what_changed_lately_is_listed_and_what_the_first_poll_found_is_not(admin):
    store_recordings("healthy")
    assert "Nothing has changed" in Page(admin.get("/")).text("side")
    store_recordings("healthy", "value-edited")
    assert Page(admin.get("/")).links("side")[f"{DRIFTED}/db in prod"] == detail_path(DRIFTED)


def test_one_failure_among_hundreds_still_shows_in_the_bar(admin):
    store_objects(recorded_objects("foreign-key") + many("healthy", 200))
    failed, synced = Page(admin.get("/")).find("cluster-prod").iter("rect")
    widths = [float(part.get("width").rstrip("%")) for part in (failed, synced)]
    assert widths[0] > 1.5
    assert round(sum(widths)) == 100
