"""Every benchmark, one after another, each in a process of its own."""

import subprocess
import sys

from .inputs import input_file

ratings = str(input_file("ratings-20000000.tsv"))
for module, *arguments in [
    ["race"],
    ["scaling"],
    ["interfaces"],
    ["onehot"],
    ["storage", ratings],
    ["cluster", ratings],
]:
    print(f"\n## {module}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"bench.{module}", *arguments], check=True)
