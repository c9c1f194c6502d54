"""What `add` and `sync` report."""

from dataclasses import dataclass, field

from cirec_cli.errors import ImageError


@dataclass
class Changes:
    """Counts of images. `skipped` has the path and reason of each unreadable file.

    `away` are those newly missing, and `left_out` the files that stay out because they were removed earlier.
    `unsigned` images were missing when the default method relearned, and cannot be found until they are back.
    """

    added: int = 0
    updated: int = 0
    moved: int = 0
    returned: int = 0
    unchanged: int = 0
    relabelled: int = 0
    away: int = 0
    pruned: int = 0
    left_out: int = 0
    unsigned: int = 0
    skipped: list[ImageError] = field(default_factory=list)
