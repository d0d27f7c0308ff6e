"""From logs with no labels to a generator that takes acts: python examples/label_and_train.py TAGGER LOGS OUTPUT_DIR

TAGGER is the result of `hf-ssn train tagger` on a corpus that has acts, such as DailyDialog. Further arguments go to
`hf-ssn train acts`.
"""

import subprocess
import sys
from pathlib import Path

tagger, logs, output_dir, *settings = sys.argv[1:]
hf_ssn = [sys.executable, "-m", "hf_ssn"]
tagged = Path(output_dir, "model-labelled.jsonl")
tagged.parent.mkdir(parents=True, exist_ok=True)

with tagged.open("w") as file:
    subprocess.run([*hf_ssn, "tag", tagger, logs], stdout=file, check=True)
subprocess.run([*hf_ssn, "train", "acts", "--data", str(tagged), "--output-dir", output_dir, *settings], check=True)
