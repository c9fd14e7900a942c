//! Fitting values to a schema: for `unionByName`, `DataFrame.to` and `INSERT`.

use firesteel_functions::{CastMode, Column, Expr};
use firesteel_plan::Plan;
use firesteel_syntax::{DECLARED_TEXT_TYPE, Relation};
use firesteel_types::{Config, DataType, Error, ErrorClass, Field, Fields, Result, Spelling, quote_name};

use crate::Analyzer;
use crate::analyzed::{Analyzed, Output};
use crate::builtins::Builtins;
use crate::errors::{field_not_found, quoted_type, unresolved_column};

/// Casts the plan's columns, one for each field, as they are cast when stored in a table. `by_name` matches the
/// fields of structs by name.
pub fn assign(plan: Plan, fields: &[Field], by_name: bool, config: &Config) -> Result<Plan> {
    let store = |(column, field): (&Column, &Field)| {
        let (builtins, to) = (Builtins { config }, &field.data_type);
        let mut value = column.expr();
        if by_name {
            require_same_fields(value.data_type(), to, &quote_name(&[&field.name]), Spelling::of(config))?;
            value = rearrange(builtins, value, to, &|leaf, _| Ok(leaf))?;
        }
        let stored = match config.get("spark.sql.storeAssignmentPolicy") {
            Some("LEGACY") => Some(builtins.cast_as(CastMode::Legacy, value, to)?),
            _ if column.field.data_type.is_numeric() && to.is_numeric() => {
                Some(stored_number(builtins, column, field)?)
            }
            _ => builtins.store(value, to)?,
        };
        let stored = stored.ok_or_else(|| {
            let message = format!(
                "Cannot write incompatible data: cannot safely cast {} {} to {}.",
                quote_name(&[&field.name]),
                quoted_type(&column.field.data_type),
                quoted_type(&field.data_type)
            );
            Error::analysis("INCOMPATIBLE_DATA_FOR_TABLE.CANNOT_SAFELY_CAST", message)
        })?;
        Ok(Output::new(field.name.clone(), within_length(builtins, stored, field)?, field.metadata.clone()))
    };
    let outputs = plan.columns().iter().zip(fields).map(store).collect::<Result<_>>()?;
    Ok(Analyzed::sealed(plan, outputs).plan)
}

fn require_same_fields(given: &DataType, wanted: &DataType, path: &str, spelling: Spelling) -> Result<()> {
    let incompatible = |condition: &str, cause: String| {
        let condition = format!("INCOMPATIBLE_DATA_FOR_TABLE.{condition}");
        Err(Error::analysis(condition, format!("Cannot write incompatible data: {cause}.")))
    };
    let (DataType::Struct(given), DataType::Struct(wanted)) = (given, wanted) else {
        let elements = given.element().zip(wanted.element());
        return elements.map_or(Ok(()), |(given, wanted)| require_same_fields(&given, &wanted, path, spelling));
    };
    for field in wanted.iter() {
        let path = format!("{path}.{}", quote_name(&[&field.name]));
        let Some(at) = spelling.field(given, &field.name) else {
            return incompatible("CANNOT_FIND_DATA", format!("there is no data for {path}"));
        };
        require_same_fields(&given[at].data_type, &field.data_type, &path, spelling)?;
    }
    match given.iter().find(|field| spelling.field(wanted, &field.name).is_none()) {
        Some(extra) => {
            incompatible("EXTRA_STRUCT_FIELDS", format!("{path} has no field {}", quote_name(&[&extra.name])))
        }
        None => Ok(()),
    }
}

/// An overflow names the table's column.
fn stored_number(builtins: Builtins, column: &Column, field: &Field) -> Result<Expr> {
    let (value, to) = (column.expr(), &field.data_type);
    let stored = builtins.cast_as(CastMode::Store, value.clone(), to)?;
    if !stored.can_fail() {
        return Ok(stored);
    }
    let (from, name) = (quoted_type(value.data_type()), quote_name(&[&field.name]));
    let message = format!("A {from} value overflows the {} column {name}. Use `try_cast` for NULL.", quoted_type(to));
    let overflow = Error::new(ErrorClass::Arithmetic, "CAST_OVERFLOW_IN_TABLE_INSERT", message);
    let mut stays_null = value.is_null();
    if value.data_type().is_floating() && !to.is_integral() {
        // NaN and the infinities become a NULL decimal.
        stays_null = stays_null.or(&builtins.call("isnan", vec![builtins.binary("-", &value, &value)?])?);
    }
    let otherwise = stays_null.pick(&Expr::null(to.clone()), &Expr::failing(&overflow, to.clone()));
    Ok(builtins.cast_as(CastMode::Try, value, to)?.or_else(&otherwise))
}

/// If the column is a `VARCHAR`, only blanks may be cut from the end of a value.
fn within_length(builtins: Builtins, value: Expr, field: &Field) -> Result<Expr> {
    let declared = field.metadata_text(DECLARED_TEXT_TYPE);
    let Some(limit) = declared.and_then(|text| text.strip_prefix("varchar(")?.strip_suffix(')')?.parse().ok()) else {
        return Ok(value);
    };
    let length = builtins.call("length", vec![builtins.call("rtrim", vec![value.clone()])?])?;
    let message = format!("A value of {} exceeds VARCHAR({limit}).", quote_name(&[&field.name]));
    let too_long = Expr::failing(&Error::new(ErrorClass::Runtime, "EXCEED_LIMIT_LENGTH", message), DataType::String);
    let cut = builtins.call("substring", vec![value, Expr::int(1), Expr::int(limit)])?;
    Ok(builtins.call(">", vec![length, Expr::int(limit)])?.pick(&too_long, &cut))
}

