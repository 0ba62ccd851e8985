"""Turns a stored verdict into text, commands and JSON for one *viewer*, a reader who may see only some namespaces.

A verdict holds codes and parameters, not sentences, so that each report can leave out the names its viewer may not see.
"""
