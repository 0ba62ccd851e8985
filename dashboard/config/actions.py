"""The one list of actions. Each name is a module in `dashboard/diagnosis/actions/kinds/`."""

# What `allow_actions = "all"` stands for. Never add to it, or an upgrade would allow writes that nobody asked for.
ACTIONS_IN_ALL = ("refresh", "resync", "adopt", "release", "recreate")
ACTION_NAMES = (*ACTIONS_IN_ALL,)  # add a new action here
