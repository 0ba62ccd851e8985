"""Findings about one SealedSecret, grouped by the kind of problem. Their rules read `ObjectFacts`."""
