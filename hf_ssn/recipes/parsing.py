"""Reading a setting's value as the type of its field."""

import json
import re
from typing import Any

from pydantic import ConfigDict, TypeAdapter, ValidationError

from hf_ssn.modeling.errors import InputError

NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d+)?")
STRICT = ConfigDict(strict=True, allow_inf_nan=False, arbitrary_types_allowed=True)
EXPECTED = {"bool_type": "bool", "int_type": "int", "float_type": "float", "list_type": "list", "string_type": "str"}


def _literal(value: Any) -> Any:
    """The truth value or the number that text spells, or else the text."""
    text = str(value).strip().lower()
    if text in ("true", "false"):
        return text == "true"
    if NUMBER.fullmatch(text):
        return int(number) if (number := float(text)).is_integer() else number
    return _text(value)


def _text(value: Any) -> Any:
    if value is False:
        return "no"
    return value if isinstance(value, bool | list | dict | None) else str(value).strip()


def parsed(name: str, value: Any, kind: Any) -> Any:
    """The first reading of `value` that is a `kind`.

    Options are all text, YAML reads `1e-3` as text and `no` as False, and one value may stand for a list of one.
    """
    adapter, items = TypeAdapter(kind, config=STRICT), value if isinstance(value, list) else [value]
    readings = [_literal(value), _text(value), list(map(_literal, items)), list(map(_text, items))]
    faults: list[str] = []
    for reading in readings:
        try:
            adapter.validate_json(json.dumps(reading, default=str))
        except ValidationError as error:
            faults = faults or [fault["type"] for fault in error.errors()]
        else:
            return reading
    expected = " or ".join(word for fault, word in EXPECTED.items() if fault in faults)
    raise InputError(f"{name} must be {expected or 'a finite number'}, not {value!r}.")
