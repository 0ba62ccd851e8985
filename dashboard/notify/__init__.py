"""Sends alerts, and the replies to slash commands.

A *route* is one `[alerts.routes.NAME]` table in the settings, and a *destination* is one of its URLs. An *alert* is a
row that holds what is wrong with one object or cluster, and what has been *announced* of that to one route. A *digest*
is one message about many alerts. A *delivery* is a digest stored for one destination until it arrives. A *silence*
holds back the alerts that it matches.

`alerts` decides what to send and when, `messages` writes it, `delivering` retries it, and `channels` sends it.
"""
