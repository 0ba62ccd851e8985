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
from pydantic_settings import EnvSettingsSource, SettingsError

from dashboard.config.schema import INHERITED, Config
from dashboard.errors import UsageError

MAX_FILE_BYTES = 1 << 20
_active: Config | None = None


def load(flags: Mapping[str, Any] | None = None, file: Path | None = None) -> Config:
    path = file or os.environ.get("SEALBOARD_CONFIG")
    values = _read_file(Path(path)) if path else {}
    given = {name: value for name, value in (flags or {}).items() if value is not None}
    variables = _read_environment()
    try:
        config = Config.model_validate(_merge(values, variables) | given)
    except ValidationError as error:
        raise UsageError("; ".join(map(_describe, error.errors()))) from None
    by_name = not (config.all_contexts or config.example) and (
        config.contexts or (config.clusters and not config.dumps)
    )
    in_file = "contexts" not in variables | given and (values.get("contexts") or values.get("clusters"))
    config._file_lists_clusters = bool(by_name and in_file)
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


def _read_file(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MAX_FILE_BYTES + 1)
        if len(content) > MAX_FILE_BYTES:
            raise UsageError(f"{path}: a settings file may hold at most 1 MiB")
        text, _ = webencodings.decode(content, "utf-8", errors="strict")
        return tomllib.loads(text)
    except OSError as error:
        raise UsageError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise UsageError(f"{path}: not text in UTF-8 or UTF-16") from None
    except RecursionError:
        raise UsageError(f"{path}: nested too deeply") from None
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{path}: not valid TOML: {error}") from None


def _read_environment() -> dict[str, Any]:
    _refuse_misspelt_variables()
    source = EnvSettingsSource(Config, env_prefix="SEALBOARD_", env_nested_delimiter="__", case_sensitive=False)  # type: ignore[arg-type]
    try:
        return source()
    except SettingsError as error:
        raise UsageError(
            f"a SEALBOARD_ variable that holds a table or a list of tables must be JSON: {error}"
        ) from None


def _refuse_misspelt_variables() -> None:
    """Only near misses: Kubernetes and people's own scripts also set variables with this prefix."""
    for variable in os.environ:
        prefix, _, name = variable.lower().partition("__")[0].partition("_")
        if prefix == "sealboard" and name not in Config.model_fields:
            for guess in get_close_matches(name, Config.model_fields, n=1, cutoff=0.88):
                raise UsageError(f"{variable} is not a setting (did you mean SEALBOARD_{guess.upper()}?)")


def _merge(low: dict[str, Any], high: dict[str, Any]) -> dict[str, Any]:
    merged = low | high
    for name in low.keys() & high.keys():
        if isinstance(low[name], dict) and isinstance(high[name], dict):
            merged[name] = _merge(low[name], high[name])
    return merged


def _describe(error: ErrorDetails) -> str:
    name = ".".join(map(str, error["loc"]))
    if error["type"] == "extra_forbidden":
        guesses = get_close_matches(name, Config.model_fields, n=1)
        return f"{name} is not a setting" + "".join(f" (did you mean {guess}?)" for guess in guesses)
    reason = error["msg"].removeprefix("Value error, ")
    return f"setting {name}: {reason}" if name else reason
