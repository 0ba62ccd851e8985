"""What is wrong with a cluster shows on the overview, to those it concerns, without naming what they may not see."""

from msgspec.structs import replace

from dashboard.polling import registration
from tests.diagnosis import builders as b
from tests.support.sealboard.principals import browser_client, token_client
from tests.web.reading import Page, text_of
from tests.web.scenes import DB_PAGE, poll


def pair(name, namespace):
    return [b.sealed(name=name, namespace=namespace), b.secret(name=name, namespace=namespace)]


def pruned(*names, cluster="prod"):
    """The SealedSecrets of these names in `shop` were deleted, though a Deployment uses each."""
    users = [b.workload(b.env(secret=name), name=f"{name}-reader") for name in names]
    doomed = [each for name in names for each in pair(name, "shop")]
    scene = b.Scene(*pair("other", "team"), *doomed, *users, name=cluster)
    poll(scene)
    poll(scene.remove(*doomed), b.LATER + 100)
    poll(scene, b.LATER + 1000)


def seen_by(*namespaces):
    """The overview, the API's `attention`, and the text of everything that shows a cluster's findings."""
    browser, api = browser_client("viewer", namespaces=namespaces), token_client("viewer", namespaces=namespaces)
    overview, summary = Page(browser.get("/")), api.get("/api/v1/summary")
    texts = [overview.text(), Page(browser.get("/clusters/prod")).text()]
    texts += [each.content.decode() for each in (summary, api.get("/api/v1/clusters/prod"))]
    return overview, summary.json()["counts"]["attention"], texts


def test_an_absent_secret_is_told_only_to_those_who_may_see_its_namespace(admin):
    pruned("db")
    for namespaces in ((), ("shop",)):
        overview, attention, texts = seen_by(*namespaces)
        assert attention == 1
        assert overview.text("headline").startswith("A cluster needs attention")
        assert overview.text("attention").endswith("shop/db in prod")
        assert overview.text("cluster-prod").endswith("A required Secret is absent")
        assert all("Deployment db-reader" in text for text in texts)
    overview, attention, texts = seen_by("team")
    assert attention == 0
    assert overview.text("headline").startswith("Nothing needs attention")
    assert not [text for text in texts if "shop" in text or "required" in text]

    assert "Deployment db-reader still requires it" in Page(admin.get(DB_PAGE)).text()
    assert "db-reader" not in Page(admin.get("/clusters/prod/sealedsecrets/team/other")).text()


def test_the_absent_secrets_of_one_cluster_do_not_hide_those_of_another(admin):
    pruned("db", "mail", cluster="prod")
    pruned("cache", cluster="staging")
    prod, staging = map(text_of, Page(admin.get("/")).having("cause"))
    assert "shop/db" in prod
    assert "shop/mail" in prod
    assert prod.endswith("2 Secrets in prod")
    assert staging.endswith("shop/cache in staging")


def test_a_lost_key_is_told_to_everyone_and_names_only_their_own_objects():
    new_key = b.sealing_key("key-b", created=50)
    scene = b.Scene(*pair("db", "shop"), *pair("db", "team"), new_key)
    poll(scene, 100)
    failure = replace(b.status(b.DECRYPT, when=200), transitioned_at=b.at(200))
    scene.remove(b.sealing_key()).put(b.controller(started=200))
    poll(scene.put(*(b.sealed(namespace=namespace, status=failure) for namespace in ("shop", "team"))))

    overview, attention, _ = seen_by()
    assert attention == 3
    assert text_of(overview.having("cause")[0]).startswith("Sealing key lost Error")
    overview, attention, texts = seen_by("team")
    assert attention == 2
    assert "No key decrypts team/db." in text_of(overview.having("cause")[0])
    assert not [text for text in texts if "shop" in text or "key-a" in text]


def test_a_cluster_that_was_left_out_stays_on_the_overview_with_nothing_green(admin):
    poll(b.Scene(*pair("db", "shop")))
    registration.register({})
    for namespaces in ((), ("shop",)):
        overview, attention, _ = seen_by(*namespaces)
        assert attention == 2
        assert text_of(overview.having("cause")[0]).startswith("Cluster no longer read Error")
        assert not overview.having("ok")
    page = Page(admin.get("/clusters/prod"))
    assert "sealboard cluster retire prod" in page.text("findings")
    assert not page.having("ok")
    assert "no longer reads it" in Page(admin.get(DB_PAGE)).text("stale")


def test_each_absent_secret_comes_and_goes_in_the_timeline_by_name(admin):
    db, mail = pair("db", "shop"), pair("mail", "shop")
    users = [b.workload(b.env(secret=name), name=f"{name}-reader") for name in ("db", "mail")]
    scene = b.Scene(*pair("other", "team"), *db, *mail, *users, name="prod")
    poll(scene)
    for step, doomed in enumerate((db, mail)):
        poll(scene.remove(*doomed), b.LATER + step * 1000 + 100)
        poll(scene, b.LATER + step * 1000 + 1000)
    poll(scene.put(*db), b.LATER + 3000)

    assert [entry["text"] for entry in admin.get("/api/v1/clusters/prod").json()["history"]][:3] == [
        "Gone: a required Secret is absent (shop/db)",
        "Found: a required Secret is absent (shop/mail)",
        "Found: a required Secret is absent (shop/db)",
    ]
    assert not [text for text in seen_by("team")[2] if "shop" in text]
