"""For launchers: `accelerate launch scripts/train.py evolve|cpt|sft|gspo [CONFIG] [key=value…]`."""

import os
import sys

from oprover.cli.main import main
from oprover.processes import end_with_parent

if __name__ == "__main__":
    # Ranks that outlived a killed launcher would go on holding the run.
    if {"LOCAL_RANK", "ACCELERATE_MIXED_PRECISION"} & os.environ.keys():
        end_with_parent()
    arguments = sys.argv[1:]
    sys.exit(main(arguments if arguments[:1] == ["evolve"] else ["train", *arguments]))
