"""The local page: a second front end on the Python API."""
