//! The paths of `variant_get`, like `$.items[0]["unit price"]`.

use firesteel_ir::Fault;

use super::read::{Corrupt, Encoded};
use crate::text::fault;

#[derive(Clone)]
pub enum Step {
    Key(String),
    Index(usize),
}

pub fn parse(path: &str) -> Result<Vec<Step>, Fault> {
    steps(path).ok_or_else(|| {
        let message =
            format!("The path `{path}` is not valid. It starts with `$`, then has `.name`, `['name']` or `[0]`.");
        fault("Runtime", "INVALID_VARIANT_GET_PATH", message)
    })
}

fn steps(path: &str) -> Option<Vec<Step>> {
    let (mut rest, mut steps) = (path.strip_prefix('$')?, Vec::new());
    while !rest.is_empty() {
        let key = |(name, after): (&str, _)| (Step::Key(name.to_owned()), after);
        let (step, after) = match rest.as_bytes() {
            [b'.', b'.' | b'[', ..] | [b'.'] => return None,
            [b'.', ..] => key(rest[1..].split_at(rest[1..].find(['.', '[']).unwrap_or(rest.len() - 1))),
            [b'[', b'\'', ..] => key(rest[2..].split_once("']")?),
            [b'[', b'"', ..] => key(rest[2..].split_once("\"]")?),
            [b'[', b'0'..=b'9', ..] => {
                let (index, after) = rest[1..].split_once(']')?;
                (Step::Index(index.parse().ok()?), after)
            }
            _ => return None,
        };
        steps.push(step);
        rest = after;
    }
    Some(steps)
}

/// None if the path reaches nothing.
pub fn follow<'a>(mut value: Encoded<'a>, steps: &[Step]) -> Result<Option<Encoded<'a>>, Corrupt> {
    for step in steps {
        let found = match step {
            Step::Key(key) => value.field(key)?,
            Step::Index(index) => value.element(*index)?,
        };
        let Some(member) = found else { return Ok(None) };
        value = member;
    }
    Ok(Some(value))
}
