"""Turns a cluster's cache into rows. Pollers use only `Recorder`, which calls the other modules.

An object is touched when something that its verdict depends on has changed, so that it must be diagnosed again.
The timeline of an object or a cluster is its Transition rows. The fleet is all the clusters together.
"""
