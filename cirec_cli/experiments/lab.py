"""What the experiments of one run share: the data, the seed, and every model and signature made so far."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np

from cirec_cli.analysis.classification import training_set
from cirec_cli.errors import CirecError, ImageError
from cirec_cli.experiments import protocols, published, vectors
from cirec_cli.experiments.dataset import Dataset
from cirec_cli.experiments.results import Measure
from cirec_cli.images import sources
from cirec_cli.images.sources import Source
from cirec_cli.models import catalogue
from cirec_cli.models.learner import Learner
from cirec_cli.models.lifecycle import learning_fingerprint
from cirec_cli.models.signatures import Signed, Signing, sign_files
from cirec_cli.plugin import contract
from cirec_cli.plugin.kinds import Classifier, Plugin
from cirec_cli.plugin.regions import Array
from cirec_cli.plugin.training_set import Training
from cirec_cli.plugin.versions import versions_of
from cirec_cli.progress import track
from cirec_cli.signatures import method_files
from cirec_cli.signatures.method import Method
from cirec_cli.signatures.method_files import MethodLike, Named
from cirec_cli.signatures.model import Model
from cirec_cli.store import Store
from cirec_cli.workers.pool import Workers


class Outside(NamedTuple):
    """A folder to learn from instead of the data, and its images."""

    name: str
    sources: Sequence[Source]


class Lab:
    """`rerank` false ranks every method by its plain distance. `per_class` is as in `protocols.splits`."""

    def __init__(
        self,
        store: Store,
        data: Dataset,
        seed: int,
        workers: Workers,
        *,
        rerank: bool = True,
        outside: Outside | None = None,
        per_class: int | None = None,
    ) -> None:
        self.store, self.data, self.seed, self.workers = store, data, seed, workers
        self.rerank, self.outside, self.per_class = rerank, outside, per_class
        self.used: dict[str, Method] = {}
        self.versions: dict[str, str] = {}
        self._models: dict[tuple[Method, str], Model] = {}
        self._signatures: dict[Model, Array] = {}
        self._from_learning: dict[Model, dict[bytes, Signed]] = {}
        self._scores: dict[tuple[Model, Classifier, int], list[tuple[Array, Array]]] = {}

    def methods(self, specs: Sequence[MethodLike | None], *, needs_pixels: bool = False) -> list[Named]:
        """Each method once. None, or no method at all, means the index's default."""
        found: dict[str, Named] = {}
        for spec in specs or [None]:
            if spec is None or not vectors.is_vector_file(spec):
                named = catalogue.resolve(self.store, spec)
            elif needs_pixels:
                raise CirecError(f"This experiment signs images anew, which the vectors in {spec} cannot do.")
            else:
                named = vectors.read(spec, [image.path for image in self.data.images])
            if found.setdefault(named.name, named).method != named.method:
                raise CirecError(f"Two different methods are named {named.name!r}. Rename one of their files.")
        for named in found.values():
            self.used[named.name] = named.method
            self.versions |= named.method.versions()
        return list(found.values())

    def note(self, plugin: Plugin) -> None:
        self.versions |= versions_of(plugin)

    def paper_method(self, named: Named) -> str | None:
        """The installed method that this one is, under its own name and unchanged."""
        installed = method_files.find(named.name)
        return named.name if installed and installed.method == named.method else None

    def beside_published(self, named: Named, protocol: published.Protocol, rows: Iterable[Measure]) -> list[Measure]:
        """The rows, each with the paper's value if the data, the method and the protocol are all the paper's."""
        method, data = self.paper_method(named), self.data
        name = None if self.outside or self.per_class else data.name
        return [replace(row, paper=published.value(name, method, protocol, row, data.categories)) for row in rows]

    def sample(self, rows: Array | None = None) -> list[Source]:
        """What learning without labels sees: an outside folder; else these rows, the training split, or every image."""
        if self.outside:
            return sources.sample(self.outside.sources, self.seed)
        data = self.data
        rows = data.official.training if rows is None and data.official else rows
        seen = data.sources() + data.unlabelled if rows is None else data.sources(rows)
        return sources.sample(seen, self.seed)

    def learning_note(self, rows: Array | None = None) -> str:
        """Says what `sample` gives, and of which methods that is not known."""
        given = [name for name, method in self.used.items() if isinstance(method, vectors.Vectors)]
        unknown = f" What {' and '.join(given)} learned from is not known." if given else ""
        if not any(method.learns for method in self.used.values()):
            return unknown.strip() or "No method here learns anything from the images."
        if self.outside:
            own = {image.source.digest for image in self.data.images}
            shared = sum(source.digest in own for source in self.outside.sources)
            seen = f"the folder {self.outside.name}, which has {shared or 'none'} of these images"
        elif rows is not None:
            seen = f"only the {len(rows):,} images that are never tested"
        elif self.data.official:
            seen = f"{self.data.official.training_name} only"
        else:
            seen = "all images, the tested ones too, as in the 2007 paper"
        return f"Codebooks and projections use no labels, and were learned from {seen}.{unknown}"

    def model(self, method: Method, rows: Array | None = None) -> Model:
        sample = self.sample(rows)
        key = method, learning_fingerprint(sample)
        if key not in self._models and isinstance(method, vectors.Vectors):
            self._models[key] = Model.unlearned(method)
            self._signatures[self._models[key]] = method.rows
        if key not in self._models:
            model = self._stored_model(*key)
            if model is None:
                learner = Learner(method, sample, self.seed, self.workers)
                model = learner.learn()
                if model is None or (learner.unreadable and not self.outside):
                    raise learner.unreadable[0] if self.outside else _unreadable(learner.unreadable[0])
                self._from_learning[model] = learner.signed
            self._models[key] = model
        return self._models[key]

    def _stored_model(self, method: Method, sample: str) -> Model | None:
        """The index's own model is exactly what learning would give, if it had the same seed and sample."""
        store, ids = self.store, [image.id for image in self.data.images]
        with store.db.reading():
            for record in store.models.all():
                same_sample = (record.seed, record.sample) == (self.seed, sample) or not method.learns
                if record.learned_from and same_sample and not catalogue.difference(record, method):
                    model, gallery = catalogue.load_model(store, record), store.signatures.gallery(record.id)
                    if len(rows := gallery.positions(ids)) == len(ids):
                        self._signatures[model] = gallery.vectors[rows]
                    return model
        return None

    def sign(self, job: Signing, rows: Array | None, title: str) -> list[Array]:
        """For each of the job's models, the signatures of these rows. A figure needs every one of them."""
        results = []
        for _, result in sign_files(self.workers, job, self.data.sources(rows), title):
            if isinstance(result, ImageError):
                raise _unreadable(result)
            results.append(result.signatures)
        return [np.stack(each) for each in zip(*results, strict=True)]

    def sign_all(self, models: Sequence[Model]) -> None:
        """Have these models' signatures ready. Each image is decoded once, for all the models that lack it."""
        found = {
            model: {digest: each.signatures[0] for digest, each in self._from_learning.pop(model, {}).items()}
            for model in dict.fromkeys(models)
            if model not in self._signatures
        }
        digests = [image.source.digest for image in self.data.images]
        rows_lacking: dict[tuple[Model, ...], list[int]] = {}
        for row, digest in enumerate(digests):
            if lacking := tuple(model for model in found if digest not in found[model]):
                rows_lacking.setdefault(lacking, []).append(row)
        for lacking, rows in rows_lacking.items():
            for model, signatures in zip(lacking, self.sign(Signing(lacking), np.array(rows), "Signing"), strict=True):
                found[model].update(zip((digests[row] for row in rows), signatures, strict=True))
        while found:
            model, by_digest = found.popitem()
            self._signatures[model] = np.stack([by_digest[digest] for digest in digests])

    def signatures(self, model: Model) -> Array:
        """All the data, as this model signs it."""
        self.sign_all([model])
        return self._signatures[model]

    def training(self, model: Model) -> Training:
        return training_set(model.method, self.signatures(model), self.data.labels, self.seed)

    def splits(self, folds: int) -> protocols.Splits:
        return protocols.splits(self.data, folds, self.seed, self.per_class)

    def cross_validate(self, model: Model, classifier: Classifier, folds: int) -> list[tuple[Array, Array]]:
        """For each split, its test rows and their scores from a classifier fitted to the other rows."""
        self.note(classifier)
        key = model, classifier, folds
        if key not in self._scores:
            everything, splits, results = self.training(model), self.splits(folds).pairs, []
            if not splits:
                rows = np.arange(len(self.data))
                results.append((rows, contract.held_out_scores(classifier, everything, rows)))
            else:
                for train, test in track(splits, f"Training {classifier.name}", len(splits)):
                    fitted = contract.fit(classifier, everything.only(train))
                    results.append((test, contract.scores(classifier, fitted, everything.signatures[test], everything)))
            self._scores[key] = results
        return self._scores[key]

    def provenance(self) -> dict[str, Any]:
        """All that a run's numbers depend on, besides the experiment's own options."""
        from importlib.metadata import version

        libraries = ["cirec", "numpy", "scikit-learn", "pillow", "opencv-contrib-python-headless"]
        data = self.data
        return {
            "seed": self.seed,
            "rerank": self.rerank,
            "learn_from": self.outside and sources.fingerprint(self.sample()),
            "train_per_class": self.per_class,
            "data": {
                "images": len(data),
                "classes": len(data.categories),
                "name": data.name,
                "fingerprint": data.fingerprint,
            },
            "methods": {name: method.table() for name, method in self.used.items()},
            "versions": {library: version(library) for library in libraries} | self.versions,
        }


def _unreadable(error: ImageError) -> CirecError:
    return CirecError(f"{error} Run cirec sync, or take it out with cirec remove, and try again.")
