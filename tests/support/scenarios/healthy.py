"""Nothing is wrong, though some of these look as if something were."""

from tests.support.kubernetes.manifests import MANAGED, PATCH, SKIP_OWNER, canaries
from tests.support.scenarios.handle import scenario, stamp
from tests.support.waiting import next_second


@scenario
def healthy(s):
    s.sync()
    s.sync(s.seal(2))


@scenario
def healthy_promoted_dev(s):
    s.sync()


@scenario
def healthy_stamped(s):
    s.sync(s.seal(1, annotations=stamp(1)))
    s.sync(s.seal(2, annotations=stamp(2)))


@scenario
def healthy_stamp_left_behind(s):
    s.sync(s.seal(1, annotations=stamp(1)))
    s.sync(s.seal(2, annotations=stamp(1)))


@scenario
def healthy_cluster_wide(s):
    s.values = canaries()
    sealed = s.cluster.seal("elsewhere", "other", s.values, scope="cluster-wide")
    sealed["metadata"] |= {"namespace": s.namespace, "name": s.name}
    s.sync(sealed)


@scenario
def healthy_patch_mode(s):
    s.cluster.create(s.plain_secret(canaries(0, ["extra"]), annotations=PATCH), manager="kubectl-create")
    next_second()
    s.sync(s.seal(annotations=PATCH))


@scenario
def healthy_independent(s):
    s.sync(s.seal(1, annotations=MANAGED | SKIP_OWNER))
    s.sync(s.seal(2, annotations=MANAGED | SKIP_OWNER))


def _adopt(s, existing):
    s.cluster.apply(s.plain_secret(existing))
    s.patch_secret({"metadata": {"annotations": MANAGED}}, manager="kubectl-annotate")
    next_second()
    s.sync()


@scenario
def healthy_adopted(s):
    _adopt(s, canaries(0))


@scenario
def healthy_adopted_same_values(s):
    _adopt(s, canaries(1))


@scenario
def healthy_templated(s):
    s.sync(s.seal(template={"data": {"url": 'pg://{{ .username }}:{{ index . "password" }}@db'}}))
