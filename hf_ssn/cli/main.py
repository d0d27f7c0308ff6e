"""The `hf-ssn` command. Results go to standard output, and everything else to standard error."""

import logging
import sys
import traceback
from argparse import Namespace
from collections.abc import Sequence
from contextlib import closing, redirect_stderr, redirect_stdout
from importlib import import_module
from io import TextIOWrapper
from typing import Any

from hf_ssn.cli.arguments import COMMANDS, build_parser
from hf_ssn.cli.streams import CheckFailed, EscapingFormatter, OutlivesItsReader, discard, escaped, send


def parse_settings(words: Sequence[str]) -> dict[str, Any]:
    """`--name value`, `--name=value`, a bare `--name` for true, or `--name` and several values for a list."""
    values: dict[str, list[str]] = {}
    name = ""
    for word in words:
        if word.startswith("--"):
            name, equals, value = word[2:].partition("=")
            values[name] = [value] if equals else []
        else:
            values[name].append(word)
    return {name: given if len(given) > 1 else given[0] if given else True for name, given in values.items()}


def main(argv: Sequence[str] | None = None) -> int:
    for stream in (sys.stdin, sys.stdout, sys.stderr):
        # On Windows, only a console is UTF-8 already, and NUL passes for one.
        if isinstance(stream, TextIOWrapper) and (sys.platform == "win32" or not stream.isatty()):
            stream.reconfigure(encoding="utf-8", errors=stream.errors)
    parser = build_parser()
    args, rest = parser.parse_known_args(argv)
    if args.command == "reply" and not any(word.startswith("-") and " " not in word for word in rest):
        args.utterances, rest = args.utterances + rest, []  # argparse leaves out those that follow an option.
    if args.command == "evaluate" and not any(word.startswith("-") for word in rest):
        args.models, rest = args.models + rest, []  # The same.
    if args.command == "score" and args.model is None and len(rest) == 1 and not rest[0].startswith("--"):
        args.model, args.source, rest = args.source, rest[0], []  # The same.
    if rest and (args.command not in ("train", "booking") or not rest[0].startswith("--")):
        parser.error(f"unrecognized arguments: {' '.join(rest)}")
    args.settings = parse_settings(rest)
    try:
        return _run(args)
    except KeyboardInterrupt:
        print("hf-ssn: interrupted.", file=OutlivesItsReader(sys.stderr))
        return 130
    except Exception:  # Python would exit 1, which is the code of a failed gate.
        print(escaped(traceback.format_exc()), end="", file=OutlivesItsReader(sys.stderr))
        return 2


def _run(args: Namespace) -> int:
    import transformers

    from hf_ssn.modeling.errors import InputError
    from hf_ssn.training.processes import is_main_process

    command = getattr(import_module(f"hf_ssn.cli.{COMMANDS[args.command].module}"), args.command)
    (handler := logging.StreamHandler()).setFormatter(EscapingFormatter())
    logging.basicConfig(handlers=[handler])
    logging.getLogger("hf_ssn").setLevel(logging.INFO if is_main_process() else logging.ERROR)
    transformers.logging.disable_progress_bar()  # Those of loading and saving, which take no time at these sizes.
    # A file or a check that is asked for is made even if nobody reads the lines, as in `hf-ssn score ... | head`.
    has_more = any(getattr(args, name, None) is not None for name in ("output", "report", "fail_under", "baseline"))
    results: Any = OutlivesItsReader(sys.stdout) if has_more else sys.stdout
    args.on_terminal = sys.stdout.isatty()
    messages = OutlivesItsReader(sys.stderr)
    try:
        # Trainer prints its logs.
        with redirect_stdout(messages), redirect_stderr(messages), closing(command(args)) as lines:
            for line in lines:
                send(f"{escaped(line)}\n", results)
    except BrokenPipeError:
        discard(sys.stdout)
        return 141
    except (InputError, OSError, CheckFailed) as error:
        print(escaped(f"hf-ssn: {error}"), file=messages)
        return 1 if isinstance(error, CheckFailed) else 2
    return 0
