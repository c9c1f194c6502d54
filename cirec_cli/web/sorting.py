"""Requests that help to label: clusters, and what `classify` and `audit` suggest."""

from collections import Counter
from dataclasses import replace
from itertools import groupby

from starlette.responses import Response

from cirec_cli.analysis.clusters import Member
from cirec_cli.collection.selection import Indexed
from cirec_cli.reports import listings
from cirec_cli.web import browsing
from cirec_cli.web.answers import answer, rows
from cirec_cli.web.parameters import Parameters
from cirec_cli.web.session import Session

_SAMPLE, _SHOWN = 40, 4


def members(session: Session, given: Parameters) -> list[Member]:
    """Of the cluster that is asked for, or of all. Labels may have changed since they were found."""
    index, count, method = session.index, given.number("count", 0) or None, session.method(given)
    key = index.revision().signatures, count, method
    found = session.kept("cluster", key, lambda: index.cluster(count, method=method))
    number = given.number("cluster", 0)
    return [each for each in found if each.cluster == number] if number else found


def cluster(session: Session, given: Parameters) -> Response:
    every = members(session, given)
    found = every[browsing.page(given)]
    labels = {entry.id: entry.labels for entry in session.index.images(Indexed(each.id) for each in found)}
    found = [replace(each, labels=labels.get(each.id, ())) for each in found]
    return answer(listings.members(found), found, total=len(every), ids=[each.id for each in every])


def clusters(session: Session, given: Parameters) -> Response:
    """A row for each cluster. Its `name` is the label that nearly all of an even sample of its images have, if any."""
    summaries = []
    for number, some in groupby(members(session, given), lambda each: each.cluster):
        ids = [each.id for each in some]
        sample = session.index.images(map(Indexed, ids[:: max(1, len(ids) // _SAMPLE)]))
        counts = Counter(label for entry in sample for label in entry.labels)
        name = next((label for label, count in counts.most_common(1) if count >= 0.9 * len(sample)), None)
        summaries.append({"cluster": number, "images": len(ids), "name": name, "nearest": ids[:_SHOWN]})
    return rows(summaries)


def classify(session: Session, given: Parameters) -> Response:
    """A folder is given whole, since that is what keeps its own name from being suggested."""
    index, method, page = session.index, session.method(given), browsing.page(given, 1000)
    if folder := given.folder():
        index.ids(within=folder)  # refuses a folder that the index does not hold
        every = session.kept(
            "classify", (index.revision(), folder, method), lambda: index.classify(folder, method=method)
        )
        found, total = every[page], len(every)
    else:
        ids = browsing.chosen_ids(session, given)
        paths = [each.path for each in index.images(map(Indexed, ids[page])) if not each.away and each.path.exists()]
        with session.turn("classify"):
            found, total = index.classify(paths, method=method) if paths else [], len(ids)
    return answer(listings.predictions(found), found, total=total)


def audit(session: Session, given: Parameters) -> Response:
    index, method = session.index, session.method(given)
    found = session.kept("audit", (index.revision(), method), lambda: index.audit(method=method))
    return answer(listings.suspects(found, brief=False), found)
