import sys

if not sys.flags.safe_path:
    del sys.path[0]  # `python -m` puts the current folder there, where a data set's `random.py` would be run

from cirec_cli.commands.main import main

main()
