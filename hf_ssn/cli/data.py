"""`hf-ssn data`."""

import json
from argparse import Namespace
from collections.abc import Iterator

from hf_ssn.data_scripts.export import check_export_name, export
from hf_ssn.data_scripts.io.writing import check_output
from hf_ssn.data_scripts.loading import by_split, find_builder
from hf_ssn.data_scripts.summary import preview, skipped_by_reason, summary
from hf_ssn.modeling.errors import InputError

SKIPPED_SHOWN = 20


def data(args: Namespace) -> Iterator[str]:
    if args.output:
        check_export_name(args.output)
        check_output(args.source, args.output, args.overwrite)
    elif args.export or args.overwrite:
        raise InputError(f"{'--export' if args.export else '--overwrite'} needs --output FILE.")
    builder = find_builder(args.source, args.columns, args.split_seed, args.format, only_splits=True)
    dialogues = builder.build()
    if args.output:
        export(dialogues, args.output, args.export or "dialogues", args.overwrite)
    skipped = skipped_by_reason(builder.skipped(), None if args.all_skipped else SKIPPED_SHOWN)
    shown = {"format": builder.format.name, "first_dialogues": preview(dialogues)}
    yield json.dumps({**shown, **summary(by_split(dialogues)), "skipped": skipped}, indent=2, ensure_ascii=False)
