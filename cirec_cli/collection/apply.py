"""Writing what a scan found, and what a plan says, into the index."""

import os
from collections.abc import Callable, Iterable, Mapping

from cirec_cli.collection.changes import Changes
from cirec_cli.collection.reconcile import Plan
from cirec_cli.collection.scan import Survey
from cirec_cli.errors import ImageError
from cirec_cli.models.signatures import Signed
from cirec_cli.store import Store
from cirec_cli.store.labels import BY_HAND


def apply_survey(store: Store, survey: Survey, changes: Changes) -> None:
    """All but the files that have to be read."""
    with store.db.transaction() as checkpoint:
        for root in survey.roots:
            store.folders.watch(root)
            store.removals.set_folder(store.folders.find(root.path), False)
        for path in survey.named:
            for removal in store.removals.at(path):
                store.removals.drop(removal)
        for folder in survey.mounts:
            store.folders.note_mount(folder)
        for error in store.skips.all():
            if error.path in survey.tried or os.path.dirname(error.path) in survey.tried:
                store.skips.forget(error.path)
        for error in survey.skipped:
            store.skips.add(error)
        store.images.mark_away(survey.gone)
        before = store.labels.of(list(survey.labels))
        for image, labelling in survey.labels.items():
            store.labels.set(image, labelling)
            changes.relabelled += before[image].source != BY_HAND
            checkpoint()
    changes.unchanged, changes.left_out, changes.skipped = survey.unchanged, survey.left_out, survey.skipped.copy()


def apply_plan(
    store: Store, plan: Plan, pictures: Mapping[str, Signed], changes: Changes, checkpoint: Callable[[], None]
) -> None:
    """Call inside a transaction. `pictures` has what was made of the edited and new files, by their paths."""
    # Every image leaves its old path before any takes a new one, so no two share a path if the work is cut short.
    store.images.mark_away(image.id for image in [*plan.away, *(image for _, image in plan.moved)])
    for file, image in (*plan.same, *plan.moved):
        store.images.put(image.id, file.source, image.width, image.height)
        if file.labelling and file.labelling.labels:
            store.labels.set(image.id, file.labelling)
        elif os.path.dirname(image.path) != os.path.dirname(file.path):
            store.labels.drop_folder_label(image.id)
        checkpoint()
    for file, removal in plan.left_out:
        store.removals.drop(removal)
        store.removals.add(file.source, removal.sketch, follows=True)

    store.signatures.delete([image.id for _, image in plan.edited])
    signatures = {}
    for file, earlier in [*((file, image.id) for file, image in plan.edited), *((file, None) for file in plan.new)]:
        picture = pictures[file.path]
        number = store.images.put(earlier, file.source, picture.width, picture.height)
        store.sketches.put(number, picture.sketch)
        if picture.signatures:
            signatures[number] = picture.signatures[0]
        if file.labelling and (earlier is None or file.labelling.labels):
            store.labels.set(number, file.labelling)
    store.signatures.put(store.models.default().id, signatures)

    returned = sum(image.away for _, image in plan.same)
    changes.returned += returned
    changes.unchanged += len(plan.same) - returned
    changes.moved += len(plan.moved)
    changes.left_out += len(plan.left_out)
    changes.updated += len(plan.edited)
    changes.added += len(plan.new)


def apply_errors(store: Store, errors: Iterable[ImageError], changes: Changes) -> None:
    """An image whose file cannot be read keeps all that it has, as away."""
    for error in errors:
        store.skips.add(error)
        store.images.mark_away(image.id for image in store.images.at(error.path))
        changes.skipped.append(error)
