"""Running extraction in other processes."""
