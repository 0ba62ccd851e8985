"""Redacts SealedSecrets, Secrets and events (`sealed`). The other modules each read one part that may hold a value."""
