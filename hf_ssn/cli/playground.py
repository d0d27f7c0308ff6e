"""`hf-ssn ui`."""

import os
import signal
from argparse import Namespace
from collections.abc import Iterator
from tempfile import TemporaryDirectory
from threading import Event

from hf_ssn.modeling.adapter import READY
from hf_ssn.modeling.errors import InputError, require


def ui(args: Namespace) -> Iterator[str]:
    if args.port is not None and not 0 < args.port < 2**16:
        raise InputError(f"--port runs from 1 to 65535, so {args.port} cannot be one.")
    require("gradio", "ui")
    # Uploads go to a folder that only this user can read, and that goes when the command ends.
    with TemporaryDirectory(prefix="hf-ssn-") as uploads:
        os.environ["GRADIO_TEMP_DIR"] = uploads
        os.environ["GRADIO_ANALYTICS_ENABLED"] = "False"  # Parts of Gradio ask this, and not the page.
        from hf_ssn.ui.page import build, serve

        address = serve(build(args.folder or READY), args.port)
        for stop in signal.Signals:
            if stop.name in ("SIGTERM", "SIGHUP"):  # Windows lacks the second.
                signal.signal(stop, signal.default_int_handler)
        yield address
        Event().wait()
