"""Finding the image that a query was made from, among strangers that merely have the same edit.

All black-and-white photos are near a black-and-white query. Whitening by the query's own neighbours shrinks what they
have in common, and leaves what the query shares with one of them alone. It is the whitening of Jegou and Chum
("Negative evidences and co-occurences in image retrieval", 2012), but learned anew around each query.
"""

import numpy as np

from cirec_cli.plugin.regions import Array

NEIGHBOURS = 50
_CANDIDATES = 20
_RIDGE = 0.4  # keeps the directions in which the neighbours hardly vary from being blown up
_DEVIATIONS = 2.5


def outstanding(vectors: Array) -> int | None:
    """Which neighbour is far more like the query than the others once whitened, if any.

    `vectors` has unit vectors: the query's, and then those of its neighbours, nearest first.
    """
    # By Woodbury's identity this needs a matrix with a row for each neighbour, however long the signatures are.
    gram, judged = vectors @ vectors.T, _CANDIDATES + 1
    shared = gram[1:, :judged]
    ridged = gram[1:, 1:] + _RIDGE * np.eye(len(shared))
    products = gram[:judged, :judged] - shared.T @ np.linalg.solve(ridged, shared)
    cosines = (products[0, 1:] / np.sqrt(np.maximum(products[0, 0] * products.diagonal()[1:], 1e-12))).tolist()
    best = cosines.index(max(cosines))
    highest, mean = cosines.pop(best), sum(cosines) / len(cosines)
    deviation = (sum((each - mean) ** 2 for each in cosines) / len(cosines)) ** 0.5
    return int(best) if highest > mean + _DEVIATIONS * deviation else None