impl Analyzer<'_> {
    pub(super) fn conform_to_schema(&mut self, input: &Relation, fields: &Fields) -> Result<Analyzed> {
        let input = self.relation(input)?;
        let output = |field: &Field| {
            let name = [field.name.to_string()];
            let (value, metadata) = match input.scope.find(&name, self.spelling)? {
                Some(found) => (found.attribute.expr.clone(), found.attribute.column.field.metadata.clone()),
                None if field.nullable => (Expr::null(field.data_type.clone()), None),
                None => return Err(unresolved_column(&name, &input.scope)),
            };
            if value.nullable() && !field.nullable {
                let message =
                    format!("Column {} is nullable while it's required to be non-nullable.", quote_name(&name));
                return Err(Error::analysis("NULLABLE_COLUMN_OR_FIELD", message));
            }
            let store = |leaf: Expr, wanted: &DataType| {
                let found = quoted_type(leaf.data_type());
                self.builtins.store(leaf, wanted)?.ok_or_else(|| {
                    let (name, wanted) = (quote_name(&name), quoted_type(wanted));
                    let message =
                        format!("Column or field {name} is of type {found} while it's required to be {wanted}.");
                    Error::analysis("INVALID_COLUMN_OR_FIELD_DATA_TYPE", message)
                })
            };
            let value = rearrange(self.builtins, value, &field.data_type, &store)?;
            Ok(Output::new(field.name.clone(), value, field.metadata.clone().or(metadata)))
        };
        Ok(input.project(fields.iter().map(output).collect::<Result<_>>()?))
    }

    /// Gives two columns the same struct fields in the same order, and leaves the fields' types alone.
    pub(super) fn align_fields(&self, left: &mut Output, right: &mut Output, allow_missing: bool) -> Result<()> {
        if left.expr.data_type() == right.expr.data_type() {
            return Ok(());
        }
        let merged = self.merge_fields(left.expr.data_type(), right.expr.data_type(), allow_missing)?;
        for side in [left, right] {
            let aligned = rearrange(self.builtins, side.expr.clone(), &merged, &|leaf, _| Ok(leaf))?;
            if aligned != side.expr {
                *side = Output::new(side.attribute.name().clone(), aligned, None);
            }
        }
        Ok(())
    }

    /// The left type, with the fields that only the right has at the end of each struct.
    fn merge_fields(&self, left: &DataType, right: &DataType, allow_missing: bool) -> Result<DataType> {
        Ok(match (left, right) {
            (DataType::Array { element: left, .. }, DataType::Array { element: right, .. }) => {
                DataType::array(self.merge_fields(left, right, allow_missing)?, true)
            }
            (DataType::Struct(left), DataType::Struct(right)) => {
                let mut merged = vec![];
                for field in left.iter().chain(right.iter().filter(|it| self.spelling.field(left, &it.name).is_none()))
                {
                    let data_type = match [left, right].map(|side| self.spelling.field(side, &field.name)) {
                        [Some(l), Some(r)] => {
                            self.merge_fields(&left[l].data_type, &right[r].data_type, allow_missing)?
                        }
                        _ if allow_missing => field.data_type.clone(),
                        [Some(_), _] => return Err(field_not_found(&field.name, right)),
                        _ => return Err(field_not_found(&field.name, left)),
                    };
                    merged.push(Field::new(field.name.clone(), data_type, true));
                }
                DataType::Struct(merged.into())
            }
            _ => left.clone(),
        })
    }
}

/// Picks struct fields by name at every depth, with NULL for those that are absent. `leaf` converts the rest.
fn rearrange(
    builtins: Builtins,
    value: Expr,
    to: &DataType,
    leaf: &impl Fn(Expr, &DataType) -> Result<Expr>,
) -> Result<Expr> {
    let each = |function: &str, list: Expr, arity: usize, to: &DataType| {
        let mut unchanged = false;
        let changed = builtins.call_each(function, list.clone(), arity, |item| {
            let body = rearrange(builtins, item.clone(), to, leaf)?;
            unchanged = body == item;
            Ok(body)
        })?;
        Ok::<_, Error>(if unchanged { list } else { changed })
    };
    match (value.data_type().clone(), to) {
        (from, _) if from == *to => Ok(value),
        (DataType::Struct(own), DataType::Struct(wanted)) => {
            let field = |field: &Field| {
                let picked = match Spelling::of(builtins.config).field(&own, &field.name) {
                    Some(at) => rearrange(builtins, value.field(at), &field.data_type, leaf)?,
                    None if field.nullable => Expr::null(field.data_type.clone()),
                    None => return Err(field_not_found(&field.name, &own)),
                };
                Ok((field.name.clone(), picked))
            };
            let rebuilt = Expr::structure(wanted.iter().map(field).collect::<Result<Vec<_>>>()?);
            Ok(if value.nullable() { rebuilt.unless_null(&value) } else { rebuilt })
        }
        (DataType::Array { .. }, DataType::Array { element, .. }) => each("transform", value, 1, element),
        (DataType::Map { .. }, DataType::Map { value: wanted, .. }) => {
            leaf(each("transform_values", value, 2, wanted)?, to)
        }
        _ => leaf(value, to),
    }
}
