"""Requests that write to the index, each of which can be undone. None touches an image file."""

from collections.abc import Callable, Sequence

from starlette.exceptions import HTTPException
from starlette.responses import Response

from cirec_cli.collection.selection import Indexed
from cirec_cli.web.answers import rows
from cirec_cli.web.parameters import Parameters, wrong
from cirec_cli.web.session import Session, Step


def label(session: Session, given: Parameters) -> Response:
    images, labels = given.images("id"), given.texts("set")
    add, drop = given.texts("add") or (), given.texts("drop") or ()
    if labels is None and not (add or drop):
        raise wrong("Labelling", "set, add or drop")
    return _undoable(session, images, lambda: session.index.label(images, labels, add=add, drop=drop))


def reject(session: Session, given: Parameters) -> Response:
    images = given.images("id")
    return _undoable(session, images, lambda: session.index.reject(images, given.text("label")))


def keep(session: Session, given: Parameters) -> Response:
    images, others = given.images("id"), given.images("instead_of")
    return _undoable(session, [*images, *others], lambda: session.index.set_keeper(images, instead_of=others))


def distinct(session: Session, given: Parameters) -> Response:
    images, others = given.images("id"), given.images("others")
    return _undoable(session, [*images, *others], lambda: session.index.mark_distinct(images, others=others))


def forget(session: Session, given: Parameters) -> Response:
    images = given.images("id")
    return _undoable(session, images, lambda: session.index.forget_decisions(images))


def _undoable(session: Session, images: Sequence[Indexed], change: Callable[[], object]) -> Response:
    with session.turn("changing"):
        before = session.index.annotations(images)
        if not before:
            raise HTTPException(404, "The index has none of these images. They may have been removed.")
        change()
        step = max(session.steps, default=0) + 1
        session.steps[step] = Step(before, session.index.annotations(images))
        return rows(images=len(before), step=step)


def undo(session: Session, given: Parameters) -> Response:
    """An image that something else has changed since is left as it is."""
    with session.turn("changing"):
        if (step := given.number("step", max(session.steps, default=0))) not in session.steps:
            raise HTTPException(400, "There is nothing to undo.")
        before, after = session.steps[step]
        now = session.index.annotations(map(Indexed, before))
        count = session.index.restore({image: before[image] for image in now if now[image] == after.get(image)})
        del session.steps[step]
        return rows(images=count)
