"""Real data sets, from a folder of `KIND/NAME/` folders. `docs/accuracy.md` gives their layout."""

from functools import partial
from pathlib import Path

import pandas as pd
import scipy.sparse as sp

import tools
from tools import Matrix, Peers
from workloads import Job

KINDS = {
    "spectral": "graphs",
    "leiden": "graphs",
    "signed": "signed",
    "multiview": "multiview",
    "dml": "multiview",
    "cocluster": "bipartite",
    "cgbc": "star",
    "overlap": "tagging",
    "relational": "relational",
}
MEASURES = {"signed": "ari", "overlap": "onmi", "relational": "ari"}


def matrix(edges: pd.DataFrame, rows: int, columns: int | None) -> Matrix:
    u, v, weight = edges.to_numpy().T
    return Matrix((weight.astype(float), (u.astype(int), v.astype(int))), (rows, columns or int(v.max()) + 1))


def peers(method: str, files: list[Path], k: int, labelled: int) -> Peers:
    if method == "relational":
        return {}
    tables = [pd.read_csv(file, sep="\t", header=None) for file in files]
    if method in ("cocluster", "cgbc", "overlap"):
        rows = max(labelled, *(table[0].max() + 1 for table in tables))
        joined = sp.hstack([matrix(table, rows, None) for table in tables]).tocsr()
        # scikit-learn fails on empty columns.
        joined = joined[:, joined.getnnz(0) > 0]
        return (
            {"scikit-learn NMF": partial(tools.nmf, k, joined)} if method == "overlap" else tools.two_sided(k, joined)
        )
    edges = tables[0]
    n = max(labelled, int(edges.iloc[:, -3:-1].to_numpy().max()) + 1)
    layers = [view.iloc[:, 1:] for _, view in edges.groupby(0)] if KINDS[method] == "multiview" else [edges]
    views = [(a + a.T).tocsr() for a in (matrix(layer, n, n) for layer in layers)]
    if method == "leiden":
        return tools.communities(views[0])
    if method == "signed":
        return tools.signed(k, views[0])
    scipy: Peers = {"tuned SciPy": partial(tools.tuned_scipy, k, *views)}
    if method == "spectral":
        return scipy | {"scikit-network": partial(tools.sknetwork_spectral, k, views[0])}
    return scipy | tools.multiplex(*views)


def load(method: str, folder: Path) -> Job:
    truth = pd.read_csv(folder / "labels.tsv", sep="\t", names=["node", "cluster"])
    k = truth["cluster"].nunique()
    files = sorted(folder.glob("edges.tsv*")) or sorted(set(folder.glob("*.tsv*")) - {folder / "labels.tsv"})
    args = [method, *([folder] if method == "relational" else files), *([] if method == "leiden" else ["-k", k])]
    if KINDS[method] in ("graphs", "signed", "multiview"):
        args += ["--nodes", folder / "labels.tsv"]
    return Job(args, truth, peers(method, files, k, truth["node"].max() + 1), MEASURES.get(method, "nmi"))
