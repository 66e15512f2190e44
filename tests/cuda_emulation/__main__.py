"""Builds the emulation, and prints its variables: eval "$(python -m tests.cuda_emulation FOLDER)"."""

import argparse
import shlex

from tests.cuda_emulation import environment

parser = argparse.ArgumentParser(prog="python -m tests.cuda_emulation", description=__doc__)
parser.add_argument("folder", help="where the library is built")
for name, value in environment(parser.parse_args().folder).items():
    print(f"export {name}={shlex.quote(value)}")
