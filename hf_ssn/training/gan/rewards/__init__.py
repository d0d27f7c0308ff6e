"""The rewards of `DialogueGANTrainer`. A new one is a file here, and to be public, a line in `hf_ssn/__init__.py`."""
