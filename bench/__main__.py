"""Every benchmark, one after another, each in a process of its own. Then the performance page."""

import subprocess
import sys

from .inputs import input_file
from .results import forget

ratings = str(input_file("ratings-20000000.tsv"))
forget()
for module, *arguments in [
    ["race"],
    ["twins"],
    ["pairs"],
    ["learners"],
    ["scaling"],
    ["interfaces"],
    ["onehot"],
    ["ordinal"],
    ["text"],
    ["words"],
    ["storage", ratings],
    ["cluster", ratings],
    ["page"],
]:
    print(f"\n## {module}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"bench.{module}", *arguments], check=True)
