//! JSON records as Spark reads, infers and writes them.

mod base64;
mod infer;
mod read;
mod write;

use firesteel_library::json::Leniency;
use firesteel_types::{Options, Result};
pub(crate) use write::copy_compactly;

pub use self::infer::{Inference, Inferred};
pub use self::read::{Flaw, Layout, Outcome, Parser};
pub use self::write::Printer;

fn leniency(options: &Options) -> Result<Leniency> {
    Ok(Leniency {
        single_quotes: options.flag("allowSingleQuotes", true)?,
        unquoted_keys: options.flag("allowUnquotedFieldNames", false)?,
        comments: options.flag("allowComments", false)?,
        leading_zeros: options.flag("allowNumericLeadingZeros", false)?,
        non_numbers: options.flag("allowNonNumericNumbers", true)?,
        any_escape: options.flag("allowBackslashEscapingAnyCharacter", false)?,
        raw_controls: options.flag("allowUnquotedControlChars", false)?,
    })
}
