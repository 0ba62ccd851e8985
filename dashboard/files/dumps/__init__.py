"""Clusters and manifests in files."""

from dashboard.files.dumps.reading import example_dumps, read_dump

__all__ = ["example_dumps", "read_dump"]
