//! The facts format of ReCeNT's authors: three files of lines such as `Advises(Ana, Bo)`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::path::Path;

use partita_relational::HypergraphBuilder;

use super::Loaded;
use crate::error::{ErrorKind, Result, quote};
use crate::text::{Decimals, Record, checked_name, clean};
use crate::{Delimiter, Format, NoteKind, Reader, Report};

/// One line.
struct Atom<'a> {
    line: usize,
    predicate: &'a str,
    arguments: Vec<Cow<'a, str>>,
}

/// What an argument is.
#[derive(Clone, Copy, PartialEq)]
enum Role {
    Name,
    Attribute,
    Number,
}

/// The type and the role of each argument of each predicate.
type Predicates = BTreeMap<String, Vec<(String, Role)>>;

fn atoms(text: &str) -> impl Iterator<Item = Result<Atom<'_>>> {
    let lines = (1..)
        .zip(text.lines().map(str::trim))
        .filter(|(_, text)| !text.is_empty() && !text.starts_with("//"));
    lines.map(|(line, text)| {
        let parts = text
            .split_once('(')
            .and_then(|(predicate, rest)| Some((predicate.trim(), arguments(rest)?)));
        let (predicate, arguments) = parts.ok_or_else(|| {
            ErrorKind::BadRow.at(
                line,
                format_args!("{} is not one fact of the form Name(a, b)", quote(text)),
            )
        })?;
        Ok(Atom {
            line,
            predicate,
            arguments: arguments.split(',').map(clean).collect(),
        })
    })
}

/// What stands before the parenthesis that closes a fact, unless another fact follows on the line.
fn arguments(rest: &str) -> Option<&str> {
    let mut depth = 1;
    let (inside, after) = rest.split_once(|c: char| {
        depth += i32::from(c == '(') - i32::from(c == ')');
        depth == 0
    })?;
    (!after.split("//").next()?.contains('(')).then_some(inside)
}

/// Lines `Class(key)` as rows of a key and a class.
pub(crate) fn class_rows(text: &str) -> Result<Vec<Record<'_>>> {
    atoms(text)
        .map(|atom| {
            atom.map(|mut atom| Record {
                line: atom.line,
                fields: vec![atom.arguments.swap_remove(0), atom.predicate.into()],
            })
        })
        .collect()
}

impl Atom<'_> {
    /// What `known` says of each argument.
    fn look_up<'k, T>(&self, known: &'k BTreeMap<String, Vec<T>>) -> Result<&'k [T]> {
        let (name, found) = (self.predicate, self.arguments.len());
        match known.get(name) {
            Some(arguments) if arguments.len() == found => Ok(arguments),
            Some(arguments) => Err(ErrorKind::BadRow.at(
                self.line,
                format_args!(
                    "{} has {found} arguments here, but was declared with {}",
                    quote(name),
                    arguments.len()
                ),
            )),
            None => Err(ErrorKind::Schema.at(
                self.line,
                format_args!(
                    "{} is not declared in both the .def and the .decl file",
                    quote(name)
                ),
            )),
        }
    }

    fn roles(&self) -> Result<Vec<Role>> {
        let role = |word: &Cow<'_, str>| match &**word {
            "name" => Some(Role::Name),
            "attribute" | "attr" => Some(Role::Attribute),
            "number" => Some(Role::Number),
            _ => None,
        };
        let roles: Option<Vec<Role>> = self.arguments.iter().map(role).collect();
        let expected = "expected only the role name, or one name with one attribute or number";
        let is_usable = |roles: &Vec<Role>| {
            roles.iter().all(|&role| role == Role::Name)
                || roles.len() == 2 && roles.contains(&Role::Name)
        };
        roles
            .filter(is_usable)
            .ok_or_else(|| ErrorKind::Schema.at(self.line, expected))
    }

    fn add_to(
        &self,
        facts: &mut HypergraphBuilder,
        predicates: &Predicates,
        decimals: &mut Decimals,
    ) -> Result<()> {
        let (mut vertices, mut value) = (Vec::new(), None);
        for (argument, (kind, role)) in self.arguments.iter().zip(self.look_up(predicates)?) {
            match role {
                Role::Name => vertices
                    .push(facts.vertex(kind, &checked_name(argument.clone(), kind, self.line)?)),
                _ => value = Some((argument, role)),
            }
        }
        match value {
            Some((text, _)) if text.is_empty() => return Ok(()),
            Some((text, Role::Number)) => {
                let number = decimals.parse(text, self.line).ok_or_else(|| {
                    ErrorKind::BadNumber
                        .because(format_args!("the value {}", Decimals::complaint(text)))
                })?;
                facts.number(vertices[0], self.predicate, number)
            }
            Some((text, _)) => facts.value(vertices[0], self.predicate, text),
            None if vertices.len() == 1 => facts.value(vertices[0], "tags", self.predicate),
            None => facts.edge(self.predicate, &vertices),
        }?;
        Ok(())
    }
}

