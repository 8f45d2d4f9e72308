"""For launchers: `accelerate launch scripts/train.py evolve|cpt|sft|gspo [CONFIG] [key=value…]`."""

import sys

from oprover.cli.main import main

if __name__ == "__main__":
    arguments = sys.argv[1:]
    sys.exit(main(arguments if arguments[:1] == ["evolve"] else ["train", *arguments]))
