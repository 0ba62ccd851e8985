"""Template tags and filters. Django finds them only in a folder of this name, so they are not in `web/`."""
