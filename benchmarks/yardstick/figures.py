"""The yardstick's figures, from any scorer's results. The bootstrap draws chats, and the same ones for every scorer."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import pandas as pd

from benchmarks.yardstick.sets import AGENTS, CONSISTENCY, Sets
from hf_ssn.evaluation.statistics import Estimate, auc, bootstrap, spearman
from scripts.labelled_data.corpora import Chat
from scripts.labelled_data.lessons import unlabelled
from scripts.labelled_data.notation import ARGUABLE, BROKEN, FAULTS_OF_FORM

Diagnose = Callable[[list[list[dict[str, Any]]]], list[dict[str, Any]]]
"""As `CoherenceScorer.diagnose` of a list of chats."""
Figures = dict[str, Estimate]

PASS_MARKS = (0.5, 0.7)
FEWEST_FLAGS = 5
"""A fault's name gets figures of its own if it is given this often."""
UNSCORED = 1.0
"""What has no score raises no alarm, so it counts as sound. Every scorer is thus measured on the same turns."""


def turns_of(chats: Sequence[Chat], diagnose: Diagnose) -> pd.DataFrame:
    """A row for each message, with its labels beside the scorer's verdict."""
    rows = []
    for number, (chat, result) in enumerate(
        zip(chats, diagnose([unlabelled(own["messages"]) for own in chats]), strict=True)
    ):
        for message, turn in zip(chat["messages"], result["turns"], strict=True):
            labels = {name: message.get(name, np.nan) for name in ("grade", "rating", "pushback", "fault")}
            scores = {"score": turn["score"], "chat_score": result["score"]}
            found = {
                "flagged": turn["fault"] is not None,
                "named": turn["fault"],
                "found_pushback": turn.get("pushback"),
            }
            rows.append(
                {"chat": number, **labels, **found, **{k: UNSCORED if v is None else v for k, v in scores.items()}}
            )
    return pd.DataFrame(rows)


def estimate(turns: pd.DataFrame, statistic: Callable[..., float], *columns: pd.Series, chats: int) -> Estimate:
    """The statistic of these columns' values at the rows of `turns`, which are from some of that many chats."""
    values = [column.loc[turns.index].to_numpy() for column in columns]
    by_chat = [np.flatnonzero(turns["chat"] == number) for number in range(chats)]

    def resampled(drawn: np.ndarray) -> float:
        rows = np.concatenate([by_chat[number] for number in drawn])
        return statistic(*(column[rows] for column in values))

    return bootstrap(resampled, chats, seed=chats)


def _share(values: np.ndarray) -> float:
    return float(values.mean()) if len(values) else 0.0


def f1(is_true: np.ndarray, is_found: np.ndarray) -> float:
    return float(2 * (is_true & is_found).sum() / max(1, is_true.sum() + is_found.sum()))


def _mean(estimates: Sequence[Estimate]) -> Estimate:
    return Estimate(float(np.mean([own.value for own in estimates])), np.mean([own.resampled for own in estimates], 0))


def _ranking(turns: pd.DataFrame, chats: int) -> Figures:
    """Arguable turns, and chats whose worst turn is one, are left out."""
    clear = turns[turns["grade"].notna() & (turns["grade"] != ARGUABLE)]
    worst = turns.groupby("chat")["grade"].transform("min")
    firsts = turns[worst.notna() & (worst != ARGUABLE)].drop_duplicates("chat")
    return {
        "turns, AUC": estimate(clear, auc, turns["grade"] > ARGUABLE, turns["score"], chats=chats),
        "chats, AUC": estimate(firsts, auc, worst > ARGUABLE, turns["chat_score"], chats=chats),
    }


def _flags(turns: pd.DataFrame, chats: int) -> Figures:
    flagged, broken = turns[turns["flagged"] & turns["grade"].notna()], turns[turns["grade"] <= BROKEN]
    figures = {
        "flags that are right or arguable": estimate(flagged, _share, turns["grade"] <= ARGUABLE, chats=chats),
        "clear faults that are flagged": estimate(broken, _share, turns["flagged"], chats=chats),
        "sound turns that are flagged": estimate(
            turns[turns["grade"] > ARGUABLE], _share, turns["flagged"], chats=chats
        ),
    }
    if flagged["named"].str.len().any():
        figures["flags with the right name"] = estimate(flagged, _share, turns["named"] == turns["fault"], chats=chats)
        for name, own in flagged.groupby("named"):
            if len(own) < FEWEST_FLAGS:
                continue
            figures[f"flags named {name}: right or arguable"] = estimate(
                own, _share, turns["grade"] <= ARGUABLE, chats=chats
            )
            figures[f"flags named {name}: with the right name"] = estimate(
                own, _share, turns["named"] == turns["fault"], chats=chats
            )
    for mark in PASS_MARKS:
        figures[f"chats that score {mark} or more"] = estimate(
            turns.drop_duplicates("chat"), _share, turns["chat_score"] >= mark, chats=chats
        )
    if turns["found_pushback"].notna().any():
        marks = (turns[name].eq(True) for name in ("pushback", "found_pushback"))
        figures["pushback, F1"] = estimate(turns[turns["pushback"].notna()], f1, *marks, chats=chats)
    return figures


