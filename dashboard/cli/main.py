"""The `sealboard` command. Only the chosen command's module is imported, so most never load Django."""

import sys
from argparse import ArgumentParser, RawDescriptionHelpFormatter
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from dashboard import __version__
from dashboard.cli.streams import OutputError, guard_standard_streams
from dashboard.config import Config, load
from dashboard.errors import UsageError
from dashboard.system import tuning

COMMANDS = {
    "serve": "Run the dashboard, its poller and its workers in one process",
    "check": "Say whether each Secret is what was sealed, and why not",
    "lint": "Find what is wrong with manifests, with no cluster",
    "diff": "Say how the SealedSecrets in files differ from a cluster's",
    "wait": "Wait until SealedSecrets are really unsealed",
    "rotation": "Say whether a new value has reached every cluster and every Pod",
    "keys": "Trace which sealing key each item needs, and test a backup of the keys",
    "inventory": "List the Secrets that are not sealed, unused, widely scoped or old",
    "dump": "Write a redacted dump that is safe to attach to a ticket",
    "seal": "Encrypt values for a cluster, as a new manifest or into one",
    "reencrypt": "Move the ciphertext in files to the newest sealing key",
    "stamp": "Write a digest of the spec into a manifest's template",
    "digest": "Print the digest that names a manifest's spec",
    "web": "Run the web server of a deployment",
    "worker": "Run a deployment's worker for polls or for actions",
    "beat": "Run the scheduler of a deployment",
    "health": "Ask one of a deployment's processes whether it is ready",
    "token": "Manage API tokens",
    "cluster": "List a server's clusters, or retire one that it no longer reads",
    "manage": "Run one of Django's management commands",
}
_SERVER_COMMANDS = ("serve", "web", "worker", "beat", "health", "token", "cluster", "manage")
_BRIEF_COMMANDS = ("check", "lint", "diff", "dump", "inventory")


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # otherwise the process belongs to the caller
        _tune(sys.argv[1] if sys.argv[1:] else "")
    guard_standard_streams()
    try:
        try:
            return _run(list(sys.argv[1:] if argv is None else argv))
        finally:
            sys.stdout.flush()  # at exit, a failure could no longer be reported
    except (UsageError, OutputError) as error:
        print(f"sealboard: {error}", file=sys.stderr)
        return 141 if isinstance(error, OutputError) and error.reader_has_left else 2
    except KeyboardInterrupt:
        return 130


def _tune(command: str) -> None:
    if command in _SERVER_COMMANDS:
        tuning.for_server()
    else:
        tuning.for_command(keeps_what_it_reads=command in _BRIEF_COMMANDS)


def _run(argv: list[str]) -> int:
    name = _top_parser().parse_args(argv[:1]).command
    package = "dashboard.cli.commands.server" if name in _SERVER_COMMANDS else "dashboard.cli.commands"
    command = import_module(f"{package}.{name}")
    if name == "manage":
        return int(command.run(argv[1:], load()))
    parser = ArgumentParser(prog=f"sealboard {name}", description=COMMANDS[name], allow_abbrev=False)
    parser.add_argument("--config", type=Path, metavar="FILE", help="settings in TOML; default: $SEALBOARD_CONFIG")
    command.configure(parser)
    args = parser.parse_args(argv[1:])
    flags = {field: value for field, value in vars(args).items() if field in Config.model_fields}
    return int(command.run(args, load(flags, args.config)))


def _top_parser() -> ArgumentParser:
    parser = ArgumentParser(
        prog="sealboard",
        description="commands:\n" + "\n".join(f"  {name:11}{summary}" for name, summary in COMMANDS.items()),
        epilog="Run `sealboard COMMAND --help` for a command's options.",
        formatter_class=RawDescriptionHelpFormatter,
    )
    parser.add_argument("--version", action="version", version=f"sealboard {__version__}")
    parser.add_argument("command", choices=COMMANDS, metavar="COMMAND")
    return parser
