"""What a ciphertext is bound to."""

from dashboard.diagnosis.objects.snapshot import Frozen, SealedSecretSnapshot, SealingScope, scope_of


class Binding(Frozen, kw_only=True):
    scope: SealingScope
    namespace: str = ""  # empty when the scope leaves it free, as is the name
    name: str = ""

    def admits(self, sealed: SealedSecretSnapshot) -> bool:
        return self.namespace in ("", sealed.namespace) and self.name in ("", sealed.name)


class Probe(Frozen, kw_only=True):
    """The controller's finished answer about one item."""

    item: str
    digest: str
    controller_fingerprint: str
    sealed_for: Binding | None = None  # None when no candidate unsealed it


def bind(scope: SealingScope, namespace: str, name: str) -> Binding:
    return Binding(
        scope=scope,
        namespace="" if scope is SealingScope.CLUSTER_WIDE else namespace,
        name=name if scope is SealingScope.STRICT else "",
    )


def own_binding(sealed: SealedSecretSnapshot) -> Binding:
    """What the controller tries."""
    return bind(sealed.scope, sealed.namespace, sealed.name)


def template_binding(sealed: SealedSecretSnapshot) -> Binding:
    """What kubeseal noted in the template when it sealed. With --raw it notes nothing, not even a name."""
    template, scope = sealed.template, scope_of(sealed.template.flags)
    if scope is SealingScope.STRICT and not template.name:
        scope = sealed.scope
    return bind(scope, template.namespace or sealed.namespace, template.name or sealed.name)
