"""The whole `screen` command on a workspace's stored A-shares, beside `python -c "import pandas"`."""

import argparse
import json
import sys

from measuring import WATCHDESK, report, side_by_side

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("workspace")
    command = (*WATCHDESK, "-C", parser.parse_args().workspace, "--json", "screen", "--market", "CN")
    ours, theirs = side_by_side(command, (sys.executable, "-c", "import pandas"), repeats=9)
    print(json.loads(ours.output)["markets"]["CN"])
    report("CPU", ours.cpu, theirs.cpu, "s", 5)
    report("Wall", ours.wall, theirs.wall, "s", 5)
