"""The registry of formats. Each is one file of this folder, whose `FORMAT` is registered by its line in `MODULES`.

A format is a name, a test of the content, and a reader that yields messages: `reading/base.py` defines them, and
`discord.py` is a short example. The assembler then orders the messages, follows their reply links and cuts sessions.
"""

from importlib import import_module

from hf_ssn.data_scripts.corpora import dailydialog, swda
from hf_ssn.data_scripts.reading.base import Format

MODULES = [
    "messages",
    "rows",
    "exchanges",
    "tree",
    "training_set",
    "api_log",
    "spans",
    "bot_events",
    "bot_log",
    "chatgpt",
    "claude",
    "whatsapp",
    "telegram",
    "messenger",
    "slack",
    "discord",
    "transcript",
    "lines",
    "captions",
    "subtitles",
    "film_text",
    "opus",
]
CORPORA = [dailydialog.FILES, dailydialog.RECORDS, swda.FILES, swda.RECORDS]

FORMATS: dict[str, Format] = {
    entry.name: entry for entry in [*(import_module(f"{__name__}.{name}").FORMAT for name in MODULES), *CORPORA]
}
