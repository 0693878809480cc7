import sys
from pathlib import Path

sys.path[:1] = map(str, Path(__file__).resolve().parents[1:3])  # packaging/, and the checkout

from installers.command import main

sys.exit(main(sys.argv[1:]))
