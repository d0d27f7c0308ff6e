"""Which column holds what: the usual names, in any letter case, and those that the user gives."""

import re
import reprlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from hf_ssn.data_scripts.schema import is_missing
from hf_ssn.modeling.errors import InputError

Found = dict[str, list[str]]

ROLES = ("dialogue", "text", "response", "speaker", "act", "order", "id", "parent", "split", "group", "meta")
MANY = ("act", "meta")


@lru_cache(maxsize=4096)
def plain(name: str) -> str:
    """`Dialogue ID`, `dialogueId` and `dialogue_id` are one name."""
    return re.sub(r"[\W_]+", "", name.casefold()) or name.strip()


def parse_columns(columns: str | Mapping[str, Any] | None, roles: Sequence[str] = ROLES) -> Found:
    """Read `"text=Unit,act=a,act=b,order="`, or `{"text": "Unit", "act": ["a", "b"], "order": None}`."""
    pairs: list[tuple[str, Any]] = []
    if isinstance(columns, str):
        for item in re.split(r",(?=[^,=]*=)", columns):
            role, equals, name = item.partition("=")
            if not equals:
                raise InputError(f"Expected columns as ROLE=NAME, such as text=Unit,speaker=Who, not {item!r}.")
            pairs.append((role, name))
    elif columns is not None and not isinstance(columns, Mapping):
        raise InputError(f'Expected columns as a dictionary such as {{"text": "Unit"}}, not {reprlib.repr(columns)}.')
    else:
        for role, names in (columns or {}).items():
            pairs += [(role, name) for name in (names if isinstance(names, list | tuple) and names else [names])]
    given: Found = {}
    for role, name in pairs:
        if (role := role.strip().lower()) not in roles:
            raise InputError(f"Unknown column role {role!r}. The roles are: {', '.join(roles)}.")
        given.setdefault(role, []).extend([str(name).strip()] if name and str(name).strip() else [])
        if len(given[role]) > 1 and role not in MANY:
            raise InputError(f"Only {' and '.join(MANY)} may have several columns, not {role}.")
    return dict(sorted(given.items()))


def listed(names: Iterable[Any]) -> str:
    shown = [reprlib.repr(name) for name in names if name != ""]
    return ", ".join(shown[:30]) + (", ..." if len(shown) > 30 else "")


def _matches(names: Sequence[str], wanted: Iterable[str]) -> list[str]:
    keys = set(map(plain, wanted))
    return [name for name in names if plain(name) in keys]


@lru_cache(maxsize=4096)
def _first_of(names: tuple[Any, ...], wanted: tuple[str, ...]) -> str | None:
    spelled = {plain(name): name for name in reversed(names) if isinstance(name, str)}
    return next((spelled[key] for key in map(plain, wanted) if key in spelled), None)


def first_of(names: Iterable[Any], wanted: Iterable[str]) -> str | None:
    """The column that has the earliest of the wanted names."""
    return _first_of(tuple(names), tuple(wanted))


@lru_cache(maxsize=256)
def _ranks(groups: tuple[str, ...]) -> dict[str, int]:
    return {plain(name): rank for rank, group in reversed(list(enumerate(groups))) for name in group.split()}


def candidates(names: Sequence[str], role: str, usual: Mapping[str, list[str]], given: Found) -> list[str]:
    """Every column that may have a role, the surest first."""
    if role in given:
        return _matches(names, given[role])
    ranks = _ranks(tuple(usual.get(role, ())))
    return sorted((name for name in names if plain(name) in ranks), key=lambda name: ranks[plain(name)])


def find_columns(names: Sequence[str], usual: Mapping[str, list[str]], given: Found) -> Found:
    """The columns of each role, among `names`. A role that has none has an empty list.

    For each role, `usual` has groups of names from the surest to the least sure. Two columns of a group are ambiguous.
    """
    found: Found = {}
    for role, wanted in given.items():
        found[role] = []
        for name in wanted:
            matches = [other for other in names if other.strip() == name] or _matches(names, [name])
            if len(matches) > 1:
                raise InputError(f"More than one column is named {name!r}.")
            found[role] += matches
    free = [name for name in names if not any(name in taken for taken in found.values())]
    for role in usual:
        if role not in found:
            groups = (_matches(free, group.split()) for group in usual[role])
            found[role] = next(filter(None, groups), [])
            if len(found[role]) > 1:
                raise InputError(
                    f"The {role} may be in any of the columns {listed(found[role])}. Choose with --columns {role}=NAME."
                )
    return found


def check_given(names: Sequence[str], given: Found) -> None:
    for role, wanted in given.items():
        if missing := [name for name in wanted if not _matches(names, [name])]:
            raise InputError(f"There is no column {missing[0]!r} for the {role}. The columns are: {listed(names)}.")


def require_columns(found: Found, names: Iterable[str], required: Sequence[str]) -> None:
    if missing := [role for role in required if not found[role]]:
        raise InputError(
            f"No column is known to hold the {' or the '.join(missing)}. The columns are: {listed(names)}. "
            f"Name them with --columns {','.join(f'{role}=NAME' for role in missing)}. The roles are: "
            f"{', '.join(found)}."
        )


@contextmanager
def columns_are_fixed() -> Iterator[None]:
    """For a file to which --columns does not apply, so that its errors do not advise that."""
    try:
        yield
    except InputError as error:
        problem, *advice = re.split(r"(?:Name them|Choose) with --columns", str(error))
        raise InputError(f"{problem}Rename the columns in the file." if advice else problem) from None


class ColumnFinder:
    """`find_columns` for records whose keys may differ from one to the next."""

    def __init__(self, usual: Mapping[str, list[str]], given: Found) -> None:
        self._find = lru_cache(maxsize=256)(
            lambda keys: find_columns([key for key in keys if isinstance(key, str)], usual, given)
        )

    def __call__(self, record: Any) -> Found:
        if not isinstance(record, Mapping):
            raise InputError(f"Expected an object, not {reprlib.repr(record)}.")
        return self._find(tuple(record))


def cell(record: Mapping[str, Any], names: Sequence[str]) -> Any:
    """The first of these columns' values that is not empty."""
    for name in names:
        if not is_missing(value := record[name]):
            return value
    return None
