"""The Django admin, which edits users, groups, grants and tokens, and lists stored data read-only."""

from dashboard.admin import accounts, read_only
from dashboard.admin.base import site

__all__ = ["accounts", "read_only", "site"]
