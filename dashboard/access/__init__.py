"""Who is asking, and what they may see and do.

`middleware.py` finds the principal of each request, from a token or from a session that `sign_in/` started.

- A *principal* is a user, an API token or a chat user, together with its rules.
- A *grant* gives a role in some clusters and namespaces. It is stored in the database or written in the settings.
- A *rule* is a grant from either source, in the one form that the checks use.
- A *pattern* is a cluster or namespace name in which `*` matches any characters.
- A grant is *unlimited* in a cluster if it covers every namespace there.
"""