fn declarations(reader: &Reader, facts: &Path) -> Result<Predicates> {
    let short = facts.with_extension("dcl");
    let roles = if short.is_file() {
        short
    } else {
        facts.with_extension("decl")
    };
    if facts.is_file() && !roles.is_file() {
        let message = "expected a folder with a schema.toml, or a facts file with its .def and .decl files beside it";
        return Err(ErrorKind::WrongKind
            .because(message)
            .in_file(facts.display()));
    }
    let types: BTreeMap<String, Vec<String>> =
        reader.with_text(&facts.with_extension("def"), |text| {
            atoms(text)
                .map(|atom| {
                    atom.map(|atom| {
                        (
                            atom.predicate.to_owned(),
                            atom.arguments.into_iter().map(Cow::into_owned).collect(),
                        )
                    })
                })
                .collect()
        })?;
    let declare = |atom: Atom<'_>| {
        Ok((
            atom.predicate.to_owned(),
            atom.look_up(&types)?
                .iter()
                .cloned()
                .zip(atom.roles()?)
                .collect(),
        ))
    };
    reader.with_text(&roles, |text| {
        atoms(text).map(|atom| declare(atom?)).collect()
    })
}

/// The type that the most predicates speak of, if there is only one such.
fn likely_target(predicates: &Predicates) -> Result<String> {
    let mut counts = BTreeMap::<&str, usize>::new();
    for (kind, _) in predicates
        .values()
        .flatten()
        .filter(|argument| argument.1 == Role::Name)
    {
        *counts.entry(kind).or_default() += 1;
    }
    let most = counts.values().max();
    match counts
        .iter()
        .filter(|(_, count)| Some(*count) == most)
        .collect::<Vec<_>>()[..]
    {
        [(kind, _)] => Ok((*kind).to_owned()),
        _ => Err(ErrorKind::Ambiguous.because(format_args!(
            "say with `root_type` which of {} to cluster",
            quote(&Vec::from_iter(counts.keys().copied()).join(", "))
        ))),
    }
}

pub(super) fn load(reader: &Reader, path: &Path) -> Result<Loaded> {
    reader.with_text(path, |text| {
        let predicates = declarations(reader, path)?;
        let (mut facts, mut report) = (
            HypergraphBuilder::default(),
            Report::new(&path.display().to_string(), Format::Facts),
        );
        let mut decimals = Decimals::new(reader, Delimiter::Blanks);
        for atom in atoms(text) {
            let atom = atom?;
            atom.add_to(&mut facts, &predicates, &mut decimals)
                .map_err(|error| crate::Error {
                    line: Some(atom.line),
                    ..error
                })?;
            report.rows += 1;
        }
        let target = reader
            .root_type
            .clone()
            .map_or_else(|| likely_target(&predicates), Ok)?;
        if reader.root_type.is_none() {
            report.note(
                NoteKind::Guessed,
                None,
                format_args!(
                    "the type {} is clustered; `root_type` chooses another",
                    quote(&target)
                ),
            );
        }
        Ok(Loaded {
            facts,
            target,
            reports: vec![report],
        })
    })
}
