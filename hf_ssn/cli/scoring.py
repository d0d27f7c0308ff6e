"""`hf-ssn score`: a line for each dialogue, a summary, a report, and the records with their scores or the best."""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from tqdm.auto import tqdm

from hf_ssn.cli.streams import CheckFailed, readable
from hf_ssn.cli.summary import summary_lines
from hf_ssn.data_scripts.assembly.spool import temporary_database
from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.io.writing import check_output, is_within
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.subset import check_subset_output, write_subset
from hf_ssn.modeling.adapter import ADAPTER
from hf_ssn.modeling.errors import InputError
from hf_ssn.scoring.annotating import write_annotated
from hf_ssn.scoring.baseline import compare, load_baseline
from hf_ssn.scoring.grouping import Grouping
from hf_ssn.scoring.job import Job
from hf_ssn.scoring.journal import journal_of
from hf_ssn.scoring.report import write_report
from hf_ssn.scoring.scorer import CoherenceScorer
from hf_ssn.scoring.store import Store
from hf_ssn.scoring.summary import Summary, summarise
from hf_ssn.scoring.workers import Workers

logger = logging.getLogger(__name__)


def _filters(args: Namespace) -> bool:
    return args.min_score is not None or args.top_share is not None


def _check(args: Namespace) -> None:
    if _filters(args) and not args.output:
        raise InputError("To keep dialogues, pass --output FILE together with --min-score or --top-share.")
    if args.overwrite and not (args.output or args.report):
        raise InputError("--overwrite needs --output FILE or --report FILE.")
    for name in ("min_score", "top_share", "fail_under"):
        if (bound := getattr(args, name)) is not None and not 0 <= bound <= 1:
            raise InputError(f"--{name.replace('_', '-')} runs from 0 to 1, so {bound} cannot be one.")
    if any(Path(args.source, name).is_file() for name in ("model.safetensors", ADAPTER)):
        raise InputError(f"{args.source} is a model. The chats come last: hf-ssn score [MODEL] SOURCE.")
    if args.report and args.report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{args.report}: a report is a web page, so its name must end in .html.")
    if args.output and args.baseline and is_within(args.output, args.baseline):
        raise InputError(f"{args.output} is the baseline itself. Choose another name.")
    for path in filter(None, (args.output, args.report)):
        check_output(args.source, path, args.overwrite)


def _warn_of_unscored(summary: Summary, job: Job) -> None:
    if summary.foreign:
        logger.warning(
            f"{summary.foreign:,} of {summary.dialogues:,} dialogues are not in English, and have no score. For "
            "another language, train a scorer with `hf-ssn train coherence --encoder`, on a multilingual encoder."
        )
    if unscored := summary.dialogues - summary.judged - summary.foreign:
        whose = "" if job.speaker is None else f", with a reply by {job.speaker!r}"
        logger.warning(
            f"{unscored:,} of {summary.dialogues:,} dialogues could not be judged, and have no score: this scorer "
            f"needs {job.scorer.model.min_context + 1} or more utterances, and two speakers{whose}."
        )


def _write_output(args: Namespace, builder: DialogueBuilder, store: Store) -> None:
    if _filters(args):
        write_subset(builder, store.kept(args.min_score, args.top_share), args.output)
        kept = sum(store.kept(args.min_score, args.top_share))
        logger.info(f"Kept {kept:,} of {store.size:,} dialogues in {args.output}.")
    else:
        write_annotated(builder, store, args.output)
        logger.info(f"Wrote the records, with their scores and faults, and nothing else, to {args.output}.")


def _conclude(args: Namespace, builder: DialogueBuilder, job: Job, store: Store, summary: Summary) -> Iterator[str]:
    if args.on_terminal:
        yield from summary_lines(summary, job.version, quotes=True)
    elif sys.stderr.isatty() or args.fail_under is not None or args.baseline or args.by:
        print(*summary_lines(summary, job.version, quotes=sys.stderr.isatty()), sep="\n", file=sys.stderr)
    _warn_of_unscored(summary, job)
    if args.report:
        write_report(summary, Path(builder.source.name).name or builder.source.name, job.version, args.report)
        logger.info(f"Wrote the report, which quotes users' text, to {args.report}.")
    if args.output:
        _write_output(args, builder, store)


def _judge(args: Namespace, summary: Summary) -> None:
    if args.fail_under is not None and summary.mean is None:
        raise CheckFailed("nothing could be judged, so --fail-under fails.")
    if args.fail_under is not None and summary.mean and round(summary.mean.value, 9) < args.fail_under:
        raise CheckFailed(f"the mean score, {summary.mean.value:.4f}, is under {args.fail_under:g}.")
    if args.baseline and not summary.comparison:
        raise InputError(
            f"{args.baseline}: nothing could be compared. Either none of its ids has a score here, or the dialogues "
            "have no ids and are not as many. --columns dialogue=NAME names the column of ids."
        )


def _job(args: Namespace, workers: Workers) -> Job:
    return Job(CoherenceScorer(args.model, workers.device, bf16=args.bf16), args.part, args.speaker)


def score(args: Namespace) -> Iterator[str]:
    workers = Workers()
    if workers.number:
        workers.serve(_job(args, workers).diagnose)
        return
    _check(args)
    with ExitStack() as stack:
        builder = find_builder(stack.enter_context(readable(args.source)), args.columns, format=args.format)
        if args.output:
            check_subset_output(builder, args.output)
        store = Store(stack.enter_context(temporary_database()))
        groupings = [Grouping(builder, name, store.database, f"by{number}") for number, name in enumerate(args.by)]
        job = _job(args, workers)
        job.check(builder)
        earlier = args.baseline and load_baseline(store, args.baseline, job.version)
        total = sum(1 for _ in tqdm(builder.read(), "Reading", leave=False, unit="")) if sys.stderr.isatty() else None
        journal = stack.enter_context(journal_of(str(Path(args.source).absolute()), job.version))
        with workers.leading():
            found = job.run(builder.stream(), journal, workers)
            for scored in tqdm(found, "Scoring", total, leave=False, unit=" dialogues", disable=None, smoothing=0.05):
                store.add(scored, result := scored.result(job.version), (own.of(scored) for own in groupings))
                if not args.on_terminal:
                    yield json.dumps(result, ensure_ascii=False)
        summary = summarise(store, groupings, args.min_score if args.fail_under is None else args.fail_under)
        if earlier and (earlier == store.size or not builder.source.is_numbered):
            summary.comparison = compare(store, summary.pass_mark)
        yield from _conclude(args, builder, job, store, summary)
    _judge(args, summary)
