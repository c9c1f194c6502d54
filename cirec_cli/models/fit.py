"""Whether a model suits the images that came after it had learned, judged from a few of them and without labels."""

from collections.abc import Sequence

import numpy as np

from cirec_cli.images import sources
from cirec_cli.images.sources import Source
from cirec_cli.models import catalogue
from cirec_cli.models.signatures import Signed, Signing, sign_files
from cirec_cli.models.staleness import MISFIT_SHARE
from cirec_cli.signatures.distances import distances
from cirec_cli.store import Store
from cirec_cli.store.models import ModelRecord
from cirec_cli.vectors import Array
from cirec_cli.workers.pool import Workers

_PROBED, _PROBED_FOR_BASELINE, _COMPARED = 50, 200, 1000
_MOST_ERROR = 2.5  # photos of a new subject have about 1.2, and photos after screenshots have hundreds
_CROWD, _CROWDED_RATIO = 0.2, 0.6
_CHANCE_SHARE = 0.04


def measure(
    store: Store, record: ModelRecord, workers: Workers, arriving: Sequence[Source], count: int
) -> dict[bytes, Signed]:
    """Once enough new images have gathered, sign some, and keep an estimate of how many the model fits badly.

    `count` files are about to be indexed, `arriving` among them. Returns those that were signed, by content hash.
    """
    state, random = store.models.state(record.id), np.random.default_rng(record.seed)
    unchecked = store.images.ids_after(state.checked_to)
    new = len(unchecked) + count
    if new < max(_PROBED, MISFIT_SHARE / 2 * state.signatures) or not catalogue.method_of(record).learns:
        return {}
    model = catalogue.load_model(store, record)

    def probe(ids: Array, more: Sequence[Source] = ()) -> dict[bytes, Signed]:
        files = [*(image.source for image in store.images.each(ids)), *more]
        results = sign_files(workers, Signing([model], measures_error=True), files)
        return {source.digest: result for source, result in results if isinstance(result, Signed)}

    earlier = random.permutation(unchecked)[: round(_PROBED * len(unchecked) / new)]
    signed = probe(earlier, sources.sample(arriving, record.seed, _PROBED - len(earlier)))
    newcomers, ids = list(signed.values()), store.signatures.ids(record.id)
    learned, baseline = random.permutation(ids[ids <= state.learned_to]), state.baseline
    badly = _far_from_words(newcomers)
    if baseline is None and badly.sum() > _CHANCE_SHARE * _PROBED:
        # A kind of image that is rare in the sample fits badly even so, and learning again would not change that.
        baseline = _share(_far_from_words(list(probe(learned[:_PROBED_FOR_BASELINE]).values())))
    if len(learned) and len(newcomers) > _PROBED / 2:
        known = store.signatures.get(record.id, learned[:_COMPARED])
        badly |= _crowded(model.method.distance, newcomers, list(known.values()))
    excess = round(new * (_share(badly) - max(baseline or 0, _CHANCE_SHARE)))
    store.models.note_fit(record.id, store.images.last_id() + count, max(0, state.misfits + excess), baseline)
    return signed


def _share(marks: Array) -> float:
    return float(marks.sum() / max(len(marks), 1))


def _far_from_words(images: Sequence[Signed]) -> Array:
    """Which images have regions far from every word, as a photo's are from the words of screenshots."""
    return np.array([each.error > _MOST_ERROR for each in images], bool)


def _crowded(distance: str, newcomers: Sequence[Signed], learned: Sequence[Array]) -> Array:
    """Which newcomers have a fifth of the others far nearer than any of the `learned` images' signatures.

    The model then sees too little in that kind of image to tell one from another.
    """
    new = np.stack([each.signatures[0] for each in newcomers])
    crowd = np.sort(distances(distance, new, new))[:, round(_CROWD * (len(new) - 1))]
    found: Array = crowd < _CROWDED_RATIO * distances(distance, new, np.stack(learned)).min(axis=1)
    return found
