"""The commands by job, each with the examples that its help shows."""

from typing import Any

from typer.core import TyperGroup

JOBS: dict[str, dict[str, list[str]]] = {
    "Get started": {
        "demo": ["demo"],
        "init": ["init photos.sqlite --method neural"],
        "add": ["add ~/Pictures", "add dataset/ --labels labels.csv --exclude '*.png'"],
        "serve": ["serve"],
    },
    "Find images": {
        "search": [
            "search photo.jpg --top 20 --preview",
            "search photo.jpg --in ~/Pictures",
            "search --text 'a dog on a beach' --method text",
            "search --each new-photos/ --format csv",
        ],
        "match": ["match screenshot.png --html where.html", "match sdcard/ --in ~/Pictures --missing"],
        "duplicates": ["duplicates --in ~/Pictures --html copies.html"],
    },
    "Sort and label": {
        "classify": ["classify new-photos/", "classify new-photos/ --as cat --as dog --method text"],
        "cluster": ["cluster --count 10 --html groups.html"],
        "audit": ["audit --html doubts.html"],
        "label": ["label photo.jpg --set cat"],
    },
    "Look after the index": {
        "sync": ["sync --prune"],
        "remove": ["remove ~/Pictures/Private"],
        "train": ["train --method neural --default"],
        "info": ["info"],
        "check": ["check"],
    },
    "Compare methods": {
        "experiment": [
            "experiment precision --method grid --method fusion --seeds 5",
            "experiment classify --classifier svm --format latex",
            "experiment confusion --html confusion.html",
            "experiment roc --plot roc.pdf",
            "experiment robustness --noise 10,25",
            "experiment sweep grid --values 4,8",
            "experiment papers --html papers.html",
        ],
        "runs": ["runs list", "runs show 1 --format markdown", "runs compare 1 2"],
        "describe": ["describe photo.jpg --descriptor edge-histogram"],
        "export": ["export signatures.npz"],
        "methods": ["methods grid > mine.toml"],
        "plugins": ["plugins"],
    },
}
COMMANDS = {name: examples for commands in JOBS.values() for name, examples in commands.items()}


def examples(name: str, subcommand: str | None = None) -> str:
    """The end of a command's help. A paragraph that starts with a backspace is not rewrapped."""
    lines = [f"  cirec {line}" for line in COMMANDS[name] if subcommand is None or line.split()[1] == subcommand]
    return "\n".join(["\b", "Examples:" if len(lines) > 1 else "Example:", *lines])


class ByJob(TyperGroup):
    def format_commands(self, ctx: Any, formatter: Any) -> None:
        width = max(map(len, COMMANDS))
        for job, names in JOBS.items():
            with formatter.section(job):
                listed = (name for name in names if name in self.commands)
                formatter.write_dl([(name.ljust(width), self.commands[name].short_help) for name in listed])
