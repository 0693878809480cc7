import sys
from pathlib import Path

sys.path.insert(0, str(Path(__file__).resolve().parents[1]))  # packaging/
sys.path.insert(0, str(Path(__file__).resolve().parents[2]))  # the checkout

from installers.command import main

sys.exit(main(sys.argv[1:]))
