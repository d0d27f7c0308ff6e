"""Whether a scored log passes `--fail-under` and `--baseline`. What was not judged does not pass."""

from collections.abc import Iterator

from hf_ssn.scoring.summary import Summary

OPTION = "--max-unscored sets that share"


def failures_under(summary: Summary, least_mean: float, max_unscored: float) -> Iterator[str]:
    unscored = summary.dialogues - summary.judged
    if summary.mean is None:
        yield f"nothing could be judged ({summary.causes}), so --fail-under fails, whatever --max-unscored allows."
    elif unscored / summary.dialogues > max_unscored:
        yield (
            f"{unscored:,} of {summary.dialogues:,} dialogues have no score ({summary.causes}), which is over "
            f"{100 * max_unscored:g}%. {OPTION}."
        )
    if summary.mean and round(summary.mean.value, 9) < least_mean:
        yield f"the mean score, {summary.mean.value:.4f}, is under {least_mean:g}."


def failures_against_baseline(summary: Summary, gone: int, lost: int, size: int, max_unscored: float) -> Iterator[str]:
    """Of the `size` ids that have a score in the baseline, some may be `gone`, and some have `lost` their score."""
    if (gone + lost) / size > max_unscored:
        yield (
            f"{gone + lost:,} of the baseline's {size:,} dialogues are missing ({gone:,} not in the source, {lost:,} "
            f"with no score), which is over {100 * max_unscored:g}%. {OPTION}."
        )
    if (found := summary.comparison) and found.verdict == "worse":
        yield (
            f"this is clearly worse than the baseline: the mean score has changed by {found.change.shown('+.3f')}, "
            f"and the pass rate by {found.pass_change.shown('+.1%')}."
        )
