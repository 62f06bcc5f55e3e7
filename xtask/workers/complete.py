"""A writer for the matrix: one request in and one reply out, line by line."""

import json
import sys

from tsuiki import Host

with Host() as host:
    print("ready", flush=True)
    for line in sys.stdin.buffer:
        print(json.dumps(host.complete(**json.loads(line))), flush=True)
