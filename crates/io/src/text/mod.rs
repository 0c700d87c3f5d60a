//! From bytes to records of named fields, for every format.

mod names;
mod number;
mod records;
mod source;

pub(crate) use names::{Interner, Key, Numbering, checked_name, is_formula, similar_names};
pub(crate) use number::{Decimals, is_number};
pub use records::Delimiter;
pub(crate) use records::{
    Record, Records, TITLE_ROWS, clean, column_named, comment, fold, sniff_delimiter,
};
pub use source::Source;
