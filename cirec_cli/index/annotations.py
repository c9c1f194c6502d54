"""The calls by which users label images, and record their decisions."""

from collections.abc import Mapping

from cirec_cli.collection import curation, review
from cirec_cli.index.base import Base, Images, Names
from cirec_cli.iterables import listed


class Annotations(Base):
    def label(self, paths: Images, labels: Names | None = None, *, add: Names = (), drop: Names = ()) -> int:
        """Set labels by hand: replace them with `labels`, `add` some, or `drop` some. Returns the number of images."""
        with self._store.writing():
            replacement = None if labels is None else listed(labels)
            return curation.label(self._store, self._ids(paths), replacement, listed(add), listed(drop))

    def unlabel(self, paths: Images) -> int:
        """Forget labels that were set by hand, so that the next `add` labels these images. Returns how many."""
        with self._store.writing():
            return curation.unlabel(self._store, self._ids(paths))

    def set_keeper(self, images: Images, *, instead_of: Images = ()) -> None:
        """Have `duplicates` keep these files, whichever copy it thinks the original, and no longer `instead_of`."""
        with self._store.writing():
            review.set_keeper(self._store, self._ids(images), self._ids(instead_of))

    def mark_distinct(self, images: Images, *, others: Images = ()) -> None:
        """Tell `duplicates` that these images are duplicates neither of one another nor of the `others`."""
        with self._store.writing():
            review.mark_distinct(self._store, self._ids(images), self._ids(others))

    def reject(self, images: Images, label: str | None) -> None:
        """Stop `classify` and `audit` suggesting a label for these images; with None, stop calling them outliers."""
        with self._store.writing():
            review.reject(self._store, self._ids(images), label)

    def forget_decisions(self, images: Images) -> None:
        """Take back `set_keeper`, `mark_distinct` and `reject` for these images."""
        with self._store.writing():
            review.forget(self._store, self._ids(images))

    def adopt_decisions(self, other: Base) -> int:
        """Replace this index's decisions by another's, for the files that both hold. Returns how many have any."""
        with self._store.writing():
            return review.adopt(self._store, other._store)

    def annotations(self, images: Images) -> dict[int, review.Annotation]:
        """The labels and decisions that these images have now, by id. Give them to `restore` to undo later changes."""
        return review.annotations(self._store, self._ids(images))

    def restore(self, annotations: Mapping[int, review.Annotation]) -> int:
        """Put back what `annotations` returned. Returns the number of images."""
        with self._store.writing():
            return review.restore(self._store, annotations)
