"""Builds the one frozen Config: flags win over SEALBOARD_* variables, which win over the TOML file."""

import os
import tomllib
from collections.abc import Mapping
from difflib import get_close_matches
from pathlib import Path
from typing import Any

import webencodings
from pydantic import ValidationError
from pydantic_core import ErrorDetails
from pydantic_settings import BaseSettings, EnvSettingsSource, SettingsError, TomlConfigSettingsSource

from dashboard.config.schema import INHERITED, Config
from dashboard.errors import UsageError

MAX_FILE_BYTES = 1 << 20
_active: Config | None = None


class _SettingsFile(TomlConfigSettingsSource):
    """The base class would skip a missing file or a pipe without an error, and refuse a file that Windows saved."""

    def _read_files(self, files: Any, deep_merge: bool = False) -> dict[str, Any]:
        if not files:
            return {}
        try:
            with Path(files).open("rb") as file:
                content = file.read(MAX_FILE_BYTES + 1)
            if len(content) > MAX_FILE_BYTES:
                raise UsageError(f"{files}: a settings file may hold at most 1 MiB")
            return tomllib.loads(webencodings.decode(content, "utf-8", errors="strict")[0])
        except OSError as error:
            raise UsageError(f"{files}: {error.strerror}") from None
        except UnicodeError:
            raise UsageError(f"{files}: not text in UTF-8 or UTF-16") from None
        except RecursionError:
            raise UsageError(f"{files}: nested too deeply") from None
        except tomllib.TOMLDecodeError as error:
            raise UsageError(f"{files}: not valid TOML: {error}") from None


def load(flags: Mapping[str, Any] | None = None, file: Path | None = None) -> Config:
    given = {name: value for name, value in (flags or {}).items() if value is not None}
    model: Any = Config  # a plain model, so that making one elsewhere never reads the environment
    toml = _SettingsFile(model, file or os.environ.get("SEALBOARD_CONFIG"))
    variables = EnvSettingsSource(model, env_prefix="SEALBOARD_", env_nested_delimiter="__", case_sensitive=False)

    class Merged(BaseSettings, extra="allow"):
        @classmethod
        def settings_customise_sources(cls, *_: Any, **usual: Any) -> tuple[Any, ...]:
            return usual["init_settings"], variables, toml

    _refuse_misspelt_variables()
    try:
        config = Config.model_validate(Merged(**given).model_extra)
    except SettingsError as error:
        raise UsageError(
            f"a SEALBOARD_ variable that holds a table or a list of tables must be JSON: {error}"
        ) from None
    except ValidationError as error:
        raise UsageError("; ".join(map(_describe, error.errors()))) from None
    are_named = config.contexts or (config.clusters and not config.dumps)
    in_file = "contexts" not in variables() | given and (toml().get("contexts") or toml().get("clusters"))
    config._file_lists_clusters = bool(are_named and in_file and not (config.all_contexts or config.example))
    # A flag also wins over what a cluster's own table says.
    overridden = dict.fromkeys(given.keys() & set(INHERITED))
    clusters = {name: cluster.model_copy(update=overridden) for name, cluster in config.clusters.items()}
    return config.model_copy(update={"clusters": clusters})


def activate(config: Config) -> None:
    """Hands the command line's config to Django's settings, which load later."""
    global _active
    _active = config


def current() -> Config:
    return _active or load()


def _refuse_misspelt_variables() -> None:
    """Refuses only names close to a setting's, because Kubernetes and people's scripts also use this prefix."""
    for variable in os.environ:
        prefix, _, name = variable.lower().partition("__")[0].partition("_")
        if prefix == "sealboard" and name not in Config.model_fields:
            for guess in get_close_matches(name, Config.model_fields, n=1, cutoff=0.88):
                raise UsageError(f"{variable} is not a setting (did you mean SEALBOARD_{guess.upper()}?)")


def _describe(error: ErrorDetails) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        guesses = get_close_matches(name, Config.model_fields, n=1)
        return f"{name} is not a setting" + "".join(f" (did you mean {guess}?)" for guess in guesses)
    reason = error["msg"].removeprefix("Value error, ")
    return f"setting {name}: {reason}" if name else reason
