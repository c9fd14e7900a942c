//! Making structs and changing their fields.

use firesteel_types::{Config, DataType, Error, Field, Result, Spelling};

use crate::framework::Param::*;
use crate::framework::Registry;
use crate::{Expr, fold};

pub(super) fn declare(r: &mut Registry) {
    r.function("$struct", []).rest(Any).never_null().plain().cheap().body_of_all(|_, fields| fields.to_vec());
    r.function("struct", []).rest(Any).rewrite(|call| {
        Ok(Expr::structure(
            call.args.iter().enumerate().map(|(index, value)| (format!("col{}", index + 1), value.clone())),
        ))
    });
    r.function("named_struct", []).rest(Any).rewrite(|call| {
        let (pairs, []) = call.args.as_chunks() else { return Err(call.wrong_count("2n (n > 0)")) };
        let field = |[name, value]: &[Expr; 2]| match fold(name)?.filter(|_| *name.data_type() == DataType::String) {
            Some(name) if !name.is_null() => Ok((name.as_str().unwrap_or_default().to_owned(), value.clone())),
            Some(_) => Err(call.mismatch("UNEXPECTED_NULL", "The field names must not be null.")),
            None => Err(call.mismatch(
                "CREATE_NAMED_STRUCT_WITHOUT_FOLDABLE_STRING",
                "Only foldable `STRING` expressions are allowed to appear at odd position.",
            )),
        };
        Ok(Expr::structure(pairs.iter().map(field).collect::<Result<Vec<_>>>()?))
    });
}

/// `withField`, or `dropFields` where there is no `value`.
pub fn update_field(target: &Expr, path: &[String], value: Option<&Expr>, config: &Config) -> Result<Expr> {
    let mismatch = |condition: &str, reason: String| {
        Error::analysis(
            format!("DATATYPE_MISMATCH.{condition}"),
            format!("Cannot resolve \"update_fields\" due to data type mismatch: {reason}"),
        )
    };
    let (DataType::Struct(fields), [name, deeper @ ..]) = (target.data_type(), path) else {
        let reason = format!(
            "The first parameter requires the \"STRUCT\" type, however it has the type \"{}\".",
            target.data_type().sql()
        );
        return Err(mismatch("UNEXPECTED_INPUT_TYPE", reason));
    };
    let value = match deeper {
        [] => value.cloned(),
        _ => Some(update_field(&target.field(find_field(fields, name, config)?), deeper, value, config)?),
    };
    let updated = value.map(|value| (Field::new(&**name, value.data_type().clone(), value.nullable()), value));
    // Taking the fields of an earlier update as they are keeps a chain of updates flat.
    let (parent, earlier) = match target.args() {
        [present, inner] if target.is_call("$unless_null") => (&present.args()[0], inner.as_structure()),
        _ => (target, target.as_structure()),
    };
    let kept = |index: usize| earlier.map_or_else(|| target.field(index), |values| values[index].clone());
    let parent = if earlier.is_some() { parent } else { target };
    let mut parts: Vec<_> =
        (fields.iter().enumerate())
            .filter_map(|(index, field)| {
                if is_named(field, name, config) { updated.clone() } else { Some((field.clone(), kept(index))) }
            })
            .collect();
    if !fields.iter().any(|field| is_named(field, name, config)) {
        parts.extend(updated);
    }
    if parts.is_empty() {
        return Err(mismatch("CANNOT_DROP_ALL_FIELDS", "Cannot drop all fields in struct.".to_owned()));
    }
    let (fields, values) = parts.into_iter().unzip();
    let result = Expr::structure_of(fields, values);
    Ok(if parent.nullable() { result.unless_null(parent) } else { result })
}

fn is_named(field: &Field, name: &str, config: &Config) -> bool {
    Spelling::of(config).same(&field.name, name)
}

pub(super) fn find_field(fields: &[Field], name: &str, config: &Config) -> Result<usize> {
    let found: Vec<_> = (0..fields.len()).filter(|index| is_named(&fields[*index], name, config)).collect();
    match found[..] {
        [index] => Ok(index),
        [] => {
            let names: Vec<_> = fields.iter().map(|field| format!("`{}`", field.name)).collect();
            Err(Error::analysis("FIELD_NOT_FOUND", format!("No such struct field `{name}` in {}.", names.join(", "))))
        }
        _ => Err(Error::analysis(
            "AMBIGUOUS_REFERENCE_TO_FIELDS",
            format!("Ambiguous reference to the field `{name}`. It appears {} times in the schema.", found.len()),
        )),
    }
}
