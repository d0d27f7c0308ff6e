"""`hf-ssn ui`."""

import os
from argparse import Namespace
from collections.abc import Iterator
from threading import Event

from hf_ssn.modeling.errors import require


def ui(args: Namespace) -> Iterator[str]:
    """Open a page on this machine for trying a run's models and seeing its training curves."""
    require("gradio", "ui")
    os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # Parts of Gradio ask this, and not the page.
    from hf_ssn.ui.page import build, serve

    yield serve(build(args.folder), args.port)
    Event().wait()
