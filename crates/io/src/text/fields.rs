//! What a field says, and which column a name means.

use std::borrow::Cow;

use unicode_normalization::UnicodeNormalization;

/// A field's value: without quotes and padding, with plain spaces, in Unicode's composed form.
pub(crate) fn clean(raw: &str) -> Cow<'_, str> {
    fn trim(text: &str) -> &str {
        text.trim_matches(|c: char| {
            c.is_whitespace() || matches!(c, '\0' | '\u{FEFF}' | '\u{200B}')
        })
    }
    if raw
        .bytes()
        .fold(true, |plain, byte| plain & (b'#'..=b'~').contains(&byte))
    {
        return raw.into();
    }
    let text = trim(raw);
    let quoted = text
        .strip_prefix('"')
        .and_then(|rest| rest.strip_suffix('"'));
    let text = quoted.map_or(text, trim);
    let text: Cow<'_, str> = if quoted.is_some() && text.contains('"') {
        text.replace("\"\"", "\"").into()
    } else {
        text.into()
    };
    if text.is_ascii() {
        text
    } else {
        text.nfc()
            .map(|c| if c == '\u{A0}' { ' ' } else { c })
            .collect()
    }
}

/// A column's name as it is compared: letters and digits only, in lower case.
pub(crate) fn fold(name: &str) -> String {
    name.chars()
        .filter(|c| c.is_alphanumeric())
        .flat_map(char::to_lowercase)
        .collect()
}

/// The column called exactly `name` or, failing that, the first that compares equal to it.
pub(crate) fn column_named(header: &[impl AsRef<str>], name: &str) -> Option<usize> {
    let (names, folded) = (|| header.iter().map(AsRef::as_ref), fold(name));
    names()
        .position(|other| other == name)
        .or_else(|| names().position(|other| fold(other) == folded))
}
