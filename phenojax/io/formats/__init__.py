"""Point-cloud files to a `Cloud` and back. `reading` lists the reader of each suffix."""
