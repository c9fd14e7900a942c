//! Column expressions on the wire.

use std::sync::Arc;

use bytes::Bytes;
use firesteel_syntax::{
    Call, CastMode, Expression, ExpressionKind, FrameBound, NamedColumn, PythonUdtf, SortOrder, Window, WindowFrame,
    parse_column_name, parse_data_type, parse_expression, parse_table_name,
};
use firesteel_types::{Error, EvalType, PythonUdf, Result};

use super::data_type::decode_type;
use super::proto::expression::window::window_frame::{FrameBoundary, FrameType, frame_boundary::Boundary};
use super::proto::expression::{self as wire, ExprType, cast, sort_order};
use super::proto::subquery_expression::SubqueryType;
use super::{Decoder, decode, malformed, origin, proto, required, unsealed};

impl Decoder<'_> {
    pub fn expression(&mut self, bytes: &Bytes) -> Result<Expression> {
        let mut message: proto::Expression = decode(bytes)?;
        if let Some(ExprType::Extension(extension)) = &message.expr_type {
            message = unsealed(extension)?;
        }
        let kind = match required(message.expr_type)? {
            ExprType::ExpressionString(text) => return parse_expression(&text.expression, self.config),
            other => self.nested(|decoder| decoder.expression_kind(other))?,
        };
        Ok(Expression::new(kind, origin(message.common.and_then(|common| common.origin))))
    }

    pub(super) fn expressions(&mut self, list: &[Bytes]) -> Result<Vec<Expression>> {
        list.iter().map(|bytes| self.expression(bytes)).collect()
    }

    pub(super) fn optional_expression(&mut self, bytes: &Bytes) -> Result<Option<Expression>> {
        (!bytes.is_empty()).then(|| self.expression(bytes)).transpose()
    }

    fn expression_kind(&mut self, message: ExprType) -> Result<ExpressionKind> {
        Ok(match message {
            ExprType::Literal(bytes) => self.constant(&bytes).map(|(value, of)| ExpressionKind::Literal(value, of))?,
            ExprType::UnresolvedAttribute(column) => ExpressionKind::Column {
                name: parse_column_name(&column.unparsed_identifier)?,
                plan_id: column.plan_id,
            },
            ExprType::UnresolvedStar(star) => {
                let target = star.unparsed_target().strip_suffix(".*").map(parse_column_name).transpose()?;
                ExpressionKind::Star { target: target.unwrap_or_default(), except: vec![], plan_id: star.plan_id }
            }
            ExprType::UnresolvedRegex(regex) => column_regex(&regex.col_name, regex.plan_id)?,
            ExprType::UnresolvedFunction(call) if call.is_user_defined_function => {
                self.named_call(&call.function_name, &call.arguments, call.is_distinct)?
            }
            ExprType::UnresolvedFunction(call) => ExpressionKind::Call(Call {
                name: call.function_name,
                args: self.expressions(&call.arguments)?,
                distinct: call.is_distinct,
                ..Call::default()
            }),
            ExprType::CallFunction(call) => self.named_call(&call.function_name, &call.arguments, false)?,
            ExprType::CommonInlineUserDefinedFunction(call) => {
                ExpressionKind::Python { function: python_udf(&call)?, args: self.expressions(&call.arguments)? }
            }
            ExprType::NamedArgumentExpression(it) => ExpressionKind::NamedArgument(it.key, self.expression(&it.value)?),
            ExprType::Alias(alias) => {
                let metadata = alias.metadata.map(Into::into);
                ExpressionKind::Alias { value: self.expression(&alias.expr)?, names: alias.name, metadata }
            }
            ExprType::Cast(cast) => self.cast(cast)?,
            ExprType::SortOrder(order) => ExpressionKind::SortOrder(self.sort_order(&order)?),
            ExprType::LambdaFunction(lambda) => ExpressionKind::Lambda {
                parameters: lambda.arguments.into_iter().map(|parameter| parameter.name_parts.concat()).collect(),
                body: self.expression(&lambda.function)?,
            },
            ExprType::UnresolvedNamedLambdaVariable(variable) => ExpressionKind::LambdaVariable(variable.name_parts),
            ExprType::Window(window) => self.window(window)?,
            ExprType::UnresolvedExtractValue(it) => {
                ExpressionKind::Extract { value: self.expression(&it.child)?, key: self.expression(&it.extraction)? }
            }
            ExprType::UpdateFields(update) => ExpressionKind::UpdateField {
                target: self.expression(&update.struct_expression)?,
                path: parse_table_name(&update.field_name)?,
                value: self.optional_expression(&update.value_expression)?,
            },
            ExprType::SubqueryExpression(subquery) => self.subquery(subquery)?,
            ExprType::DirectShufflePartitionId(id) => ExpressionKind::PartitionId(self.expression(&id.child)?),
            ExprType::ExpressionString(_) | ExprType::MergeAction(_) => {
                return Err(malformed("an expression is out of place"));
            }
            ExprType::TypedAggregateExpression(_) => return Err(Error::unsupported("functions written for the JVM")),
            ExprType::Extension(_) => return Err(Error::unsupported("Spark Connect extensions")),
        })
    }

    /// A call whose name may have a database before it.
    fn named_call(&mut self, name: &str, arguments: &[Bytes], distinct: bool) -> Result<ExpressionKind> {
        let mut qualifier = parse_table_name(name)?;
        let name = qualifier.pop().unwrap_or_default();
        Ok(ExpressionKind::Call(Call {
            qualifier,
            name,
            args: self.expressions(arguments)?,
            distinct,
            ..Call::default()
        }))
    }

    fn cast(&mut self, message: wire::Cast) -> Result<ExpressionKind> {
        let mode = match message.eval_mode() {
            cast::EvalMode::Unspecified => CastMode::Session,
            cast::EvalMode::Legacy => CastMode::Legacy,
            cast::EvalMode::Ansi => CastMode::Ansi,
            cast::EvalMode::Try => CastMode::Try,
        };
        let to = match required(message.cast_to_type)? {
            cast::CastToType::Type(bytes) => decode_type(&bytes)?,
            cast::CastToType::TypeStr(text) => parse_data_type(&text)?,
        };
        Ok(ExpressionKind::Cast { value: self.expression(&message.expr)?, to, mode })
    }

    pub(super) fn named_column(&mut self, alias: wire::Alias) -> Result<NamedColumn> {
        let metadata = alias.metadata.map(Into::into);
        Ok(NamedColumn { name: alias.name.concat(), value: self.expression(&alias.expr)?, metadata })
    }

    fn sort_order(&mut self, order: &wire::SortOrder) -> Result<SortOrder> {
        Ok(SortOrder {
            value: self.expression(&order.child)?,
            descending: order.direction() == sort_order::SortDirection::Descending,
            nulls_first: order.null_ordering() == sort_order::NullOrdering::SortNullsFirst,
        })
    }

    pub(super) fn sort_orders(&mut self, orders: &[wire::SortOrder]) -> Result<Vec<SortOrder>> {
        orders.iter().map(|order| self.sort_order(order)).collect()
    }

    fn window(&mut self, message: wire::Window) -> Result<ExpressionKind> {
        let mut window = Window {
            partition: self.expressions(&message.partition_spec)?,
            order: self.sort_orders(&message.order_spec)?,
            frame: None,
        };
        if let Some(frame) = message.frame_spec {
            window.frame = Some(WindowFrame {
                rows: frame.frame_type() == FrameType::Row,
                start: self.frame_bound(frame.lower, FrameBound::UnboundedPreceding)?,
                end: self.frame_bound(frame.upper, FrameBound::UnboundedFollowing)?,
            });
        }
        Ok(ExpressionKind::Window { function: self.expression(&message.window_function)?, window })
    }

    fn frame_bound(&mut self, bound: Option<FrameBoundary>, unbounded: FrameBound) -> Result<FrameBound> {
        Ok(match required(bound.and_then(|bound| bound.boundary))? {
            Boundary::CurrentRow(_) => FrameBound::CurrentRow,
            Boundary::Unbounded(_) => unbounded,
            Boundary::Value(offset) => FrameBound::Following(self.expression(&offset)?),
        })
    }

    fn subquery(&mut self, message: proto::SubqueryExpression) -> Result<ExpressionKind> {
        let query = self.relation(&required(self.references.get(&message.plan_id).cloned())?)?;
        Ok(match message.subquery_type() {
            SubqueryType::Scalar => ExpressionKind::ScalarSubquery(query),
            SubqueryType::Exists => ExpressionKind::Exists(query),
            SubqueryType::In => {
                ExpressionKind::InSubquery { values: self.expressions(&message.in_subquery_values)?, query }
            }
            SubqueryType::TableArg => {
                let options = message.table_arg_options.unwrap_or_default();
                ExpressionKind::TableArgument {
                    table: query,
                    partition: self.expressions(&options.partition_spec)?,
                    order: self.sort_orders(&options.order_spec)?,
                    single_partition: options.with_single_partition(),
                }
            }
            SubqueryType::Unknown => return Err(malformed("a subquery has no kind")),
        })
    }
}

