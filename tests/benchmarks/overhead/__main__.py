"""`make bench`: Hartline beside nanobot, one after the other, with only loopback. Exit status 1 is a miss."""

import argparse
import asyncio
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

from tests.benchmarks.overhead.chart import draw, shown
from tests.benchmarks.overhead.measures import MEASURES, measure
from tests.benchmarks.overhead.products import Hartline, Nanobot

SET_FLAGS, UP = 0x8914, 0x1
"""SIOCSIFFLAGS and IFF_UP."""


def main():
    parser = argparse.ArgumentParser(prog="make bench ARGS=", description=__doc__)
    parser.add_argument("--chart", type=Path, default=Path("docs/performance.svg"), help="where it is drawn")
    parser.add_argument("--cut-off", action="store_true", help=argparse.SUPPRESS)
    options, products = parser.parse_args(), (Hartline(), Nanobot())
    if not options.cut_off:
        for product in products:
            product.install()
        as_oneself = ["--map-current-user", "--keep-caps"] * (os.geteuid() != 0)
        again = [sys.executable, "-u", "-m", __package__, *sys.argv[1:], "--cut-off"]
        os.execvp("unshare", ["unshare", "--net", *as_oneself, *again])
    with socket.socket() as any_socket:
        fcntl.ioctl(any_socket, SET_FLAGS, struct.pack("16sH22x", b"lo", UP))
    figures = asyncio.run(measure(products))
    options.chart.write_text(draw(figures))
    return report(figures)


def report(figures):
    """Returns whether a target is missed."""
    (ours, peers), has_missed = figures.values(), False
    print(f"\n{'':54}", *(f"{name:>15}" for name in (*figures, "Target")))
    for key, each in MEASURES.items():
        limit = each.limit(peers[key]) if each.limit else None
        cells = [f"{shown(value):>15}" for value in (ours[key], peers[key], limit) if value is not None]
        has_missed |= (is_miss := limit is not None and ours[key] > limit)
        print(f"{f'{each.title} ({each.unit})':54}", *cells, "MISS" * is_miss)
    print("\nnanobot waits about 200 ms on purpose, to batch messages.")
    return has_missed


if __name__ == "__main__":
    sys.exit(main())
