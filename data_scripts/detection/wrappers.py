"""The places in a JSON file where its records may be: under `data`, under their ids, or each in an envelope."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from typing import Any

from hf_ssn.data_scripts.io.json_values import Route
from hf_ssn.data_scripts.reading.parts import HEAD_RECORDS, Part
from hf_ssn.data_scripts.splits import splits_by_name

DEPTH, WIDTH = 5, 60


def _whole_route(part: Part) -> Route:
    return (*part.route, *part.inside)


def _view(outer: Part, steps: Route, values: Iterable[Any], by_id: bool = False) -> Part:
    """The values that these further steps lead to, as a part. A record is what the route's last list holds."""
    route = (*_whole_route(outer), *steps)
    end = max((depth + 1 for depth, key in enumerate(route) if key is None), default=0)
    view = replace(outer, route=route[:end], inside=tuple(map(str, route[end:])), by_id=by_id)
    view.head = list(islice(values, HEAD_RECORDS))
    return view


def _items(values: Iterable[Any]) -> list[Any]:
    return list(islice(chain.from_iterable(value for value in values if isinstance(value, list)), HEAD_RECORDS))


def _inner(view: Part) -> Iterator[Part]:
    """The views one step further in."""
    objects = view.objects
    if items := _items(view.head):
        yield _view(view, (None,), items)
    if len(objects) == 1 and len(members := list(objects[0].values())) > 1 and not splits_by_name(list(objects[0])):
        by_id = all(any(map(str.isdecimal, key)) for key in objects[0])
        if all(isinstance(member, dict) for member in members) or (by_id and set(map(type, members)) == {list}):
            yield _view(view, (None,), members, by_id)
        elif set(map(type, members)) == {list} and len({tuple(item) for item in _firsts(members)}) == 1:
            yield _view(view, (None,), members)
    for key in dict.fromkeys(key for value in objects for key in value):
        values = [value.get(key) for value in objects]
        if items := _items(values):
            # Lists of texts are dialogues only if nothing else is there. pandas writes a table's rows so too.
            if isinstance(items[0], dict) or (isinstance(items[0], list) and "columns" not in objects[0]):
                yield _view(view, (key, None), items, by_id=len(objects[0]) == 1 and isinstance(items[0], list))
        elif inner := [value for value in values if isinstance(value, dict)]:
            yield _view(view, (key,), inner)


def _firsts(lists: Sequence[list[Any]]) -> list[Any]:
    """Each list's first object, or an empty one."""
    return [items[0] if items and isinstance(items[0], dict) else {} for items in lists]


def levels(part: Part) -> Iterator[list[Part]]:
    """The part itself, then the views one step into it, and so on."""
    views = [part]
    for _ in range(DEPTH + 1):
        yield views
        views = list(islice(chain.from_iterable(map(_inner, views)), WIDTH))


def _covers(wider: Part, other: Part) -> bool:
    steps = zip(_whole_route(wider), _whole_route(other), strict=False)
    return wider is not other and all(own in (None, step) for own, step in steps) and wider.route != other.route


def distinct(views: Sequence[Part]) -> list[Part]:
    """Those of the views that no other includes. Several are each named after the keys that tell them apart."""
    views = [view for view in views if not any(_covers(other, view) for other in views)]
    if len(views) == 1:
        return views
    shared = set.intersection(*(set(_whole_route(view)) for view in views))
    names = ["/".join(key for key in _whole_route(view) if key and key not in shared) for view in views]
    return [
        replace(view, name=f"{view.name}, {name!r}", title=f"{view.title}/{name}")
        for view, name in zip(views, names, strict=True)
    ]


def unread_lists(part: Part, views: Sequence[Part]) -> list[str]:
    """The keys of a wrapper's other lists of objects."""
    firsts = {_whole_route(view)[0] for view in views if _whole_route(view)}
    if len(part.objects) != 1 or not firsts or None in firsts:
        return []
    lists = {key: value for key, value in part.objects[0].items() if isinstance(value, list) and key not in firsts}
    return [key for key, first in zip(lists, _firsts(list(lists.values())), strict=True) if first]
