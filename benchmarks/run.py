"""Speed and memory of every command and its API call, each beside a baseline from the same run.

python benchmarks/run.py [PART]...    by default all
"""

import argparse
import contextlib
import tempfile

from timing_commands import commands
from timing_corel import corel
from timing_duplicates import duplicates
from timing_experiments import experiments, labelled, papers
from timing_growth import growth
from timing_match import match
from timing_networks import networks
from timing_release import release
from timing_scale import scale
from timing_serve import serve

_PARTS = corel, commands, duplicates, experiments, labelled, papers, scale, growth, networks, match, serve, release
PARTS = {part.__name__: part for part in _PARTS}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("parts", nargs="*", metavar="PART", help=", ".join(PARTS))
    chosen = parser.parse_args().parts or list(PARTS)
    if unknown := set(chosen) - PARTS.keys():
        parser.error(f"no such part: {', '.join(unknown)}")
    print(f"{'':48} {'wall s':>9} {'CPU s':>9} {'MB':>6}  ratio to a baseline")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        for name in chosen:
            PARTS[name]()
