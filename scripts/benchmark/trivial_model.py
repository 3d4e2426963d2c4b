#!/usr/bin/env python3
"""A model that costs next to nothing, so that a run's time is distract's own.

The label is "yes" while the code holds `return`. The score is a checksum of the code, so that about half of all steps
are drastic, and `confirm` has work to do.
"""

import json
import sys
import zlib

# Quotes inside a JSON string are escaped, so these occur only as keys.
CODE_START = b',"code":"'
CODE_END = b'","units":['


def answer(code: bytes) -> dict[str, object]:
    return {"label": "yes" if b"return" in code else "no", "score": 0.6 + 0.35 * zlib.crc32(code) / 2**32}


def main() -> None:
    print(json.dumps({"protocol": 1, "model": "trivial"}), flush=True)
    # Decoding the whole request, with a string for each unit, would take longer than distract takes to write it.
    for line in open(sys.stdin.fileno(), "rb", buffering=1 << 20):
        codes = [rest[: rest.index(CODE_END)] for rest in line.split(CODE_START)[1:]]
        print(json.dumps({"answers": [answer(code) for code in codes]}), flush=True)


if __name__ == "__main__":
    main()
