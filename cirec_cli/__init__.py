"""CIREC finds similar images and sorts images into categories. Start with `Index`."""

import lazy_loader

# The names in `__init__.pyi` are imported on first use, so that commands, workers and plugins load only what they need.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
