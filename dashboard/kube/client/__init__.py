"""Connects and signs in to one API server as kubectl would. Every call that changes a cluster is in `writes`."""
