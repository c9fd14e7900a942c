//! Partition folders, like `day=2024-05-01/site=pier`: their discovery and their spelling.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use firesteel_types::{Config, DataType, Datum, Error, ErrorClass, Field, Result, Spelling};
use foldhash::{HashMap, HashSet};

use crate::error::warn;
use crate::listing::{DataFile, Listing};
use crate::partition_values::{ValueText, wider};
use crate::{Options, paths};

/// The folder value that stands for NULL and for the empty string.
const NULL_FOLDER: &str = "__HIVE_DEFAULT_PARTITION__";

#[derive(Debug, Default)]
pub struct Partitioned {
    pub fields: Vec<Field>,
    /// The files that belong to the table, each with a value for each field.
    pub files: Vec<(Arc<DataFile>, Arc<[Datum]>)>,
}

/// One folder's columns, outermost first, each with its value.
type Spec = Vec<(String, Option<String>)>;

/// A column named in `schema` takes its type from there.
pub fn discover(listing: &Listing, schema: &[Field], options: &Options, config: &Config) -> Result<Partitioned> {
    let none: Arc<[Datum]> = Arc::new([]);
    let unpartitioned = |file: &Arc<DataFile>| (Arc::clone(file), Arc::clone(&none));
    // As in Spark, only a plain list of paths can name a file twice.
    let mut seen = HashSet::default();
    if options.flag("recursiveFileLookup", false)? {
        let files = listing.files.iter().filter(|file| seen.insert(&file.path));
        return Ok(Partitioned { fields: Vec::new(), files: files.map(unpartitioned).collect() });
    }
    let specs = folder_specs(listing, options, Spelling::of(config))?;
    let mut found = Partitioned::default();
    let mut values = HashMap::default();
    if specs.is_empty() {
        values.extend(listing.roots.iter().map(|root| (root.as_path(), Arc::clone(&none))));
    } else {
        let text = ValueText::new(options, config)?;
        found.fields = (0..specs[0].1.len()).map(|column| field_of(&specs, column, schema, &text, config)).collect();
        for (folder, spec) in &specs {
            let typed = spec.iter().zip(&found.fields).map(|((_, value), field)| typed(value.as_deref(), field, &text));
            values.insert(folder, typed.collect::<Result<_>>()?);
        }
    }
    for file in listing.files.iter().filter(|file| specs.is_empty() || seen.insert(&file.path)) {
        match values.get(folder_of(file)) {
            Some(values) => found.files.push((Arc::clone(file), Arc::clone(values))),
            None => warn(&file.path, "left out", || {
                "as in Spark, this file is not read, since its folder is not named like `column=value`. \
                 Set the option recursiveFileLookup to read files at every depth."
                    .into()
            }),
        }
    }
    Ok(found)
}

fn folder_of(file: &DataFile) -> &Path {
    file.path.parent().unwrap_or(&file.path)
}

/// The folders of data files that have partition columns, which must agree on those and on where they begin.
fn folder_specs<'a>(listing: &'a Listing, options: &Options, spelling: Spelling) -> Result<Vec<(&'a Path, Spec)>> {
    let given = options.get("basePath").map(|base| base_path(base, &listing.roots)).transpose()?;
    let bases: HashSet<&Path> =
        given.as_ref().map_or(&listing.roots[..], std::slice::from_ref).iter().map(|base| &**base).collect();
    let mut folders: Vec<&Path> = listing.files.iter().map(|file| folder_of(file)).collect();
    folders.dedup();
    let (mut specs, mut tops) = (Vec::new(), Vec::new());
    for folder in folders {
        let (spec, top) = parse_folder(folder, &bases)?;
        tops.push(top);
        if !spec.is_empty() {
            specs.push((folder, spec));
        }
    }
    let Some((first_folder, first)) = specs.first() else { return Ok(specs) };
    if let Some(other) = tops.iter().find(|top| **top != tops[0]) {
        let message = format!(
            "Conflicting directory structures detected: {} and {}. If these are partition directories, set the option \
             \"basePath\" to the root directory of the table.",
            tops[0].display(),
            other.display()
        );
        return Err(Error::new(ErrorClass::Runtime, "CONFLICTING_DIRECTORY_STRUCTURES", message));
    }
    let agrees =
        |spec: &Spec| spec.len() == first.len() && spec.iter().zip(first).all(|(a, b)| spelling.same(&a.0, &b.0));
    if let Some((other, _)) = specs.iter().find(|(_, spec)| !agrees(spec)) {
        let message =
            format!("Conflicting partition column names detected: {} and {}.", first_folder.display(), other.display());
        return Err(Error::new(ErrorClass::Runtime, "CONFLICTING_PARTITION_COLUMN_NAMES", message));
    }
    Ok(specs)
}

