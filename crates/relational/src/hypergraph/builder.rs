//! Collecting facts, and turning them into matrices.

use std::collections::BTreeMap;

use partita_core::toolkit::{Allowed, Csr, Groups, ensure, prefetch, reserved};
use partita_core::{Error, NodeNames, Result};

use super::{Hypergraph, Kind, Named, Relation, unknown};

/// A hyperedge of `m` vertices gives `m·(m − 1)` arcs.
const MAX_ARITY: usize = 64;

/// A vertex of the [`HypergraphBuilder`] that returned it. Like an index, it means nothing to another.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub struct Vertex {
    kind: u32,
    index: u32,
}

/// Collects the facts of a [`Hypergraph`], in any order. Types, attributes and relations come into
/// being with their first use. An attribute that is never given is missing.
///
/// ```
/// # use partita_relational::Hypergraph;
/// let mut facts = Hypergraph::builder();
/// let (ana, bo) = (facts.vertex("person", "Ana"), facts.vertex("person", "Bo"));
/// let logic = facts.vertex("course", "Logic");
/// facts.value(ana, "role", "professor")?.number(ana, "years", 10.0)?;
/// facts.value(logic, "topic", "proofs")?.value(logic, "topic", "models")?;
/// facts.edge("taught", &[logic, ana])?.symmetric_edge("shares an office", &[ana, bo])?;
/// assert_eq!(facts.build("person")?.root_count(), 2);
/// # Ok::<(), partita_core::Error>(())
/// ```
#[derive(Clone, Debug, Default)]
pub struct HypergraphBuilder {
    kinds: Named<Facts>,
    relations: Named<Relation>,
}

#[derive(Clone, Debug, Default)]
struct Facts {
    keys: NodeNames,
    discrete: Named<(NodeNames, Vec<(u32, u32)>)>,
    continuous: Named<Vec<f64>>,
}

/// Allocates only for a name that is new.
fn entry<'a, T>(map: &'a mut Named<T>, name: &str, new: impl FnOnce() -> T) -> (usize, &'a mut T) {
    let index = map
        .get_index_of(name)
        .unwrap_or_else(|| map.insert_full(name.into(), new()).0);
    (index, &mut map[index])
}

impl HypergraphBuilder {
    /// Returns the vertex of this type and key, and adds it if it is new.
    pub fn vertex(&mut self, kind: &str, key: &str) -> Vertex {
        let (kind, facts) = entry(&mut self.kinds, kind, Facts::default);
        Vertex {
            kind: kind as u32,
            index: facts.keys.insert(key),
        }
    }

    /// Returns a vertex if it has been added.
    pub fn get(&self, kind: &str, key: &str) -> Option<Vertex> {
        let (kind, _, facts) = self.kinds.get_full(kind)?;
        Some(Vertex {
            kind: kind as u32,
            index: facts.keys.index(key)?,
        })
    }

    fn check(&self, vertex: Vertex) -> Result<()> {
        let known = self
            .kinds
            .get_index(vertex.kind as usize)
            .is_some_and(|(_, facts)| (vertex.index as usize) < facts.keys.len());
        ensure(known, "vertex", vertex, "one of this builder")
    }

    /// Gives a vertex a value of a discrete attribute. It may have several, such as tags or words.
    ///
    /// # Errors
    /// If this builder has no such vertex.
    pub fn value(&mut self, vertex: Vertex, attribute: &str, value: &str) -> Result<&mut Self> {
        self.check(vertex)?;
        let (values, pairs) = entry(
            &mut self.kinds[vertex.kind as usize].discrete,
            attribute,
            Default::default,
        )
        .1;
        pairs.push((vertex.index, values.insert(value)));
        Ok(self)
    }

    /// Gives a vertex its value of a continuous attribute.
    ///
    /// # Errors
    /// If the value is not finite, or differs from one that the vertex already has.
    pub fn number(&mut self, vertex: Vertex, attribute: &str, value: f64) -> Result<&mut Self> {
        self.check(vertex)?;
        let (kind, facts) = self
            .kinds
            .get_index_mut(vertex.kind as usize)
            .expect("it was checked");
        let (values, index) = (
            entry(&mut facts.continuous, attribute, Vec::new).1,
            vertex.index as usize,
        );
        values.resize(values.len().max(index + 1), f64::NAN);
        let expected = match values[index] {
            _ if !value.is_finite() => "a finite number".to_owned(),
            old if old.is_nan() || old == value => {
                values[index] = value;
                return Ok(self);
            }
            old => format!("its earlier value, {old}"),
        };
        Err(Error::InvalidAttribute {
            vertex: format!("{kind} {:?}", &facts.keys[index]),
            attribute: attribute.to_owned(),
            value,
            expected,
        })
    }

    /// Adds a hyperedge in which positions have a meaning, such as `advised(student, professor)`.
    ///
    /// # Errors
    /// Unless it has 2 to 64 vertices, of the same types as the relation's earlier hyperedges.
    pub fn edge(&mut self, relation: &str, vertices: &[Vertex]) -> Result<&mut Self> {
        self.add_edge(relation, vertices, false)
    }

    /// Adds a hyperedge whose vertices all play the same part, such as `friends(a, b)`.
    ///
    /// # Errors
    /// As [`edge`](Self::edge), and if the relation has hyperedges that are not symmetric.
    pub fn symmetric_edge(&mut self, relation: &str, vertices: &[Vertex]) -> Result<&mut Self> {
        self.add_edge(relation, vertices, true)
    }

