"""The driver with which a plain `git pull` merges topic pages and records. Exits with 2 if it cannot."""

import sys
from pathlib import Path

from memkit.merge.files import merge_file

*files, path = sys.argv[1:]
base, ours, theirs = (Path(file).read_bytes() for file in files)
is_cipher = b"\0" in ours or (path.endswith(".md") and b"\n#" not in ours)
merged = None if is_cipher else merge_file(path, base or None, ours, theirs)
if merged is None or merged.conflict:
    sys.exit(2)
Path(files[1]).write_bytes(merged.data)