def _agents(turns: dict[str, pd.DataFrame], sizes: dict[str, int]) -> Figures:
    """An AUC is the mean of the agents' own, since knowing which agent is worse finds no fault. Flags are pooled."""
    each = {name: _ranking(turns[name], sizes[name]) for name in AGENTS if name in turns}
    figures = {}
    for measure in ("turns, AUC", "chats, AUC"):
        figures[measure] = _mean([own[measure] for own in each.values()])
        figures |= {f"{measure}: {name}": own[measure] for name, own in each.items()}
    starts = np.cumsum([0, *(sizes[name] for name in each)])
    shifted = (turns[name].assign(chat=turns[name]["chat"] + start) for name, start in zip(each, starts, strict=False))
    return figures | _flags(pd.concat(shifted, ignore_index=True), int(starts[-1]))


def _contrasts(turns: dict[str, pd.DataFrame], name: str) -> Figures:
    sound, broken = (
        turns[f"{name}_{side}"].dropna(subset="grade").set_index("chat", drop=False) for side in ("sound", "broken")
    )
    wins, count = (np.sign(sound["score"] - broken["score"]) + 1) / 2, len(sound)
    of_meaning = broken[~broken["fault"].isin(FAULTS_OF_FORM)]

    def pooled_auc(good: np.ndarray, bad: np.ndarray) -> float:
        return auc(np.arange(2 * len(good)) < len(good), np.concatenate([good, bad]))

    scores = sound["score"], broken["score"]
    return {
        f"{name}: the sound reply wins": estimate(broken, _share, wins, chats=count),
        f"{name}: AUC on faults of meaning": estimate(of_meaning, pooled_auc, *scores, chats=count),
        f"{name}: broken replies that get a fault": estimate(broken, _share, broken["flagged"], chats=count),
        f"{name}: sound replies that get a fault": estimate(sound, _share, sound["flagged"], chats=count),
    }


def _written(turns: dict[str, pd.DataFrame], sizes: dict[str, int]) -> Figures:
    figures = _contrasts(turns, "contrasts") | (_contrasts(turns, "twins") if sizes.get("twins_sound") else {})
    unusual = turns["unusual"].dropna(subset="grade")
    has_fault, chats = unusual.groupby("chat")["flagged"].transform("any"), unusual.drop_duplicates("chat")
    return figures | {"unusual chats that get a fault": estimate(chats, _share, has_fault, chats=sizes["unusual"])}


def _with_people(turns: dict[str, pd.DataFrame], sizes: dict[str, int]) -> Figures:
    rated = {name: own.dropna(subset="rating") for name, own in turns.items()}
    found = {
        name: estimate(own, spearman, own["score"], own["rating"], chats=sizes[name])
        for name, own in rated.items()
        if len(own) and name not in CONSISTENCY
    }
    figures = {"DBDC3, Spearman": found.pop("dbdc3_dev")}
    if found:
        figures["FED's turns, Spearman"] = found.pop("fed_data/turns")
        figures["GRADE, mean Spearman"] = _mean(list(found.values()))
    return figures


def measure(sets: Sets, diagnose: Diagnose) -> dict[str, Figures]:
    """The figures of each of the yardstick's tables."""
    turns = {name: turns_of(chats, diagnose) for name, chats in sets.items()}
    sizes = {name: len(chats) for name, chats in sets.items()}
    others = {}
    if (own := turns.get("structflow")) is not None:
        sound = own[own["grade"] > ARGUABLE]
        others["structflow: sound turns that are flagged"] = estimate(
            sound, _share, own["flagged"], chats=sizes["structflow"]
        )
    for name in (name for name in CONSISTENCY if name in turns):
        rated = turns[name].dropna(subset="rating")
        others[f"{name}, AUC"] = estimate(rated, auc, rated["rating"] > 0.5, rated["score"], chats=sizes[name])
    return {
        "Real agents": _agents(turns, sizes),
        "Written cases": _written(turns, sizes),
        "Other held-out chats": others,
        "Old chit-chat bots": _with_people(turns, sizes),
    }
