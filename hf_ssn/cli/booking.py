"""`hf-ssn booking`."""

import json
from argparse import Namespace
from collections.abc import Iterator

from hf_ssn.booking.data.files import load_booking
from hf_ssn.recipes.booking import prepare, train


def booking(args: Namespace) -> Iterator[str]:
    data = load_booking(args.data)
    run = prepare(data, args.output_dir, {"agent": args.agent, **args.settings}, args.overwrite)
    yield json.dumps(train(run, data), indent=2, ensure_ascii=False)
