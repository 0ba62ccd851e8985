"""How a person starts and ends a browser session: with a password, a one-time link, or single sign-on."""
