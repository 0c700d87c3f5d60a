"""Times the public building blocks beside other tools, in one run, and prints a table."""

import json
import sys
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import cvxpy
import faiss
import numpy as np
import pandas as pd
import primme
import scipy.sparse as sp
from scipy.io import mmwrite
from scipy.sparse.linalg import eigsh, svds
from sklearn.cluster import KMeans
from sklearn.datasets import make_blobs
from sklearn.metrics.pairwise import additive_chi2_kernel
from sklearn.neighbors import kneighbors_graph

from runner import best_time, call, row, table
from tools import Matrix, degrees
from workloads import Rng, groups, links, planted, save, shop


@dataclass
class Block:
    args: list
    figure: str  # what the sum of each side's numbers is
    peers: dict[str, Callable[[], object]]


def saved(folder: Path, a: object, name: str = "matrix") -> Path:
    mmwrite(folder / f"{name}.mtx", sp.coo_matrix(a))
    return folder / f"{name}.mtx"


def eigensolver(k: int, rng: Rng, folder: Path) -> Block:
    a = planted(rng, groups(rng, 100_000, 10), 20, 0.4)
    roots = sp.diags(degrees(a) ** -0.5)
    # The top of the normalised adjacency is the bottom of the Laplacian, and suits these solvers best.
    m = (roots @ a @ roots).tocsr()
    peers: dict[str, Callable[[], object]] = {
        "SciPy eigsh": lambda: 1 - eigsh(m, k, which="LA", tol=1e-8)[0],
        "PRIMME": lambda: 1 - primme.eigsh(m, k, which="LA", tol=1e-8)[0],
    }
    return Block(["eigensolver", k, save(folder, a)], "sum of eigenvalues", peers)


def svd(rng: Rng, folder: Path) -> Block:
    a = links(rng, groups(rng, 100_000, 10)[:, None], 10, 20_000, 12, 0.4)
    return Block(
        ["svd", 10, saved(folder, a)], "sum of singular values", {"SciPy svds": lambda: svds(a, 10, tol=1e-4)[1]}
    )


def points(n: int, dim: int, k: int, spread: float) -> np.ndarray:
    x = make_blobs(n, dim, centers=k, cluster_std=spread, random_state=0)[0]
    return x - x.min() + 1


def kmeans(n: int, dim: int, k: int, _: Rng, folder: Path) -> Block:
    x = points(n, dim, k, 4.0)

    def with_faiss() -> float:
        model, single = faiss.Kmeans(dim, k, seed=0), x.astype(np.float32)
        model.train(single)
        return float(model.index.search(single, 1)[0].sum(dtype=float))

    peers: dict[str, Callable[[], object]] = {
        "scikit-learn, 1 start": lambda: KMeans(k, n_init=1, random_state=0).fit(x).inertia_,
        "scikit-learn, 10 starts": lambda: KMeans(k, n_init=10, random_state=0).fit(x).inertia_,
        "faiss": with_faiss,
    }
    return Block(["kmeans", k, saved(folder, x)], "inertia", peers)


def neighbours(n: int, dim: int, _: Rng, folder: Path) -> Block:
    x = points(n, dim, 10, 4.0)

    def search() -> float:
        a = kneighbors_graph(x, 10, n_jobs=-1)
        return (a + a.T).nnz / 2

    return Block(["neighbours", 10, saved(folder, x)], "edges", {"scikit-learn": search})


def chi2(rng: Rng, folder: Path) -> Block:
    blocks = shop(rng, folder, 3_000, 5)[1]
    # The default's weights: 2 for the four attributes together, and 1 each for the rest, of 5 in all.
    x = sp.hstack([share * block for share, block in zip([0.1] * 4 + [0.2] * 2, blocks, strict=True)]).toarray()
    return Block(["chi2", 0, folder], "sum of all pairs", {"scikit-learn": lambda: -additive_chi2_kernel(x).sum() / 4})


def semidefinite_programme(relations: list[Matrix]) -> float:
    """CGBC's relaxation with equal β, written out for a general solver."""
    n, size = relations[0].shape[0], relations[0].shape[0] + sum(a.shape[1] for a in relations)
    omega, laplacian, constraints, first = cvxpy.Variable((size, size), PSD=True), np.zeros((size, size)), [], n
    for a in relations:
        weights = np.zeros((size, size))
        weights[:n, first : first + a.shape[1]] = a.toarray() / a.sum()
        weights, first = size * (weights + weights.T), first + a.shape[1]
        d = weights.sum(1)
        laplacian += (np.diag(d) - weights) / len(relations)
        constraints += [d @ cvxpy.diag(omega) == size, omega @ d == 0]
    problem = cvxpy.Problem(cvxpy.Minimize(cvxpy.sum(cvxpy.multiply(laplacian, omega))), constraints)
    return float(problem.solve(cvxpy.SCS, eps=1e-6)) / size


def cgbc(rng: Rng, folder: Path) -> Block:
    home = groups(rng, 200, 2)[:, None]
    relations = [links(rng, home, 2, 100, 10, 0.4) for _ in range(2)]
    files = [saved(folder, a, name) for name, a in zip("ab", relations, strict=True)]
    return Block(["cgbc", 2, *files], "objective", {"cvxpy with SCS": partial(semidefinite_programme, relations)})


def reader(rng: Rng, folder: Path) -> Block:
    path = save(folder, planted(rng, groups(rng, 1_000_000, 10), 20, 0.4))

    def read() -> float:
        u, v, weight = (column.to_numpy() for _, column in pd.read_csv(path, sep="\t").items())
        n = max(u.max(), v.max()) + 1
        a = sp.coo_matrix((weight.astype(float), (u, v)), (n, n)).tocsr()
        return (a + a.T).nnz / 2

    return Block(["reader", 0, path], "edges", {"pandas and SciPy": read})


BLOCKS: dict[str, Callable[[Rng, Path], Block]] = {
    "eigensolver, 1M edges, 10 pairs": partial(eigensolver, 10),
    "eigensolver, the same, 2 pairs": partial(eigensolver, 2),
    "svd, 1.2M entries, 10 values": svd,
    "kmeans, 200,000 × 10, k = 10": partial(kmeans, 200_000, 10, 10),
    "kmeans, 100,000 × 64, k = 100": partial(kmeans, 100_000, 64, 100),
    "neighbours, 200,000 × 3": partial(neighbours, 200_000, 3),
    "neighbours, 50,000 × 10": partial(neighbours, 50_000, 10),
    "neighbours, 30,000 × 64": partial(neighbours, 30_000, 64),
    "chi2 matrix, 3,000 roots": chi2,
    "cgbc optimum, 400 objects": cgbc,
    "reader, 10M edges": reader,
}


def main() -> None:
    table("Block", "partita, s", "Other tool", "Its time, s", "Ratio", "Result, ours / its")
    for name in (name for name in BLOCKS if name.startswith(tuple(sys.argv[1:] or [""]))):
        with tempfile.TemporaryDirectory() as folder:
            block = BLOCKS[name](np.random.default_rng(0), Path(folder))
            ours = json.loads(call("blocks", *block.args))
            for peer, job in block.peers.items():
                seconds, figures = best_time(job)
                results = f"{block.figure} {sum(ours['figures']):.7g} / {np.asarray(figures).sum():.7g}"
                row(name, f"{ours['seconds']:.4f}", peer, seconds, f"{seconds / ours['seconds']:.1f}×", results)


if __name__ == "__main__":
    main()
