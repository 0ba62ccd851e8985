"""A controller that is stopped or old. These leave it so."""

from tests.support.kubernetes.controller import OLD_VERSION
from tests.support.kubernetes.manifests import MANAGED, SKIP_OWNER
from tests.support.scenarios.handle import scenario, stamp
from tests.support.scenarios.healthy import healthy_stamped
from tests.support.scenarios.unsealing import unknown_certificate


@scenario
def update_not_processed(s):
    s.sync(s.seal(1, annotations=stamp(1)))
    s.cluster.controller.stop()
    s.cluster.apply(s.seal(2, annotations=stamp(2)))


@scenario
def never_processed(s):
    s.cluster.controller.stop()
    s.cluster.apply(s.seal())


def _downgrade(s):
    if s.cluster.controller.version != OLD_VERSION:
        s.cluster.controller.restart(version=OLD_VERSION)


@scenario
def old_healthy_stamped(s):
    _downgrade(s)
    healthy_stamped(s)


@scenario
def old_update_failed(s):
    _downgrade(s)
    s.sync(s.seal(1, annotations=stamp(1)))
    s.sync(s.seal(2, annotations=stamp(2), certificate=unknown_certificate()))


@scenario
def old_ignores_skip_owner(s):
    _downgrade(s)
    s.sync(s.seal(annotations=MANAGED | SKIP_OWNER))
