"""`hf-ssn ui`."""

import time
from argparse import Namespace
from collections.abc import Iterator

from hf_ssn.cli.streams import private_folder
from hf_ssn.modeling.adapter import READY
from hf_ssn.modeling.errors import InputError, require


def ui(args: Namespace) -> Iterator[str]:
    if args.port is not None and not 0 < args.port < 2**16:
        raise InputError(f"--port runs from 1 to 65535, so {args.port} cannot be one.")
    for module in ("fastapi", "uvicorn"):
        require(module, "ui")
    from hf_ssn.ui.server import build, serving

    with private_folder() as uploads, serving(build(args.folder or READY, uploads), args.port) as address:
        yield address
        while True:
            time.sleep(3600)  # On Windows, Ctrl-C ends a sleep, but not a wait for a lock.
