"""Keeps the database in step with the clusters and the dumps.

A poller is the thread that reads one cluster. It runs in a poll worker, which is a Celery worker, and holds the
cluster's lease, the sole right to write its rows. To register clusters is to make their rows match the settings.
A cluster is fresh while its rows are proven to be recent, and stale otherwise.

`pollers` starts the threads. `live` reads a cluster and `dumps` reads a file, and both hand it to `storage`.
"""
