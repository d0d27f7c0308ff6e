"""`hf-ssn score`: a line for each dialogue, a summary, a report, and the records with their scores or the best."""

import json
import logging
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path

from tqdm.auto import tqdm

from hf_ssn.cli.arguments import MAX_UNSCORED
from hf_ssn.cli.gate import failures_against_baseline, failures_under
from hf_ssn.cli.streams import CheckFailed, readable
from hf_ssn.cli.summary import summary_lines
from hf_ssn.data_scripts.assembly.spool import temporary_database
from hf_ssn.data_scripts.builder import DialogueBuilder
from hf_ssn.data_scripts.io.writing import check_output, is_within
from hf_ssn.data_scripts.loading import find_builder
from hf_ssn.data_scripts.subset import check_subset_output, write_subset
from hf_ssn.modeling.adapter import is_adapter
from hf_ssn.modeling.errors import InputError
from hf_ssn.scoring.annotating import write_annotated
from hf_ssn.scoring.baseline import compare, load_baseline, missing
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
    if args.max_unscored is not None and args.fail_under is None and not args.baseline:
        raise InputError("--max-unscored needs --fail-under X or --baseline FILE.")
    for name in ("min_score", "top_share", "fail_under", "max_unscored"):
        if (bound := getattr(args, name)) is not None and not 0 <= bound <= 1:
            raise InputError(f"--{name.replace('_', '-')} runs from 0 to 1, so {bound} cannot be one.")
    if is_adapter(args.source) or Path(args.source, "model.safetensors").is_file():
        raise InputError(f"{args.source} is a model. The chats come last: hf-ssn score [MODEL] SOURCE.")
    if args.report and args.report.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{args.report}: a report is a web page, so its name must end in .html.")
    if args.output and args.baseline and is_within(args.output, args.baseline):
        raise InputError(f"{args.output} is the baseline itself. Choose another name.")
    for path in filter(None, (args.output, args.report)):
        check_output(args.source, path, args.overwrite)


def _warn_of_unscored(summary: Summary, job: Job) -> None:
    whose = "" if job.speaker is None else f" by {job.speaker!r}"
    reasons = {
        "language": "are not in English, and have no score. For another language, train a scorer with "
        "`hf-ssn train coherence --encoder`, on a multilingual encoder.",
        "no_reply": f"could not be judged, and have no score: they have no reply{whose}.",
        "too_short": "could not be judged, and have no score: this scorer needs "
        f"{job.scorer.model.min_context + 1} or more utterances.",
    }
    for cause, count in summary.unscored.items():
        logger.warning(f"{count:,} of {summary.dialogues:,} dialogues {reasons[cause]}")


def _write_output(args: Namespace, builder: DialogueBuilder, store: Store) -> None:
    if _filters(args):
        write_subset(builder, store.kept(args.min_score, args.top_share), args.output, args.overwrite)
        kept = sum(store.kept(args.min_score, args.top_share))
        logger.info(f"Kept {kept:,} of {store.size:,} dialogues in {args.output}.")
    else:
        write_annotated(builder, store, args.output, args.overwrite)
        logger.info(f"Wrote the records, with their scores and faults, and nothing else, to {args.output}.")


def _conclude(args: Namespace, builder: DialogueBuilder, job: Job, store: Store, summary: Summary) -> Iterator[str]:
    if args.on_terminal:
        yield from summary_lines(summary, job.version, quotes=True)
    elif sys.stderr.isatty() or args.fail_under is not None or args.baseline or args.by:
        print(*summary_lines(summary, job.version, quotes=sys.stderr.isatty()), sep="\n", file=sys.stderr)
    _warn_of_unscored(summary, job)
    if args.report:
        name = Path(builder.source.name).name or builder.source.name
        write_report(summary, name, job.version, args.report, args.overwrite)
        logger.info(f"Wrote the report, which quotes users' text, to {args.report}.")
    if args.output:
        _write_output(args, builder, store)


def _gate(args: Namespace, summary: Summary, against_baseline: tuple[int, int, int] | None) -> None:
    """`against_baseline` is what `missing` gives, if the dialogues can be paired with a baseline's."""
    allowed = MAX_UNSCORED if args.max_unscored is None else args.max_unscored
    failures = [] if args.fail_under is None else list(failures_under(summary, args.fail_under, allowed))
    is_compared = against_baseline and against_baseline[0] < against_baseline[2]
    if against_baseline and is_compared:
        failures += failures_against_baseline(summary, *against_baseline, allowed)
    if failures:
        raise CheckFailed(" Also, ".join(failures))
    if args.baseline and not (is_compared and summary.comparison):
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
        job.check(builder.read())
        earlier = args.baseline and load_baseline(store, args.baseline, job.version)
        total = sum(1 for _ in tqdm(builder.read(), "Reading", leave=False, unit="")) if sys.stderr.isatty() else None
        journal = stack.enter_context(journal_of(str(Path(args.source).absolute()), job.version))
        with workers.leading():
            found = job.run(builder.stream(), journal, workers)
            for scored in tqdm(found, "Scoring", total, leave=False, unit=" dialogues", disable=None, smoothing=0.05):
                store.add(scored, result := scored.result(job.version), (own.of(scored) for own in groupings))
                if not args.on_terminal:
                    yield json.dumps(result, ensure_ascii=False)
        if groupings:  # They have read the source on their own.
            builder.check_unchanged()
        summary = summarise(store, groupings, args.min_score if args.fail_under is None else args.fail_under)
        against_baseline = None
        if earlier and (earlier == store.size or not builder.source.is_numbered):
            summary.comparison, against_baseline = compare(store, summary.pass_mark), missing(store)
        yield from _conclude(args, builder, job, store, summary)
    _gate(args, summary, against_baseline)
