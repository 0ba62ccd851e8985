"""Answers slash commands from Slack and Mattermost, the two *vendors*. The first word of a command is its *verb*."""
