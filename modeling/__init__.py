"""Everything that travels with a checkpoint. Files here import only their siblings and third-party packages."""
