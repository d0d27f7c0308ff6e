"""What rebuilds the scorer that comes with the package."""
