"""The other tools, tuned as an expert would. Each starts from matrices in memory, as `fit` does."""

import warnings
from collections.abc import Callable
from typing import TypeAlias

import igraph
import leidenalg
import networkit
import numpy as np
import pymetis
import scipy.sparse as sp
from scipy.sparse.linalg import eigsh, lobpcg
from sklearn.cluster import KMeans, SpectralClustering, SpectralCoclustering
from sklearn.decomposition import NMF
from sklearn.preprocessing import normalize
from sknetwork.embedding import GSVD, Spectral

warnings.simplefilter("ignore")
Matrix: TypeAlias = sp.csr_matrix
Peers = dict[str, Callable[[], np.ndarray]]


def kmeans(x: np.ndarray, k: int) -> np.ndarray:
    return KMeans(k, n_init=1, random_state=0).fit_predict(x)


def degrees(a: Matrix) -> np.ndarray:
    return np.asarray(abs(a).sum(1)).ravel()


def tuned_scipy(k: int, *views: Matrix) -> np.ndarray:
    """Single-precision Lanczos on the sum of the normalised views, then one k-means."""
    scales = [sp.diags(np.maximum(degrees(a), 1) ** -0.5) for a in views]
    m = sp.csr_matrix(sum(s @ a @ s for s, a in zip(scales, views, strict=True)), dtype=np.float32)
    return kmeans(normalize(eigsh(m, k, which="LA", tol=1e-3)[1]), k)


def sklearn_spectral(k: int, a: Matrix, solver: str) -> np.ndarray:
    return SpectralClustering(k, affinity="precomputed", eigen_solver=solver, random_state=0).fit_predict(a)


def sknetwork_spectral(k: int, a: Matrix) -> np.ndarray:
    return kmeans(Spectral(k).fit_transform(a), k)


def metis(k: int, a: Matrix) -> np.ndarray:
    return np.array(pymetis.part_graph(k, pymetis.CSRAdjacency(a.indptr, a.indices))[1])


def to_igraph(a: Matrix) -> igraph.Graph:
    upper = sp.triu(a).tocoo()
    return igraph.Graph(a.shape[0], np.c_[upper.row, upper.col])


def communities(a: Matrix) -> Peers:
    upper = sp.triu(a).tocoo()
    ends = (upper.row.astype(np.uint64), upper.col.astype(np.uint64))
    graph, other = to_igraph(a), networkit.GraphFromCoo(ends, n=a.shape[0])
    return {
        "igraph Leiden": lambda: np.array(graph.community_leiden("modularity").membership),
        "NetworKit PLM": lambda: np.array(networkit.community.PLM(other, refine=True).run().getPartition().getVector()),
    }


def multiplex(*views: Matrix) -> Peers:
    graphs, kind = [to_igraph(a) for a in views], leidenalg.ModularityVertexPartition
    return {"leidenalg multiplex": lambda: np.array(leidenalg.find_partition_multiplex(graphs, kind, seed=0)[0])}


def signed(k: int, a: Matrix) -> Peers:
    start = np.random.default_rng(0).standard_normal((a.shape[0], k - 1))

    def sponge() -> np.ndarray:
        d = sp.diags(degrees(a))
        values, vectors = lobpcg(d - a.maximum(0), start.copy(), B=d + a.minimum(0), largest=False, maxiter=200)
        return kmeans(vectors / values, k)

    def bethe() -> np.ndarray:
        d = degrees(a)
        return kmeans(eigsh(sp.diags(d + d.mean() - 1) - d.mean() ** 0.5 * a, k - 1, which="SA", tol=1e-2)[1], k)

    return {"SciPy SPONGE": sponge, "SciPy Bethe Hessian": bethe}


def two_sided(k: int, a: Matrix) -> Peers:
    return {
        "scikit-learn": lambda: SpectralCoclustering(k, random_state=0).fit(a).row_labels_,
        "scikit-network": lambda: kmeans(GSVD(k).fit_transform(a), k),
    }


def nmf(k: int, a: Matrix) -> np.ndarray:
    strength = NMF(k, random_state=0).fit_transform(a.astype(np.float32))
    return strength >= 0.3 * strength.max(1, keepdims=True)
