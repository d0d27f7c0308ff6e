"""The acts and slots of movie-ticket booking, and what a knowledge base and a goal may hold. Order is feature order."""

from collections.abc import Mapping
from dataclasses import dataclass, field

ACTS = (
    *("request", "inform", "confirm_question", "confirm_answer", "greeting", "closing", "multiple_choice", "thanks"),
    *("welcome", "deny", "not_sure"),
)
SLOTS = (
    *("actor", "actress", "city", "closing", "critic_rating", "date", "description", "distanceconstraints", "genre"),
    *("greeting", "implicit_value", "movie_series", "moviename", "mpaa_rating", "numberofpeople", "numberofkids"),
    *("taskcomplete", "other", "price", "seating", "starttime", "state", "theater", "theater_chain", "video_format"),
    *("zip", "result", "ticket", "mc_list"),
)
INFORMABLE = (
    *("city", "closing", "date", "distanceconstraints", "greeting", "moviename", "numberofpeople", "taskcomplete"),
    *("price", "starttime", "state", "theater", "theater_chain", "video_format", "zip"),
)
AGENT_REQUESTS = (
    *("moviename", "theater", "starttime", "date", "numberofpeople", "state", "city", "zip", "distanceconstraints"),
    *("video_format", "theater_chain", "price"),
)
USER_REQUESTS = (
    *("city", "date", "moviename", "numberofpeople", "starttime", "state", "theater", "theater_chain", "video_format"),
    *("zip", "ticket"),
)

Shape = tuple[str, frozenset[str], frozenset[str]]
"""A move without its values: the act, the informed slots and the requested ones."""


@dataclass(frozen=True)
class Goal:
    """A user wants tickets that meet the `constraints`, and to be told the `wanted` slots, `ticket` among them."""

    constraints: Mapping[str, str]
    wanted: tuple[str, ...]


@dataclass(frozen=True)
class BookingData:
    """`templates` has, for each shape of move, its text by speaker: `usr` and `agt`."""

    rows: list[dict[str, str]]
    goals: list[Goal]
    templates: dict[Shape, dict[str, str]] = field(default_factory=dict)
