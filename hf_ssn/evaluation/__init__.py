"""What `hf-ssn evaluate` reports, its judges and controls, and evaluation by people."""