fn base_path(text: &str, roots: &[PathBuf]) -> Result<PathBuf> {
    let base = paths::local(text)?;
    match roots.iter().find(|root| !root.starts_with(&base)) {
        Some(root) => Err(paths::bad_path(text, format_args!("as basePath it must contain {}", root.display()))),
        None => Ok(base),
    }
}

/// Climbs to a base, or past the last `name=value`. Also gives where it stopped.
fn parse_folder<'a>(folder: &'a Path, bases: &HashSet<&Path>) -> Result<(Spec, &'a Path)> {
    let mut spec = Spec::new();
    let mut top = folder;
    for ancestor in folder.ancestors().take_while(|ancestor| !bases.contains(ancestor)) {
        let segment = ancestor.file_name().unwrap_or_default().to_string_lossy();
        match segment.split_once('=') {
            Some((name, value)) if name.is_empty() || value.is_empty() => {
                let part = if name.is_empty() { "name" } else { "value" };
                let condition = format!("EMPTY_PARTITION_COLUMN_{}", part.to_uppercase());
                let message = format!("Found an empty partition column {part} in {}.", ancestor.display());
                return Err(Error::new(ErrorClass::Runtime, condition, message));
            }
            Some((name, value)) => spec.insert(0, (unescape(name), (value != NULL_FOLDER).then(|| unescape(value)))),
            None if spec.is_empty() => continue,
            None => break,
        }
        top = ancestor.parent().unwrap_or(ancestor);
    }
    Ok((spec, top))
}

fn field_of(specs: &[(&Path, Spec)], column: usize, schema: &[Field], text: &ValueText, config: &Config) -> Field {
    let name = &specs[0].1[column].0;
    if let Some(position) = Spelling::of(config).field(schema, name) {
        return schema[position].clone();
    }
    let infers = config.flag("spark.sql.sources.partitionColumnTypeInference.enabled");
    let values = specs.iter().filter_map(|(_, spec)| spec[column].1.as_deref());
    let types = values.map(|value| if infers { text.infer(value) } else { DataType::String });
    Field::new(&**name, types.reduce(wider).unwrap_or(DataType::Null), true)
}

fn typed(value: Option<&str>, field: &Field, text: &ValueText) -> Result<Datum> {
    let Some(value) = value else { return Ok(Datum::Null) };
    text.parse(value, &field.data_type).ok_or_else(|| {
        let (data_type, name) = (field.data_type.sql(), &field.name);
        let message =
            format!("Failed to cast value '{value}' to data type \"{data_type}\" for partition column `{name}`.");
        Error::new(ErrorClass::Runtime, "INVALID_PARTITION_VALUE", message)
    })
}

/// Always a single path segment, since `/` is escaped and `=` rules out `.` and `..`.
pub fn folder_name(column: &str, value: Option<&str>) -> String {
    format!("{}={}", escape(column), value.filter(|value| !value.is_empty()).map_or(NULL_FOLDER.to_owned(), escape))
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for next in text.chars() {
        if next.is_ascii_control() || "\"#%'*/:=?\\{[]^".contains(next) {
            let _ = write!(escaped, "%{:02X}", u32::from(next));
        } else {
            escaped.push(next);
        }
    }
    escaped
}

/// As in Spark, each escape is one character, not one byte of UTF-8.
fn unescape(text: &str) -> String {
    let mut parts = text.split('%');
    let mut plain = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let digits = part.get(..2).filter(|digits| !digits.starts_with('+'));
        match digits.and_then(|digits| u8::from_str_radix(digits, 16).ok()) {
            Some(code) => plain.extend([char::from(code)].into_iter().chain(part[2..].chars())),
            None => plain.extend(['%'].into_iter().chain(part.chars())),
        }
    }
    plain
}
