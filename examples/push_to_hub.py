"""Upload a trained model, and load it by its id: python push_to_hub.py MODEL OWNER/NAME

It needs a token that may write: run `hf auth login` first. A new repository is private.
"""

import sys

from transformers import AutoModel, AutoTokenizer

import hf_ssn  # noqa: F401  It registers the models.

folder, repo_id = sys.argv[1:]
AutoModel.from_pretrained(folder).push_to_hub(repo_id)
AutoTokenizer.from_pretrained(folder).push_to_hub(repo_id)
print(f"{repo_id} holds a model of the class {type(AutoModel.from_pretrained(repo_id)).__name__}.")
