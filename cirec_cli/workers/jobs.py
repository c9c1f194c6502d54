"""The work that is sent to workers."""

from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Generic, TypeVar

from cirec_cli.errors import ImageError, PluginError
from cirec_cli.images.sources import Source, digest_of

if TYPE_CHECKING:
    from cirec_cli.images.loader import Picture

Item = TypeVar("Item")
Result = TypeVar("Result")


class Job(Generic[Item, Result]):
    """Picklable work on a batch of files. A file that cannot be read gets an `ImageError` in place of its result."""

    batch_size = 16

    def run(self, items: Sequence[Item]) -> list[Result | ImageError]:
        raise NotImplementedError

    def path(self, item: Item) -> str:
        raise NotImplementedError

    def most_workers(self) -> int | None:
        return None


def attempted(function: Callable[[Item], Result], items: Sequence[Item]) -> list[Result | ImageError]:
    results: list[Result | ImageError] = []
    for item in items:
        try:
            results.append(function(item))
        except ImageError as error:
            results.append(error)
    return results


class Hashing(Job[str, bytes]):
    batch_size = 64

    def run(self, items: Sequence[str]) -> list[bytes | ImageError]:
        return attempted(digest_of, items)

    def path(self, item: str) -> str:
        return item


class PictureJob(Job[Source, Result]):
    """Work on decoded images, at the working scale."""

    def process(self, pictures: Sequence["Picture"], sources: Sequence[Source]) -> Sequence[Result]:
        raise NotImplementedError

    def run(self, items: Sequence[Source]) -> list[Result | ImageError]:
        from cirec_cli.images.loader import decoder_settings

        with decoder_settings():
            loaded = attempted(Source.load, items)
        pictures = [picture for picture in loaded if not isinstance(picture, ImageError)]
        sources = [source for source, picture in zip(items, loaded, strict=True) if not isinstance(picture, ImageError)]
        results = iter(self._naming_the_file(pictures, sources) if pictures else ())
        return [picture if isinstance(picture, ImageError) else next(results) for picture in loaded]

    def _naming_the_file(self, pictures: list["Picture"], sources: list[Source]) -> Sequence[Result]:
        try:
            return self.process(pictures, sources)
        except PluginError as error:
            if len(sources) == 1:
                raise PluginError(f"{sources[0].path}: {error}") from error
            for picture, source in zip(pictures, sources, strict=True):
                self._naming_the_file([picture], [source])
            raise

    def path(self, item: Source) -> str:
        return item.path
