"""`sealboard dump`: writes one cluster's redacted objects to standard output."""

import sys
from argparse import ArgumentParser, Namespace

from dashboard.checks.survey import diagnose_all, survey_all
from dashboard.cli import options
from dashboard.config import Config
from dashboard.errors import UsageError
from dashboard.files.dumps.contents import contents_of
from dashboard.files.dumps.native import encode_dump
from dashboard.kube.sources import resolve_sources


def configure(parser: ArgumentParser) -> None:
    options.add_sources(parser)


def run(args: Namespace, config: Config) -> int:
    sources = resolve_sources(config)
    if len(sources) > 1:
        names = ", ".join(source.name for source in sources)
        raise UsageError(f"a dump holds one cluster: choose one of {names} with --context or --dump")
    clusters, errors = survey_all(sources, config)
    for error in errors.values():
        raise UsageError(error)
    diagnose_all(clusters)  # this probes the controller, which a reader of the dump cannot do
    sys.stdout.flush()
    sys.stdout.buffer.write(encode_dump(contents_of(clusters[0].cache)))
    return 0
