"""Scores each method on every labelled data set in a folder, beside other tools, and prints a table."""

import argparse
from pathlib import Path

import numpy as np

from datasets import KINDS, load
from runner import partita, row, table
from scoring import frame, score
from workloads import Job


def mean_score(job: Job, seeds: int, *flags: str) -> float:
    runs = (partita(*job.args, *flags, "--seed", seed)[1] for seed in range(seeds))
    return float(np.mean([score(job.measure, found, job.truth) for found in runs]))


def best_peer(job: Job) -> str:
    scores = {}
    for name, call in job.peers.items():
        try:
            scores[name] = score(job.measure, frame(call()), job.truth)
        except ValueError:
            # Some tools refuse empty rows.
            continue
    return f"{max(scores.values()):.3f} {max(scores, key=scores.__getitem__)}" if scores else "–"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("methods", nargs="*", default=list(KINDS))
    options = parser.parse_args()
    table("Method", "Data", "Score", "Default", "`paper`", "Best other tool")
    for method in options.methods:
        for labels in sorted(options.folder.glob(f"{KINDS[method]}/*/labels.tsv")):
            job = load(method, labels.parent)
            published = "–" if method in ("leiden", "dml") else mean_score(job, 3, "--paper")
            row(method, labels.parent.name, job.measure.upper(), mean_score(job, 10), published, best_peer(job))


if __name__ == "__main__":
    main()
