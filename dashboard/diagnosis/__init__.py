"""Decides whether each SealedSecret has reached its Secret, and if not, why. It does no I/O and does not use Django.

`diagnose.py` is the entry point. It takes the redacted `objects` in a `cluster` cache, works out the `evidence` about
one SealedSecret, runs the rule of each of the `findings`, and returns a *verdict*: a state with its findings, which is
stored as JSON. `reports` turns a verdict into text and commands for one viewer.
"""
