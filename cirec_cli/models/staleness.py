"""Whether a model is due to learn again, from what `fit` has measured."""

from cirec_cli.store import Store
from cirec_cli.store.models import ModelRecord

_FEWEST_MISFITS, MISFIT_SHARE = 25, 0.02


def is_stale(store: Store, record: ModelRecord, arriving: int = 0) -> bool:
    """Whether the share of images that the model fits badly has grown by half since it learned, and by 2 points."""
    state = store.models.state(record.id)
    share = MISFIT_SHARE + (state.baseline or 0) / 2
    return state.misfits >= _FEWEST_MISFITS and state.misfits >= share * (store.images.count() + arriving)
