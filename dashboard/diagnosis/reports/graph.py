"""The ownership chain of one SealedSecret, as data."""

from typing import Literal

from dashboard.diagnosis.objects.snapshot import Frozen

Relation = Literal["delivers", "owns", "unseals", "uses", "reserves"]
Presence = Literal["present", "absent", "unseen"]


class Node(Frozen, kw_only=True):
    id: str
    kind: str
    name: str
    namespace: str = ""
    cluster: str = ""  # set only for a node on another cluster
    presence: Presence = "present"
    facts: dict[str, str] = {}  # such as repository, path and revision


class Edge(Frozen, kw_only=True):
    """Points down the chain: from Git's deliverer to the SealedSecret, its Secret and the consumers."""

    source: str
    target: str
    relation: Relation
    note: str = ""  # such as "env DB_PASSWORD"
    fault: str = ""  # why this link is broken: a finding's code, "dangling", "foreign" or "cycle"


class Graph(Frozen, kw_only=True):
    nodes: tuple[Node, ...] = ()  # the SealedSecret comes first
    edges: tuple[Edge, ...] = ()
