"""The calls that run experiments, and turn results into pages and plots."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from cirec_cli.analysis import overview
from cirec_cli.errors import CirecError
from cirec_cli.files import PathLike
from cirec_cli.index.base import Base

if TYPE_CHECKING:
    from cirec_cli.experiments.api import Experiments
    from cirec_cli.experiments.results import Result
    from cirec_cli.experiments.statistics import Difference
    from cirec_cli.images.loader import ImageLike
    from cirec_cli.reports.galleries import Results


class Studies(Base):
    def experiments(
        self,
        *,
        seed: int = 0,
        seeds: int = 1,
        rerank: bool = True,
        learn_from: PathLike | None = None,
        train_per_class: int | None = None,
        jobs: int | None = None,
    ) -> Experiments:
        """The experiments on this index's labelled images: `index.experiments().precision("grid")`.

        Each runs for so many `seeds`, from `seed` on. Without `rerank`, every method ranks by its plain distance.
        Codebooks and projections learn from the folder `learn_from`, if given. Classifiers train on repeated draws of
        `train_per_class` images, if given.
        """
        from cirec_cli.experiments.api import Experiments

        return Experiments(self._store, range(seed, seed + seeds), jobs, rerank, learn_from, train_per_class)

    def runs(self) -> list[Result]:
        """Every experiment that has been run on this index."""
        return [self.run(number) for number in self._store.runs.numbers()]

    def run(self, number: int) -> Result:
        """One earlier experiment."""
        from cirec_cli.experiments.results import Result

        if number not in self._store.runs.numbers():
            raise CirecError(f"There is no run {number} in {self.path}. To see those there are: cirec runs list")
        return Result.from_stored(self._store.runs.get(number))

    def compare(self, first: int | Result, second: int | Result | None = None) -> list[Difference]:
        """The measurements that two runs, or their results, have in common, in pairs; or those of one run's methods."""
        from cirec_cli.experiments import statistics
        from cirec_cli.experiments.results import Result

        runs = [
            each if isinstance(each, Result) else self.run(int(each)) for each in (first, second) if each is not None
        ]
        return statistics.between_methods(*runs) if second is None else statistics.between_runs(*runs)

    def write_page(self, result: Result | Results, path: PathLike, examples: Sequence[ImageLike] = ()) -> None:
        """Write an experiment, or the images that a call such as `search` or `cluster` returned, as one page."""
        roots = overview.folders(self._store)
        if isinstance(result, Sequence):
            from cirec_cli.reports import galleries

            galleries.write_page(result, examples, path, roots)
        else:
            from cirec_cli.reports import experiment_page

            experiment_page.write(result, path, roots)

    def write_plot(self, result: Result, path: PathLike) -> None:
        """Draw an experiment's main figure, as a .pdf, .svg or .png file."""
        from cirec_cli.reports.experiment_plots import write_plot

        write_plot(result, path)
