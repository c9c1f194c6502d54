"""What `add` and `sync` report."""

from dataclasses import dataclass, field

from cirec_cli.errors import ImageError


@dataclass
class Changes:
    """Counts of images. `away` are those newly missing; `skipped` has the path and reason of each unreadable file."""

    added: int = 0
    updated: int = 0
    moved: int = 0
    returned: int = 0
    unchanged: int = 0
    away: int = 0
    pruned: int = 0
    skipped: list[ImageError] = field(default_factory=list)
