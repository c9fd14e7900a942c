//! Paths as users write them: relative, with `file:` in front, or as Hadoop's globs.

use std::os::unix::ffi::OsStrExt;
use std::path::{Component, Path, PathBuf};

use firesteel_types::{Error, ErrorClass, Result};
use glob::Pattern;

/// More alternatives than this in a glob's braces are refused.
const MAX_ALTERNATIVES: usize = 100_000;

/// An absolute path with no `.` or `..`, found without following links.
pub fn local(text: &str) -> Result<PathBuf> {
    let path = match text.split_once(":/") {
        Some(("file", _)) => text["file:".len()..].strip_prefix("//localhost").unwrap_or(&text["file:".len()..]),
        Some((scheme, _)) if !scheme.is_empty() && scheme.bytes().all(|byte| byte.is_ascii_alphanumeric()) => {
            return Err(Error::unsupported(format_args!("the file system `{scheme}:`; give a local path")));
        }
        _ => text,
    };
    let absolute = std::path::absolute(path).map_err(|error| bad_path(text, error))?;
    let mut normal = PathBuf::new();
    for component in absolute.components() {
        match component {
            Component::ParentDir => drop(normal.pop()),
            other => normal.push(other),
        }
    }
    Ok(normal)
}

/// What a path or glob names. A path that exists is taken as it stands.
pub fn expand(path: &Path) -> Result<Vec<PathBuf>> {
    if path.exists() {
        return Ok(vec![path.to_owned()]);
    }
    let mut found = Vec::new();
    for pattern in patterns(&path.to_string_lossy())? {
        let matches = glob::glob(pattern.as_str()).map_err(|error| bad_path(pattern.as_str(), error))?;
        for entry in matches {
            found.push(entry.map_err(|error| bad_path(pattern.as_str(), error))?);
        }
    }
    found.sort();
    found.dedup();
    if found.is_empty() { Err(not_found(path)) } else { Ok(found) }
}

/// The part of a path before its first wildcard.
pub fn fixed_prefix(path: &Path) -> PathBuf {
    path.components()
        .take_while(|part| !part.as_os_str().as_bytes().iter().any(|byte| b"*?[{".contains(byte)))
        .collect()
}

pub fn is_glob(path: &Path) -> bool {
    fixed_prefix(path) != path
}

/// Hadoop's glob as patterns of the `glob` crate, which has no braces or backslashes and gives `**` a meaning.
pub fn patterns(glob: &str) -> Result<Vec<Pattern>> {
    let mut chars = glob.chars().peekable();
    // For each open brace: what comes before it, and its finished alternatives.
    let mut open: Vec<(Vec<String>, Vec<String>)> = Vec::new();
    let mut current = vec![String::new()];
    while let Some(next) = chars.next() {
        let text = match (next, open.last_mut()) {
            ('{', _) => {
                open.push((std::mem::replace(&mut current, vec![String::new()]), Vec::new()));
                continue;
            }
            (',' | '}', Some((before, finished))) => {
                finished.append(&mut current);
                if before.len() * finished.len() > MAX_ALTERNATIVES {
                    return Err(bad_path(glob, format_args!("more than {MAX_ALTERNATIVES} alternatives")));
                }
                current = vec![String::new()];
                if next == '}' {
                    current = before
                        .iter()
                        .flat_map(|head| finished.iter().map(move |tail| format!("{head}{tail}")))
                        .collect();
                    open.pop();
                }
                continue;
            }
            ('*', _) if chars.peek() == Some(&'*') => continue,
            ('[', _) if chars.next_if_eq(&'^').is_some() => "[!".to_owned(),
            ('\\', _) => Pattern::escape(&chars.next().unwrap_or('\\').to_string()),
            _ => next.to_string(),
        };
        current.iter_mut().for_each(|pattern| pattern.push_str(&text));
    }
    if !open.is_empty() {
        return Err(bad_path(glob, "a brace is not closed"));
    }
    current.iter().map(|pattern| Pattern::new(pattern).map_err(|error| bad_path(glob, error.msg))).collect()
}

/// A path as `java.net.URI` spells it, without the scheme.
pub fn uri_path(path: &Path) -> String {
    let mut uri = String::new();
    for next in path.to_string_lossy().chars() {
        if next.is_alphanumeric() || "/_-!.~'()*,;:$&+=@".contains(next) || !(next.is_ascii() || next.is_whitespace()) {
            uri.push(next);
        } else {
            uri.extend(next.encode_utf8(&mut [0; 4]).bytes().map(|byte| format!("%{byte:02X}")));
        }
    }
    uri
}

pub fn not_found(path: &Path) -> Error {
    Error::analysis("PATH_NOT_FOUND", format!("Path does not exist: file:{}.", path.display()))
}

pub fn bad_path(text: &str, cause: impl std::fmt::Display) -> Error {
    Error::new(ErrorClass::IllegalArgument, "", format!("Cannot use the path '{text}': {cause}."))
}
