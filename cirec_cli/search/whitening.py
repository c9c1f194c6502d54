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


def outstanding(query: Array, neighbours: Array) -> int | None:
    """Which of these unit vectors, nearest first, is far more like the query than the others once whitened, if any."""
    vectors = np.vstack([query, neighbours[:_CANDIDATES]])
    # By Woodbury's identity this needs a matrix with a row for each neighbour, however long the signatures are.
    shared = neighbours @ vectors.T
    gram = neighbours @ neighbours.T + _RIDGE * np.eye(len(neighbours))
    products = vectors @ vectors.T - shared.T @ np.linalg.solve(gram, shared)
    cosines = products[0, 1:] / np.sqrt(np.maximum(products[0, 0] * products.diagonal()[1:], 1e-12))
    best = int(cosines.argmax())
    others = np.delete(cosines, best)
    return best if cosines[best] > others.mean() + _DEVIATIONS * others.std() else None
