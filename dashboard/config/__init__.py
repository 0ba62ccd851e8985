"""The settings, as one frozen `Config`. `schema` defines it, `load` builds it, and other modules hold its tables."""

from dashboard.config.load import activate, current, load
from dashboard.config.schema import ClusterConfig, Config
