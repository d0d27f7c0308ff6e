"""`hf-ssn booking`."""

import json
from argparse import Namespace
from collections.abc import Iterator
from typing import Any

from hf_ssn.booking.data.files import load_booking
from hf_ssn.cli.seeds import each_seed
from hf_ssn.recipes.booking import outcome, prepare, train


def booking(args: Namespace) -> Iterator[str]:
    data = load_booking(args.data)

    def one(args: Namespace) -> dict[str, Any]:
        run = prepare(data, args.output_dir, {"agent": args.agent, **args.settings}, args.overwrite)
        return outcome(run) if args.keeps and run.done else train(run, data)

    yield json.dumps(each_seed(args, args.seeds, one) if args.seeds else one(args), indent=2, ensure_ascii=False)
