"""What several browser tests do."""

from playwright.sync_api import expect

from tests.support.kubernetes.manifests import canaries, encoded
from tests.support.waiting import next_second


def sync(cluster, namespace, *names):
    for name in names:
        cluster.sync(cluster.seal(namespace, name, canaries(1)))


def edit_by_hand(cluster, namespace, *names):
    next_second()
    for name in names:
        cluster.patch("Secret", namespace, name, {"data": encoded({"password": "CANARY-by-hand"})})


def break_ciphertext(cluster, namespace, name):
    """Applies, with kubectl, a value that was sealed for another name."""
    foreign = cluster.seal(namespace, "other", canaries(2))["spec"]["encryptedData"]["password"]
    patch = f'{{"spec": {{"encryptedData": {{"password": "{foreign}"}}}}}}'
    cluster.kubectl("patch", "sealedsecret", name, "-n", namespace, "--type=merge", "-p", patch)


def row(page, name):
    return page.get_by_role("row").filter(has=page.get_by_role("link", name=name, exact=True))


def expect_states(page, **states):
    for name, state in states.items():
        expect(row(page, name).locator(".badge")).to_have_text(state)


def colour(locator):
    red, green, blue = map(int, locator.evaluate("e => getComputedStyle(e).color.match(/\\d+/g)")[:3])
    if green - max(red, blue) > 30:
        return "green"
    return "red" if red - max(green, blue) > 100 else "other"


def green_things(page):
    """The elements whose text, fill or background is any green at all."""
    return page.evaluate(
        """[...document.querySelectorAll("main *")].filter((element) => {
            const style = getComputedStyle(element);
            return [style.color, style.fill, style.backgroundColor].some((colour) => {
                const [red, green, blue] = colour.match(/[\\d.]+/g)?.map(Number) ?? [];
                return green - Math.max(red, blue) > 5;
            });
        }).length"""
    )
