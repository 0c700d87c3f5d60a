"""Scores, by code that shares nothing with partita."""

import numpy as np
import pandas as pd
from scipy.special import xlogy
from sklearn.metrics import adjusted_rand_score, normalized_mutual_info_score


def frame(labels: np.ndarray) -> pd.DataFrame:
    """A label vector, or a boolean node-by-community matrix, as node and cluster columns."""
    node, cluster = np.nonzero(labels) if labels.ndim == 2 else (np.arange(len(labels)), labels)
    return pd.DataFrame({"node": node, "cluster": cluster})


def score(measure: str, found: pd.DataFrame, truth: pd.DataFrame) -> float:
    """Scores the nodes of `truth`. Under nmi and ari, those missing from `found` form one more cluster."""
    if measure == "onmi":
        nodes = np.unique(truth["node"])
        x, y = (pd.crosstab(c["node"], c["cluster"]).reindex(nodes, fill_value=0) > 0 for c in (found, truth))
        return overlapping_nmi(x.to_numpy(), y.to_numpy())
    guess = found.set_index("node")["cluster"].reindex(truth["node"], fill_value=-1)
    return float({"nmi": normalized_mutual_info_score, "ari": adjusted_rand_score}[measure](truth["cluster"], guess))


def overlapping_nmi(x: np.ndarray, y: np.ndarray) -> float:
    """The NMI_max of McDaid, Greene and Hurley, for two boolean node-by-community matrices."""
    n, x, y = len(x), x[:, x.any(0)] * 1.0, y[:, y.any(0)] * 1.0
    both, size_x, size_y = x.T @ y, x.sum(0)[:, None], y.sum(0)[None]

    def h(count: np.ndarray) -> np.ndarray:
        return -xlogy(count / n, count / n)

    agree, differ = h(both) + h(n - size_x - size_y + both), h(size_x - both) + h(size_y - both)
    h_x, h_y = h(size_x) + h(n - size_x), h(size_y) + h(n - size_y)
    admissible = (both > 0) & (agree > differ)
    x_given_y = np.where(admissible, agree + differ - h_y, h_x).min(1).sum()
    y_given_x = np.where(admissible, agree + differ - h_x, h_y).min(0).sum()
    return float((h_x.sum() - x_given_y + h_y.sum() - y_given_x) / (2 * max(h_x.sum(), h_y.sum())))
