"""What a web process does with a request: plan it, decide on it and store it. Nothing here talks to a cluster.

A *plan* says what an action would write and what that would cost. A requester *confirms* a plan by sending its
*digest* back. A *dry run* is a request for the plan alone. The *outcome* is the answer to a request.
"""
