"""`--results FILE`: a Markdown file with one section for each command that has written to it.

A section is the command as a heading, any notes, the machine, the commit and the tables. A run replaces its own
section from the machine on. The notes, and the rest of the file, stay as they are.
"""

import argparse
import os
import re
import shlex
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

import torch

from hf_ssn.data_scripts.io.writing import check_output, whole_or_nothing
from hf_ssn.modeling.devices import CPU_HAS_BFLOAT16
from hf_ssn.modeling.errors import InputError

ROOT = Path(__file__).parents[1]


def short_name(word: str) -> str:
    """A local path's last part, so that no machine's folders are recorded. Any other word stays whole."""
    path = os.path.expanduser(word)
    return os.path.basename(os.path.abspath(path)) if os.path.exists(path) else word


def commit() -> str:
    """The commit of the code. A change to the results themselves does not count as one to the code."""

    def git(*words: str) -> str:
        return subprocess.check_output(["git", *words], cwd=ROOT, text=True, stderr=subprocess.DEVNULL).strip()

    try:
        name = git("rev-parse", "--short", "HEAD")
        changed = git("status", "--porcelain", "--untracked-files=no", "--", ":!benchmarks/results")
    except (OSError, subprocess.CalledProcessError):
        return "not recorded"
    return f"{name}, with uncommitted changes" if changed else name


def machine(threads: int) -> str:
    hardware = [torch.cpu.get_capabilities()["cpu_name"], "1 thread" if threads == 1 else f"{threads} threads"]
    if torch.cuda.is_initialized():
        hardware.append(torch.cuda.get_device_name())
    return f"{', '.join(hardware)}, torch {torch.__version__}"


def hardware_kind() -> str:
    """A subject for ratios that depend on the instructions, which a processor's name need not tell."""
    if torch.cuda.is_initialized():
        return "GPU"
    return torch.backends.cpu.get_cpu_capability() + (" with bfloat16" if CPU_HAS_BFLOAT16 else "")


def with_section(text: str, heading: str, body: str) -> str:
    """The file's text, with the `body` under this heading, after its notes."""
    sections = re.split(r"^(?=## )", text, flags=re.MULTILINE)
    headings = [section.partition("\n")[0] for section in sections]
    if heading in headings:
        place = headings.index(heading)
        notes = sections[place].partition("\nMachine: ")[0]
        sections[place] = f"{notes.rstrip()}\n\n{body}"
    else:
        sections.append(f"{heading}\n\n{body}")
    return "\n\n".join(section.strip() for section in sections if section.strip()) + "\n"


@dataclass
class Recorder:
    """Writes a run's tables to its `--results`, if it has one."""

    path: Path | None
    module: str
    words: list[str]
    commit: str

    def command(self) -> str:
        words = []
        for word in self.words:
            words += word.split("=", 1) if word.startswith("--") else [word]
        return shlex.join(["python", "-m", self.module, *map(short_name, words)])

    def write(self, tables: str, subject: str | None = None, threads: int | None = None) -> None:
        """
        Args:
            subject: What was measured, where the command's short paths would not tell two sections apart.
            threads: Those of each worker, where workers did the work.
        """
        if self.path is None:
            return
        heading = f"## {subject}: `{self.command()}`" if subject else f"## `{self.command()}`"
        body = f"Machine: {machine(threads or torch.get_num_threads())}\n\nCommit: {self.commit}\n\n{tables}"
        text = self.path.read_text(encoding="utf-8") if self.path.exists() else f"# {self.module}"
        with whole_or_nothing(self.path) as file:
            file.write_text(with_section(text, heading, body), encoding="utf-8")


def parse(parser: argparse.ArgumentParser, name: str, words: list[str] | None) -> tuple[argparse.Namespace, Recorder]:
    """The arguments of `benchmarks.NAME`, with `--results`. An unwritable file is refused before any work."""
    words = sys.argv[1:] if words is None else words
    results_only = argparse.ArgumentParser(add_help=False)
    for each in (parser, results_only):
        each.add_argument("--results", type=Path, metavar="FILE.md", help="write the tables to this file, as Markdown")
    args = parser.parse_args(words)
    if args.results:
        if args.results.suffix != ".md":
            parser.error(f"{args.results}: --results takes a Markdown file, whose name ends in .md.")
        try:
            check_output(getattr(args, "data", None), args.results, overwrite=True)
        except InputError as error:
            parser.error(str(error))
    _, others = results_only.parse_known_args(words)
    return args, Recorder(args.results, f"benchmarks.{name}", others, commit())
