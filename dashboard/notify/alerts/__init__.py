"""Decides what each route is sent, and when. Start with `sweep`, which calls the other modules in order.

A *condition* is one thing that is wrong with an object: its state, or the code of an error finding. An alert is
*unannounced* while its conditions differ from those that its route has been sent.
"""
