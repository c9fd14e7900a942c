//! The type of what a variant holds, as `schema_of_variant` spells it.

use std::collections::BTreeMap;

use firesteel_ir::Fault;
use firesteel_types::{DataType, Datum, Field, quote_if_needed, with_stack};

use super::Variant;
use super::read::Encoded;
use crate::framework::{Param, Promotion, Registry, as_decimal, common_type};

pub(super) fn declare(r: &mut Registry) {
    r.function("schema_of_variant", [Param::Variant])
        .returns(DataType::String)
        .fails()
        .on_datums(|_, args| common_schema(args));
    r.function("schema_of_variant_agg", [Param::Variant])
        .aggregate(|call| Ok(call.internal("$common_schema", [call.collect(call.arg(0))], DataType::String)));
    r.function("$common_schema", [Param::Array])
        .fails()
        .on_datums(|_, args| common_schema(args[0].as_items().unwrap_or_default()));
}

fn common_schema(variants: &[Datum]) -> Result<Datum, Fault> {
    let add = |all, variant| Ok(merged(&all, &type_of(&Encoded::of(variant).decode()?)));
    variants.iter().try_fold(DataType::Null, add).map(|all| Datum::text(spelled(&all)))
}

fn type_of(value: &Variant) -> DataType {
    with_stack(|| match value {
        Variant::Null => DataType::Null,
        Variant::Scalar(_, data_type) => data_type.clone(),
        Variant::Array(items) => {
            DataType::array(items.iter().fold(DataType::Null, |all, item| merged(&all, &type_of(item))), true)
        }
        Variant::Object(fields) => {
            DataType::Struct(fields.iter().map(|(key, value)| Field::new(&**key, type_of(value), true)).collect())
        }
    })
}

fn merged(a: &DataType, b: &DataType) -> DataType {
    let digits = |of: &DataType| as_decimal(of).filter(|_| !of.is_floating());
    match (a, b) {
        (DataType::Array { element: a, .. }, DataType::Array { element: b, .. }) => {
            DataType::array(with_stack(|| merged(a, b)), true)
        }
        (DataType::Struct(a), DataType::Struct(b)) => {
            let mut fields = BTreeMap::new();
            for field in a.iter().chain(b.iter()) {
                let known = fields.entry(field.name.clone()).or_insert(DataType::Null);
                *known = with_stack(|| merged(known, &field.data_type));
            }
            DataType::Struct(fields.into_iter().map(|(name, data_type)| Field::new(name, data_type, true)).collect())
        }
        _ => match digits(a).zip(digits(b)) {
            Some(((p1, s1), (p2, s2))) if (p1 - s1).max(p2 - s2) + s1.max(s2) > DataType::MAX_PRECISION => {
                DataType::Double
            }
            _ => common_type(a, b, Promotion::WithoutText, false).unwrap_or(DataType::Variant),
        },
    }
}

fn spelled(data_type: &DataType) -> String {
    with_stack(|| match data_type {
        DataType::Array { element, .. } => format!("ARRAY<{}>", spelled(element)),
        DataType::Struct(fields) => {
            let field = |field: &Field| format!("{}: {}", quote_if_needed(&field.name), spelled(&field.data_type));
            format!("OBJECT<{}>", fields.iter().map(field).collect::<Vec<_>>().join(", "))
        }
        scalar => scalar.sql(),
    })
}
