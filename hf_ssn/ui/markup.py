"""The playground's HTML. Every text of a user's or a model's goes through `escaped`."""

from collections.abc import Iterable
from html import escape

CSS = """
.said { margin: .4em 0; padding: .45em .8em; border-radius: .7em; width: fit-content; max-width: 80%;
  background: var(--background-fill-secondary); white-space: pre-wrap; overflow-wrap: anywhere; }
.said.own { margin-left: auto; background: var(--color-accent-soft); }
.choices { display: grid; grid-template-columns: repeat(auto-fit, minmax(12em, 1fr)); gap: .6em; }
.choices button { text-align: left; align-content: start; display: grid; padding: .6em .8em; border-radius: .7em;
  border: 2px solid var(--border-color-primary); white-space: pre-wrap; overflow-wrap: anywhere; }
.choices button[aria-pressed=true] { border-color: var(--color-accent); }
.turn { display: grid; grid-template-columns: 2em 2em 3.5em 1fr; gap: .5em; margin: .25em 0; align-items: center;
  overflow-wrap: anywhere; }
.turn > :nth-child(3) { text-align: center; border-radius: .3em; }
.turn mark { padding: 0 .4em; border-radius: .3em; font-size: .85em; white-space: nowrap; }
.turn button { padding: .3em 0; }
.turn button:disabled { opacity: .2; }
"""
ON_CLICK = """element.addEventListener('click', event => {
  const button = event.target.closest('button');
  if (button) trigger('click', {place: Number(button.dataset.place)});
});"""


def escaped(text: str) -> str:
    """Gradio fills in templates, so their marks are spelled as entities too."""
    return escape(text).translate({ord(mark): f"&#{ord(mark)};" for mark in "${}`\\"})


def tinted(text: str, share: float, title: str) -> str:
    """From red at 0 to green at 1."""
    return f'<span style="background: hsl({120 * share:.0f} 80% 50% / .35)" title="{title}">{escaped(text)}</span>'


def button(content: str, place: int, attributes: str, disabled: bool = False) -> str:
    attributes += " disabled" if disabled else ""
    return f'<button data-place="{place}" {attributes}>{content}</button>'


def block(kind: str, parts: Iterable[str]) -> str:
    return f'<div class="{kind}">{"".join(parts)}</div>'
