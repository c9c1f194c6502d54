"""`reconcile` against a model of a disk, on which each file remembers where it came from."""

import itertools
from typing import NamedTuple

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, precondition, rule

from cirec_cli.collection.reconcile import File, Known, reconcile, reconcile_pictures
from cirec_cli.images.sketch import SKETCH_BYTES
from cirec_cli.images.sources import Source
from cirec_cli.store.images import Image
from cirec_cli.store.removals import Removal

PATHS = st.sampled_from([f"/{folder}/{name}" for folder in ("a", "b", "a/b") for name in "xyz"])
REMOVED = "removed"


class OnDisk(NamedTuple):
    """`was` is what the last sync made of this file: an image's id, or `REMOVED`. None promises nothing."""

    picture: int
    digest: bytes
    modified: int
    was: object = None
    is_moved: bool = False
    is_edited: bool = False


def sketch_of(picture):
    return np.random.default_rng(picture).bytes(SKETCH_BYTES)


class History(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.disk, self.images, self.removals, self.sketches = {}, {}, {}, {}
        self.numbers, self.copied_pictures = itertools.count(1), set()

    def source(self, path):
        return Source(path, self.disk[path].digest, 1, self.disk[path].modified)

    def some_file(self, data):
        return data.draw(st.sampled_from(sorted(self.disk)))

    @initialize(paths=st.lists(PATHS, min_size=3, max_size=6))
    def start(self, paths):
        for path in paths:
            self.create(path)
        self.sync()

    @rule(path=PATHS)
    def create(self, path):
        number = next(self.numbers)
        self.disk[path] = OnDisk(number, str(number).encode(), number)

    @rule(data=st.data(), path=PATHS)
    def move(self, data, path):
        self.disk[path] = self.disk.pop(self.some_file(data))._replace(is_moved=True)

    @rule(data=st.data())
    def swap(self, data):
        one, other = self.some_file(data), self.some_file(data)
        self.disk[one], self.disk[other] = (self.disk[path]._replace(is_moved=True) for path in (other, one))

    @rule(data=st.data(), path=PATHS)
    def copy(self, data, path):
        self.disk[path] = self.disk[self.some_file(data)]._replace(was=None, modified=next(self.numbers))
        self.copied_pictures.add(self.disk[path].picture)

    @rule(data=st.data(), content_too=st.booleans())
    def save_again(self, data, content_too):
        path, number = self.some_file(data), next(self.numbers)
        changes = {"digest": str(number).encode(), "is_edited": True} if content_too else {}
        self.disk[path] = self.disk[path]._replace(modified=number, **changes)

    @precondition(lambda self: len(self.disk) > 1)
    @rule(data=st.data())
    def delete(self, data):
        del self.disk[self.some_file(data)]

    @rule(data=st.data())
    def remove_from_the_index(self, data):
        self.sync()
        path = self.some_file(data)
        if image := self.images.pop(self.disk[path].was, None):
            self.removals[image.id] = Removal(image.id, image.source, self.sketches[image.id], True)
            self.disk[path] = self.disk[path]._replace(was=REMOVED)

    @rule()
    def sync(self):
        before, sources = dict(self.images), {self.source(path) for path in self.disk}
        for image in before.values():
            if image.path not in self.disk:
                self.images[image.id] = image._replace(away=True)
        unchanged = {image.source for image in self.images.values() if not image.away}
        unchanged |= {removal.source for removal in self.removals.values()}
        files = [File(source) for source in sorted(sources - unchanged)]
        plan = reconcile(files, Known([*self.images.values()], [*self.removals.values()], sources & unchanged))
        unsettled = [*plan.unknown, *(file for file, _ in plan.copied)]
        assert sorted([*unsettled, *(file for file, _ in [*plan.same, *plan.moved, *plan.left_out])]) == files
        assert not {file.source.digest for file in plan.unknown} & {image.source.digest for image in before.values()}
        self.apply(plan)
        # No content is taken in anew, or kept out, while an image of it is waiting to be found.
        waiting = {image.source.digest for image in self.images.values() if image.source not in sources}
        assert not waiting & {file.source.digest for file in [*unsettled, *(file for file, _ in plan.left_out)]}
        pictures = [(file, sketch_of(self.disk[file.path].picture)) for file in unsettled]
        self.apply(
            reconcile_pictures(pictures, Known([*self.images.values()], [*self.removals.values()]), self.sketches)
        )
        assert self.images.keys() >= before.keys()
        self.check_against_the_disk()

    def apply(self, plan):
        for image in plan.away:
            self.images[image.id] = image._replace(away=True)
        for file, image in [*plan.same, *plan.moved, *plan.edited, *((file, None) for file in plan.new)]:
            number = image.id if image else next(self.numbers)
            self.images[number] = Image(number, file.source, 1, 1)
            self.sketches[number] = sketch_of(self.disk[file.path].picture)
        for file, removal in plan.left_out:
            self.removals[removal.id] = removal._replace(source=file.source)

    def check_against_the_disk(self):
        present = [image for image in self.images.values() if not image.away]
        at = {image.path: image for image in present}
        assert len(at) == len(present) and all(image.source == self.source(image.path) for image in present)
        for path, file in self.disk.items():
            now = at[path].id if path in at else REMOVED
            if now == REMOVED:
                assert sketch_of(file.picture) in [removal.sketch for removal in self.removals.values()]
            # Copies cannot be told apart, and a file that is both moved and edited cannot be known again.
            if file.was and file.picture not in self.copied_pictures and not (file.is_moved and file.is_edited):
                assert now == file.was
            self.disk[path] = file._replace(was=now, is_moved=False, is_edited=False)

    def teardown(self):
        self.sync()


TestAnyHistory = History.TestCase
TestAnyHistory.settings = settings(max_examples=150, stateful_step_count=20)


def image(number, path, digest=b"same", **fields):
    return Image(number, Source(path, digest, 1, 1), 1, 1, **fields)


def test_copies_that_move_together_keep_their_own_identities():
    images = [image(1, "/old/a/1"), image(2, "/old/b/1"), image(3, "/old/b/2")]
    files = [File(image(0, path).source) for path in ("/new/extra", "/new/b/2", "/new/b/1", "/new/a/1")]
    plan = reconcile(files, Known(images))
    assert {file.path: image.id for file, image in plan.moved} == {"/new/a/1": 1, "/new/b/1": 2, "/new/b/2": 3}
    assert [file.path for file, _ in plan.copied] == ["/new/extra"]


def test_of_two_equally_likely_images_the_one_labelled_by_hand_has_moved():
    plan = reconcile([File(image(0, "/c").source)], Known([image(1, "/a"), image(2, "/b", by_hand=True)]))
    assert [image.id for _, image in plan.moved] == [2]
