from django.http import HttpRequest

from dashboard import queries
from dashboard.access.principal import Role, principal_of
from dashboard.diagnosis.actions.kinds import WRITING_KINDS
from dashboard.diagnosis.states import Severity
from dashboard.models import Cluster
from dashboard.notify import silences
from dashboard.web.affected import affected
from dashboard.web.chain import chain
from dashboard.web.looks import LOOKS, state_look
from dashboard.web.rendering import Context, live_page
from dashboard.web.strip import strip
from dashboard.web.views.audit import newest_entry

TIMELINE_SHOWN = 12
TIMELINE_LONGEST = 500
_TOLD_AS_STALE = ("cluster-unreachable", "cluster-identity-changed", "cluster-left-out")


@live_page("web/detail/page.html", "list", also_follows=newest_entry)
def detail(request: HttpRequest, cluster: str, namespace: str, name: str) -> Context:
    principal = principal_of(request)
    row = queries.get_sealed_secret(principal, cluster, namespace, name, deleted=True)
    item = queries.detail(principal, row)
    faults = [finding for finding in item.findings if finding.severity != Severity.INFO or row.urgency]
    limit = TIMELINE_LONGEST if request.GET.get("timeline") == "all" else TIMELINE_SHOWN
    timeline = queries.timeline(principal, row, limit=limit + 1)
    home, manifest = queries.cluster_report(principal, row.cluster), queries.fleet_row(principal, row)
    graph = queries.graph(principal, row)
    may_operate = principal.can(Role.OPERATOR, cluster, namespace)
    return {
        "cluster_in_view": cluster,
        "cluster": home,
        "row": row,
        "item": item,
        "shown": LOOKS["deleted"] if row.deleted_at else state_look(item),
        "root": faults[0] if faults else None,
        "other_findings": [finding for finding in item.findings if finding not in faults[:1]],
        "cluster_errors": [
            finding
            for finding in queries.cluster_findings_about(principal, row)
            if finding.severity == Severity.ERROR and finding.code not in _TOLD_AS_STALE
        ],
        "steps": strip(item),
        "affected": affected(item, graph),
        "chain": chain(graph),
        "manifest": manifest,
        "elsewhere": [cell for cell in manifest.cells if cell.state and cell.cluster != cluster],
        "timeline": timeline[:limit],
        "timeline_goes_on": len(timeline) > limit,
        "timeline_is_whole": limit == TIMELINE_LONGEST,
        "silences": silences.covering(principal, row),
        "actions": {name: kind.description for name, kind in WRITING_KINDS.items()},
        "may_refresh": may_operate and row.cluster.kind == Cluster.Kind.LIVE,
        "may_silence": may_operate,
    }
