"""Prints measurements as the rows of a Markdown table, and remembers whether any is past its limit."""

import sys
import time


def note(text):
    print(f"{time.strftime('%H:%M:%S')} {text}", file=sys.stderr, flush=True)


class Table:
    def __init__(self):
        self.failed = False
        print("| Work | Measured | Figure | Target, at most | Holds |\n|---|---|---|---|---|", flush=True)

    def row(self, work, measured, figure, target, unit="", accepted=None):
        """`accepted` is the limit of a target that was given up. docs/performance.md gives the reason for each."""
        if figure <= target:
            holds = "yes"
        elif accepted and figure <= accepted:
            holds = f"no; {accepted:g}{unit} is accepted"
        else:
            holds, self.failed = "NO", True
        print(f"| {work} | {measured} | {figure:.3g}{unit} | {target:g}{unit} | {holds} |", flush=True)

    def ratio(self, work, seconds, name, baseline, target, accepted=None):
        self.row(work, f"{seconds:.3g} s; {name} {baseline:.3g} s", seconds / baseline, target, "x", accepted)

    def row_without_target(self, work, measured):
        print(f"| {work} | {measured} | | | |", flush=True)
