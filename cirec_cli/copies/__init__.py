"""Finding copies: sketches propose pairs, and a check on the pixels decides."""
