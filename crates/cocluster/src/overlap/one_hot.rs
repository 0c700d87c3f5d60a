//! The Independent and Normalized learners, in which each user and each tag is its own direction.

use partita_core::toolkit::{Csr, UNASSIGNED};

use super::Learner;
use super::edge_kmeans::{Assignment, Edges, Space};

pub(super) struct OneHot<'a> {
    edges: &'a Edges,
    learner: Learner,
    /// `√α` and `√(1 − α)`.
    roots: [f64; 2],
}

impl<'a> OneHot<'a> {
    pub(super) fn new(edges: &'a Edges, learner: Learner, alpha: f64) -> Self {
        Self {
            edges,
            learner,
            roots: [alpha.sqrt(), (1.0 - alpha).sqrt()],
        }
    }

    /// The two entries of an edge's vector.
    pub(super) fn entries(&self, user: usize, tag: usize) -> [f64; 2] {
        if self.learner == Learner::Independent {
            return self.roots;
        }
        let (a, b) = (
            self.roots[0] / self.edges.user_degrees[user],
            self.roots[1] / self.edges.tag_degrees[tag],
        );
        let length = (a * a + b * b).sqrt();
        [a / length, b / length]
    }
}

impl Space for OneHot<'_> {
    /// A sparse row for each user, and for each tag.
    type Centroids = [Csr; 2];

    fn centroids(&self, labels: &[u32], k: usize) -> ([Csr; 2], f64) {
        let sums = self
            .edges
            .counts(labels, k, |user, tag| self.entries(user, tag));
        let [of_users, of_tags] = sums
            .each_ref()
            .map(|side| side.map(|_, _, sum| sum * sum).column_sums());
        let lengths: Vec<f64> = of_users
            .iter()
            .zip(of_tags)
            .map(|(a, b)| (a + b).sqrt())
            .collect();
        (
            sums.map(|side| side.map(|_, cluster, sum| sum / lengths[cluster])),
            lengths.iter().sum(),
        )
    }

    /// Only a cluster that holds one of an edge's ends can score above 0.
    fn assign(&self, [of_users, of_tags]: &[Csr; 2]) -> Assignment {
        self.edges.assign(|users, labels, cosines| {
            let mut slots = labels.iter_mut().zip(cosines);
            let mut own = vec![0.0; of_users.column_count()];
            for user in users {
                of_users
                    .row(user)
                    .for_each(|(cluster, value)| own[cluster as usize] = value);
                let favourite = of_users.row(user).min_by(|a, b| b.1.total_cmp(&a.1));
                for (&tag, (label, cosine)) in
                    self.edges.by_user.columns_of(user).iter().zip(&mut slots)
                {
                    let [a, b] = self.entries(user, tag as usize);
                    let mut best = favourite
                        .map_or((UNASSIGNED, 0.0), |(cluster, value)| (cluster, a * value));
                    for (cluster, value) in of_tags.row(tag as usize) {
                        let score = a * own[cluster as usize] + b * value;
                        if score > best.1 || score == best.1 && cluster < best.0 {
                            best = (cluster, score);
                        }
                    }
                    (*label, *cosine) = (
                        if best.1 > 0.0 { best.0 } else { UNASSIGNED },
                        best.1 as f32,
                    );
                }
                of_users
                    .columns_of(user)
                    .iter()
                    .for_each(|&cluster| own[cluster as usize] = 0.0);
            }
        })
    }

    fn is_zero(&self, _: usize) -> bool {
        false
    }
}
