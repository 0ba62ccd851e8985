"""Recordings with one thing changed, and ways to ask for an action on them."""

from datetime import timedelta

from django.conf import settings
from django.test import override_settings
from django.utils import timezone

from dashboard.access.principal import Principal
from dashboard.actions import plan_action, request_action
from dashboard.actions.planning.requests import Accepted
from dashboard.models import Action, SealedSecret
from tests.support.sealboard.principals import make_user, principal
from tests.support.sealboard.stored import recorded_objects, store_objects


def stored(recording, change=None, **options):
    """The row of the recording's SealedSecret. `change` gets the objects first."""
    objects = Objects(recorded_objects(recording))
    if change:
        change(objects)
    cluster = store_objects(objects, **options)
    metadata = objects.sealed["metadata"]
    return SealedSecret.objects.get(cluster=cluster, namespace=metadata["namespace"], name=metadata["name"])


class Objects(list):
    @property
    def sealed(self):
        return next(each for each in self if each["kind"] == "SealedSecret")

    @property
    def template(self):
        return self.sealed["spec"]["template"]["metadata"]

    @property
    def secret(self):
        name = self.sealed["metadata"]["name"]
        return next(each for each in self if each["kind"] == "Secret" and each["metadata"]["name"] == name)

    @property
    def controller_containers(self):
        specs = [each["spec"] for each in self if each["kind"] in ("Deployment", "Pod")]
        containers = [spec.get("template", {"spec": spec})["spec"]["containers"][0] for spec in specs]
        return [container for container in containers if "sealed-secrets" in container["image"]]


def on_secret(**metadata):
    return lambda objects: _merge(objects.secret["metadata"], metadata)


def on_template(**metadata):
    return lambda objects: _merge(objects.template, metadata)


def on_sealed(**metadata):
    return lambda objects: _merge(objects.sealed["metadata"], metadata)


def controller(version="0.36.6", *flags):
    def change(objects):
        for container in objects.controller_containers:
            container.update(image=f"docker.io/bitnami/sealed-secrets-controller:{version}", args=list(flags))

    return change


def both(*changes):
    return lambda objects: [change(objects) for change in changes]


def _merge(metadata, changes):
    for name, value in changes.items():
        metadata[name] = (metadata.get(name) or {}) | value if isinstance(value, dict) else value


def plan(row, action):
    """`action` is a type, followed by the policy if it has one."""
    return plan_action(principal(), row, *action.split())


def person(role="admin", **limits):
    """One whom a worker can find again."""
    return Principal.for_user(make_user(role, **limits))


def ask(row, action, who=None, **options):
    """Requests it as someone who has read the plan and agrees."""
    options.setdefault("confirm", plan(row, action).digest)
    outcome = request_action(who or person(), row, *action.split(), **options)
    assert isinstance(outcome, Accepted), outcome.text
    return Action.objects.get(pk=outcome.action.id)


def configure(fixture, **options):
    """`fixture` is pytest-django's `settings`."""
    fixture.SEALBOARD = _config(**options)


def changed(**options):
    return override_settings(SEALBOARD=_config(**options))


def _config(base=None, intervals=None, **options):
    base = base or settings.SEALBOARD
    return base.model_copy(update={"intervals": base.intervals.model_copy(update=intervals or {}), **options})


def ago(seconds):
    return timezone.now() - timedelta(seconds=seconds)
