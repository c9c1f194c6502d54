from typing import Annotated

import typer

from cirec_cli.commands import console, options


def train(
    method: options.Method = None,
    default: Annotated[bool, typer.Option("--default", help="Make it the index's default method.")] = False,
    seed: options.Seed = 0,
    jobs: options.Jobs = None,
    scheduler: options.Scheduler = None,
    db: options.Db = None,
) -> None:
    """Relearn a method from the indexed images, and rebuild its signatures."""
    with options.opened(db, writes=True) as index:
        index.train(method, default=default, seed=seed, jobs=jobs, scheduler=scheduler)
        console.say(f"Done. The default method is {index.info().method}.")
