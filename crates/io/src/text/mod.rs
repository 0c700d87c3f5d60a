//! From bytes to records of named fields, for every format.

mod delimiter;
mod fields;
mod foreign;
mod names;
mod number;
mod records;
mod source;

pub use delimiter::Delimiter;
pub(crate) use delimiter::sniff_delimiter;
pub(crate) use fields::{clean, column_named, fold};
pub(crate) use names::{
    Interner, Key, Numbering, checked_name, find_name, is_formula, similar_names, whole_number,
};
pub(crate) use number::{Decimals, is_number};
pub(crate) use records::{Record, Records, TITLE_ROWS, comment, distinct};
pub use source::Source;
