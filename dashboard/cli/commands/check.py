"""`sealboard check`."""

from argparse import ArgumentParser, Namespace
from collections.abc import Sequence
from dataclasses import fields

from dashboard.checks.exit_code import ExitRule, finding_codes
from dashboard.checks.forecast import forecast
from dashboard.checks.namespaces import check_namespaces
from dashboard.checks.result import ClusterResult, Explained, Result, cluster_result, differences
from dashboard.checks.surveying import Surveyed, diagnose_all, manifests_for, parse_name, survey_all
from dashboard.cli import options
from dashboard.cli.check_output import print_result
from dashboard.cli.terminal import complain, print_json
from dashboard.config import Config
from dashboard.diagnosis.objects.snapshot import SEALED_SECRET, NamespacedName
from dashboard.diagnosis.reports.verdict_report import ItemReport, detail_report, graph_report, item_report
from dashboard.diagnosis.states import Severity, urgency
from dashboard.diagnosis.verdict import Verdict
from dashboard.errors import UsageError
from dashboard.files.documents import STDIN
from dashboard.files.manifests import read_manifest_set
from dashboard.kube.redact import Redactor
from dashboard.kube.sources import Source, resolve_sources


def configure(parser: ArgumentParser) -> None:
    parser.add_argument("names", nargs="*", metavar="NAME", help="NAME or NS/NAME: explain only these, in full")
    options.add_manifests(parser, "say what applying this file, folder or - would do")
    options.add_output(parser, "table")
    parser.add_argument("--strict", action="store_true", help="also fail on warnings")
    parser.add_argument(
        "--ignore",
        type=finding_codes,
        action="extend",
        default=[],
        metavar="CODE",
        help="still show this finding, but do not fail on it; an object that is not synced fails anyway",
    )
    options.add_sources(parser)


def run(args: Namespace, config: Config) -> int:
    names = [parse_name(text) for text in dict.fromkeys(args.names)]
    if names and args.manifests:
        raise UsageError("give names or -f, not both; each manifest needs its own -f")
    if STDIN in args.manifests and STDIN in config.dumps:
        raise UsageError("standard input can hold the dump or the manifests, not both")
    given = read_manifest_set(args.manifests, Redactor(config))
    manifests = given.manifests

    def narrower(source: Source) -> list[str]:
        keys = names or list(manifests_for(source, manifests))
        return [key.namespace for key in keys] if all(key.namespace for key in keys) else []

    clusters, errors = survey_all(resolve_sources(config), config, narrower)
    namespaces = check_namespaces(clusters, given)
    items = forecast(clusters, given) if manifests else _diagnosed(clusters, names)
    if not items and not manifests:
        errors |= _unexported(clusters)
    result = Result(
        items=sorted(
            items, key=lambda item: (-urgency(item.state, item.severity), item.cluster, item.namespace, item.name)
        ),
        count=len(items),
        clusters=[
            cluster_result(cluster, its_namespaces, [*cluster.verdicts, *names] if names or manifests else None)
            for cluster, its_namespaces in zip(clusters, namespaces, strict=True)
            if cluster.source.name not in errors
        ]
        + [ClusterResult(name, error=error) for name, error in errors.items()],
        differences=differences(clusters),
        not_found=[
            str(name)
            for name in names
            if not errors and not any(_matches(name, NamespacedName(item.namespace, item.name)) for item in items)
        ],
    )
    rule = ExitRule(strict=args.strict, ignored=frozenset(args.ignore))
    if args.output == "json":
        print_json(result)
    elif items or not (errors or names) or result.cluster_findings(Severity.ERROR):
        print_result(result, in_full=bool(names or manifests), ignored=rule.passed_over(result))
    for problem in (*errors.values(), *(f"found no SealedSecret {name}" for name in result.not_found)):
        complain(problem)
    return 2 if errors else int(rule.fails(result))


def _matches(name: NamespacedName, key: NamespacedName) -> bool:
    return name.name == key.name and name.namespace in ("", key.namespace)


def _diagnosed(clusters: Sequence[Surveyed], names: list[NamespacedName]) -> Sequence[ItemReport]:
    diagnose_all(clusters, lambda key: not names or any(_matches(name, key) for name in names))
    return [
        _explained(cluster, verdict)
        if names
        else item_report(cluster.cache.info, verdict, seen_at=cluster.cache.info.taken_at)
        for cluster in clusters
        for verdict in cluster.verdicts.values()
    ]


def _explained(cluster: Surveyed, verdict: Verdict) -> Explained:
    info = cluster.cache.info
    report = detail_report(info, verdict, seen_at=info.taken_at)
    shared = {field.name: getattr(report, field.name) for field in fields(report)}
    return Explained(**shared, graph=graph_report(info, verdict))


def _unexported(clusters: Sequence[Surveyed]) -> dict[str, str]:
    """A dump that was made without SealedSecrets must not pass for a cluster where all is well."""
    return {
        cluster.source.name: f"{cluster.source.name}: the dump lacks SealedSecrets; `sealboard dump` includes them"
        for cluster in clusters
        if cluster.source.dump
        and any(cluster.cache.coverage.gap(SEALED_SECRET, place) for place in cluster.cache.info.namespaces or [None])
    }
