"""Everything that talks to a cluster. No other package imports the Kubernetes client.

A source (`sources`) is one cluster or dump that the settings name. `client` connects, `watch` lists and watches,
`redact` strips each object as it arrives, and `controller` calls the sealed-secrets controller.
"""
