"""Starts and stops Sealboard's long-running processes.

A component is a thread that must run for as long as its process does: the web server, a Celery worker, Celery's beat
or the health probes. A deployment runs them in separate processes, and `embedded` runs them in one for `serve`.
"""
