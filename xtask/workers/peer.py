"""A peer in the benchmark: concurrent-log-handler, which locks and appends but does not sync."""

import logging
import sys
import time
from pathlib import Path

from concurrent_log_handler import ConcurrentRotatingFileHandler

body = Path("body.txt").read_text(encoding="utf-8")
logger = logging.getLogger()
logger.addHandler(ConcurrentRotatingFileHandler("a.txt", encoding="utf-8"))
print("ready", flush=True)
sys.stdin.readline()
latencies = []
for _ in range(int(sys.argv[3])):
    start = time.perf_counter()
    logger.warning(body)
    latencies.append((time.perf_counter() - start) * 1e3)
print(latencies, flush=True)
