"""`python -I -S start_masker.py CMD ARG...` runs a command under the masker.

Python compiles a script at each start, and a module only once. So this file is all of the script.
"""

import os
import sys

if __name__ == "__main__":
    sys.path.append(__file__.removesuffix("/batchdeck/nodes/start_masker.py"))
    from batchdeck.nodes.masker import main

    os._exit(main(sys.argv[1:]))  # nothing is buffered, and Python's own clean-up takes a millisecond
