"""`python -m hf_ssn`, which is the form that `torchrun` and `accelerate launch` take."""

from hf_ssn.cli.main import main

if __name__ == "__main__":
    raise SystemExit(main())
