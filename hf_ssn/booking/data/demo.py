"""A small, model-written booking domain. Its films, theatres and towns are invented."""

from itertools import product

from hf_ssn.booking.data.schema import BookingData, Goal

FILMS = ("the paper lighthouse", "nine winters", "a field of clocks", "copper harbour", "the last tram", "moth season")
THEATERS = (
    {"theater": "quayside 6", "city": "port ansel", "state": "north shore", "zip": "10401"},
    {"theater": "the old granary", "city": "port ansel", "state": "north shore", "zip": "10407"},
    {"theater": "starling 12", "city": "fennick", "state": "midvale", "zip": "22130"},
    {"theater": "orchard picture house", "city": "lowmarsh", "state": "midvale", "zip": "22815"},
)
DATES = ("today", "tomorrow", "saturday")
TIMES = ("1pm", "3:30pm", "6pm", "7:15pm", "9:40pm")
# What a user fixes beside the film and the number of tickets, and what they want to be told.
KINDS = (
    (("city", "date", "starttime", "theater"), ()),
    (("city", "state", "date", "starttime", "theater"), ()),
    (("city",), ("date", "starttime", "theater")),
    (("city", "date"), ("starttime", "theater")),
    (("city", "date", "starttime"), ("theater",)),
    (("zip", "date"), ("starttime", "theater")),
    (("city", "date", "starttime", "video_format"), ("theater",)),
)


def demo_booking() -> BookingData:
    """72 showings, and 36 goals that can all be met."""
    rows = [
        {
            **theater,
            "moviename": film,
            "date": date,
            "starttime": TIMES[number % len(TIMES)],
            "video_format": "standard" if number % 4 else "3d",
        }
        for number, (film, theater, date) in enumerate(product(FILMS, THEATERS, DATES))
    ]
    goals = []
    for number, row in enumerate(rows[::2]):
        fixed, wanted = KINDS[number % len(KINDS)]
        constraints = {slot: row[slot] for slot in ("moviename", *fixed)} | {"numberofpeople": str(2 + number % 4)}
        goals.append(Goal(constraints, (*wanted, "ticket")))
    return BookingData(rows, goals)
