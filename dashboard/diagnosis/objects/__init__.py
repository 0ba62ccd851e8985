"""The Kubernetes objects that Sealboard reads, as they are after redaction. They can never hold a secret value.

A *snapshot* is one redacted object. An *item* is a key of `spec.encryptedData`. A *flag* is one of the controller's
annotations, such as `managed`. A *consumer* is an object that uses a Secret. The field names are the format of dumps
and stored verdicts, so a renamed field keeps its stored name with `field(name=...)`.
"""