/// Only a last part in backticks is a pattern.
fn column_regex(text: &str, plan_id: Option<i64>) -> Result<ExpressionKind> {
    let quoted = text.strip_suffix('`');
    let parts = quoted.and_then(|rest| match rest.strip_prefix('`') {
        Some(pattern) => Some((None, pattern)),
        None => rest.rsplit_once(".`").map(|(table, pattern)| (Some(table.to_owned()), pattern)),
    });
    Ok(match parts {
        Some((qualifier, pattern)) => ExpressionKind::Regex { qualifier, pattern: pattern.to_owned(), plan_id },
        None => ExpressionKind::Column { name: parse_column_name(text)?, plan_id },
    })
}

pub fn python_udf(message: &proto::CommonInlineUserDefinedFunction) -> Result<Arc<PythonUdf>> {
    let Some(proto::common_inline_user_defined_function::Function::PythonUdf(udf)) = &message.function else {
        return Err(Error::unsupported(
            "functions written for the JVM; firesteel.accelerate runs them on Apache Spark",
        ));
    };
    Ok(Arc::new(PythonUdf {
        name: message.function_name.clone(),
        command: udf.command[..].into(),
        eval_type: eval_type(udf.eval_type)?,
        return_type: decode_type(&udf.output_type)?,
        deterministic: message.deterministic,
    }))
}

pub fn python_udtf(message: &proto::CommonInlineUserDefinedTableFunction) -> Result<PythonUdtf> {
    let proto::common_inline_user_defined_table_function::Function::PythonUdtf(udtf) =
        required(message.function.as_ref())?;
    Ok(PythonUdtf {
        name: message.function_name.clone(),
        command: udtf.command[..].into(),
        eval_type: eval_type(udtf.eval_type)?,
        return_type: udtf.return_type.as_ref().map(decode_type).transpose()?,
        deterministic: message.deterministic,
    })
}

fn eval_type(code: i32) -> Result<EvalType> {
    EvalType::from_code(code).ok_or_else(|| Error::unsupported(format_args!("Python functions of eval type {code}")))
}
