"""Calls a sealed-secrets controller's HTTP `endpoints`.

`verifying` asks whether a manifest would unseal. `probing` asks which name and scope a failing item was sealed for.
"""
