"""Whether a model suits the images that came after it had learned, judged without labels."""

from collections.abc import Sequence

import numpy as np

from cirec_cli.models.signatures import Signed
from cirec_cli.signatures.distances import Distance, distances
from cirec_cli.vectors import Array

_MOST_ERROR = 2.5
_CROWD, _CROWDED_RATIO = 0.2, 0.6


def misfit_share(distance: Distance, newcomers: Sequence[Signed], learned: Sequence[Array]) -> float:
    """The share of new images that the model fits badly. `learned` are signatures of the images that it knew.

    A new kind of image shows in one of two ways. Its regions are far from every word, as a photo's are from those of
    screenshots. Or the model sees too little in it to tell its images apart, so that each has a crowd of other
    newcomers far nearer than any image that the model knew.
    """
    badly = np.array([each.error for each in newcomers]) > _MOST_ERROR
    if len(learned):
        new = np.stack([each.signatures[0] for each in newcomers])
        crowd = np.quantile(distances(distance, new, new), _CROWD, axis=1)
        badly |= crowd < _CROWDED_RATIO * distances(distance, new, np.stack(learned)).min(axis=1)
    return float(badly.mean())
