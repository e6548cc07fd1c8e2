"""One module for each command. `main` loads only the one that runs."""