    fn add_edge(&mut self, name: &str, vertices: &[Vertex], symmetric: bool) -> Result<&mut Self> {
        ensure(
            (2..=MAX_ARITY).contains(&vertices.len()),
            "vertices",
            vertices.len(),
            format_args!("2 to {MAX_ARITY} in {name:?}"),
        )?;
        vertices.iter().try_for_each(|&vertex| self.check(vertex))?;
        let kinds = || vertices.iter().map(|vertex| vertex.kind as usize);
        let relation = entry(&mut self.relations, name, || Relation {
            kinds: kinds().collect(),
            symmetric,
            members: Vec::new(),
        })
        .1;
        let alike = relation.symmetric == symmetric && kinds().eq(relation.kinds.iter().copied());
        ensure(
            alike,
            "relation",
            name,
            "the same types and symmetry in all its hyperedges",
        )?;
        relation
            .members
            .extend(vertices.iter().map(|vertex| vertex.index));
        Ok(self)
    }

    /// Finishes the hypergraph, with the vertices of the type `target` as its roots.
    ///
    /// # Errors
    /// If no vertex has that type.
    pub fn build(self, target: &str) -> Result<Hypergraph> {
        let target = self
            .kinds
            .get_index_of(target)
            .ok_or_else(|| unknown("type of vertex", target))?;
        let sizes: Vec<usize> = self.kinds.values().map(|facts| facts.keys.len()).collect();
        let mut labels = NodeNames::default();
        // For each two types: the label, the relation and the two positions of each kind of arc.
        let mut routes: BTreeMap<[usize; 2], Vec<Route<'_>>> = BTreeMap::new();
        for (name, relation) in &self.relations {
            for (from, &parent) in relation.kinds.iter().enumerate() {
                let label = labels.insert(&if relation.symmetric {
                    name.to_string()
                } else {
                    format!("{name}[{from}]")
                });
                for (to, &child) in relation
                    .kinds
                    .iter()
                    .enumerate()
                    .filter(|(to, _)| *to != from)
                {
                    routes.entry([parent, child]).or_default().push(Route {
                        label,
                        relation,
                        from,
                        to,
                    });
                }
            }
        }
        let mut kinds = Named::default();
        for (parent, (name, facts)) in self.kinds.into_iter().enumerate() {
            let (mut arcs, mut labelled) = (
                Vec::new(),
                vec![indicator(sizes[parent], labels.len(), &[])?],
            );
            for (&[_, child], routes) in routes.range([parent, 0]..[parent + 1, 0]) {
                let [counts, by_label] = count_arcs(
                    routes,
                    [sizes[parent], sizes[child], labels.len()],
                    parent == child,
                );
                arcs.push((child, counts));
                labelled.push(by_label);
            }
            let labels = Csr::weighted_sum(
                &labelled
                    .iter()
                    .map(|counts| (1.0, counts))
                    .collect::<Vec<_>>(),
            );
            kinds.insert(name, facts.finish(arcs, labels)?);
        }
        Ok(Hypergraph {
            kinds: kinds.into(),
            relations: self.relations.into(),
            labels: labels.into(),
            target,
        })
    }
}

impl Facts {
    fn finish(mut self, arcs: Vec<(usize, Csr)>, labels: Csr) -> Result<Kind> {
        let count = self.keys.len();
        self.continuous
            .values_mut()
            .for_each(|values| values.resize(count, f64::NAN));
        let mut discrete = Named::default();
        for (name, (values, pairs)) in self.discrete {
            let has = indicator(count, values.len(), &pairs)?;
            discrete.insert(name, (values, has));
        }
        Ok(Kind {
            keys: self.keys,
            discrete,
            continuous: self.continuous,
            arcs,
            labels,
        })
    }
}

fn indicator(rows: usize, columns: usize, pairs: &[(u32, u32)]) -> Result<Csr> {
    let counts = Csr::from_entries(
        rows,
        columns,
        pairs.iter().map(|&(i, j)| (i, j, 1.0)),
        Allowed::NonNegative,
    )?;
    Ok(if counts.largest() > 1.0 {
        counts.map(|_, _, _| 1.0)
    } else {
        counts
    })
}

/// The arcs that a relation gives from one of its positions to another.
struct Route<'a> {
    label: u32,
    relation: &'a Relation,
    from: usize,
    to: usize,
}

/// The number of distinct arcs from each parent to each child, and with each label.
fn count_arcs(
    routes: &[Route<'_>],
    [parents, children, labels]: [usize; 3],
    same_kind: bool,
) -> [Csr; 2] {
    let most = routes
        .iter()
        .map(|route| route.relation.hyperedges().len())
        .sum();
    let (mut owners, mut arcs) = (reserved(most), reserved(most));
    for &Route {
        label,
        relation,
        from,
        to,
    } in routes
    {
        for members in relation
            .hyperedges()
            .filter(|members| !same_kind || members[from] != members[to])
        {
            owners.push(members[from]);
            arcs.push([members[to], label]);
        }
    }
    let by_parent = Groups::new(&owners, parents);
    [(0, children), (1, labels)].map(|(part, columns)| {
        Csr::build(
            columns,
            by_parent.offsets(),
            Vec::new,
            |row, parent, out| {
                if parent + 8 < parents {
                    by_parent
                        .get(parent + 8)
                        .iter()
                        .take(8)
                        .for_each(|&arc| prefetch(&arcs, arc as usize));
                }
                row.clear();
                row.extend(
                    by_parent
                        .get(parent)
                        .iter()
                        .map(|&arc| (arcs[arc as usize][part], arcs[arc as usize][1 - part])),
                );
                row.sort_unstable();
                row.dedup();
                row.chunk_by(|a, b| a.0 == b.0)
                    .for_each(|same| out.push(same[0].0, same.len() as f64));
            },
        )
    })
}
