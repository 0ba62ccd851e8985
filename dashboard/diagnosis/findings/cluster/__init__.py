"""Findings about a whole cluster, its controllers and their keys. Their rules read `ClusterFacts`."""
