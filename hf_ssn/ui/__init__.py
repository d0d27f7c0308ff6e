"""The playground: a page on loopback for trying a run's models. It needs the `ui` extra."""
