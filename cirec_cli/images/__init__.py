"""Finding image files, reading them, and working out their labels."""
