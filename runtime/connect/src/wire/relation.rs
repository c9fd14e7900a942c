//! DataFrame calls on the wire.

use bytes::Bytes;
use firesteel_syntax::{
    AsOfJoin, Expression, Grouping, Join, JoinCriteria, JoinType, MissingAction, Pivot, Relation, RelationKind,
    SetOperation, SetOperator, SortOrder, Statement, Statistic, Unpivot, parse_table_name,
};
use firesteel_types::{Error, Result};

use super::proto::aggregate::GroupType;
use super::proto::catalog::CatType;
use super::proto::relation::RelType;
use super::proto::set_operation::SetOpType;
use super::{
    Decoder, decode, decode_fields, malformed, options, origin, proto, python_udf, python_udtf, required, unsealed,
};

impl Decoder<'_> {
    pub fn relation(&mut self, bytes: &Bytes) -> Result<Relation> {
        let mut message: proto::Relation = decode(bytes)?;
        if let Some(RelType::Extension(extension)) = &message.rel_type {
            message = unsealed(extension)?;
        }
        let common = message.common.unwrap_or_default();
        let kind = self.nested(|decoder| decoder.operator(required(message.rel_type)?))?;
        Ok(Relation::new(kind, common.plan_id, origin(common.origin)))
    }

    fn operator(&mut self, message: RelType) -> Result<RelationKind> {
        use RelationKind as Kind;
        Ok(match message {
            RelType::Project(it) => Kind::Project {
                input: if it.input.is_empty() { Kind::OneRow.into() } else { self.relation(&it.input)? },
                expressions: self.expressions(&it.expressions)?,
            },
            RelType::Filter(it) => {
                Kind::Filter { input: self.relation(&it.input)?, condition: self.expression(&it.condition)? }
            }
            RelType::WithColumns(it) => Kind::WithColumns {
                input: self.relation(&it.input)?,
                columns: it.aliases.into_iter().map(|alias| self.named_column(alias)).collect::<Result<_>>()?,
            },
            RelType::WithColumnsRenamed(it) => Kind::Rename {
                input: self.relation(&it.input)?,
                renames: it.renames.into_iter().map(|rename| (rename.col_name, rename.new_col_name)).collect(),
            },
            RelType::Drop(it) => Kind::Drop {
                input: self.relation(&it.input)?,
                columns: self.expressions(&it.columns)?,
                names: it.column_names,
            },
            RelType::ToDf(it) => Kind::NameColumns { input: self.relation(&it.input)?, names: it.column_names },
            RelType::ToSchema(it) => {
                Kind::ToSchema { input: self.relation(&it.input)?, fields: decode_fields(&it.schema)? }
            }
            RelType::SubqueryAlias(it) => Kind::Alias { input: self.relation(&it.input)?, name: it.alias },
            RelType::Aggregate(it) => self.aggregate(it)?,
            RelType::Sort(it) => self.sort(it)?,
            RelType::Limit(it) => Kind::Limit { input: self.relation(&it.input)?, count: Expression::int(it.limit) },
            RelType::Offset(it) => Kind::Offset { input: self.relation(&it.input)?, count: Expression::int(it.offset) },
            RelType::Tail(it) => Kind::Tail { input: self.relation(&it.input)?, count: Expression::int(it.limit) },
            RelType::Deduplicate(it) if it.within_watermark() => return Err(Error::unsupported("streaming")),
            RelType::Deduplicate(it) if it.all_columns_as_keys() => Kind::Distinct(self.relation(&it.input)?),
            RelType::Deduplicate(it) => {
                Kind::Deduplicate { input: self.relation(&it.input)?, columns: it.column_names }
            }
            RelType::Sample(it) => Kind::Sample {
                input: self.relation(&it.input)?,
                lower: it.lower_bound,
                upper: it.upper_bound,
                with_replacement: it.with_replacement(),
                seed: it.seed,
                ordered: it.deterministic_order,
            },
            RelType::Repartition(it) => Kind::Repartition {
                input: self.relation(&it.input)?,
                partitions: it.num_partitions,
                shuffle: it.shuffle(),
            },
            RelType::RepartitionByExpression(it) => Kind::RepartitionBy {
                input: self.relation(&it.input)?,
                keys: self.expressions(&it.partition_exprs)?,
                partitions: it.num_partitions,
            },
            RelType::Hint(it) => Kind::Hint {
                input: self.relation(&it.input)?,
                name: it.name,
                parameters: self.expressions(&it.parameters)?,
            },
            RelType::CollectMetrics(it) => Kind::Observe {
                input: self.relation(&it.input)?,
                name: it.name,
                metrics: self.expressions(&it.metrics)?,
            },
            // A watermark has no effect on a batch.
            RelType::WithWatermark(it) => {
                Kind::Project { input: self.relation(&it.input)?, expressions: vec![Expression::star()] }
            }
            RelType::Unpivot(it) => self.unpivot(it)?,
            RelType::Transpose(it) => {
                Kind::Transpose { input: self.relation(&it.input)?, index: self.expressions(&it.index_columns)? }
            }
            RelType::Parse(it) => Kind::Parse {
                input: self.relation(&it.input)?,
                format: it.format().as_str_name().trim_start_matches("PARSE_FORMAT_").to_lowercase(),
                schema: it.schema.as_ref().map(decode_fields).transpose()?,
                options: options(it.options),
            },
            other => self.combination(other)?,
        })
    }

    /// The relations with two inputs or with a Python function.
    fn combination(&mut self, message: RelType) -> Result<RelationKind> {
        use RelationKind as Kind;
        Ok(match message {
            RelType::Join(it) => {
                let join_type = named_join_type(it.join_type().as_str_name().trim_start_matches("JOIN_TYPE_"))?;
                Kind::Join(self.join([&it.left, &it.right], join_type, &it.join_condition, it.using_columns)?)
            }
            RelType::LateralJoin(it) => {
                let join_type = named_join_type(it.join_type().as_str_name().trim_start_matches("JOIN_TYPE_"))?;
                Kind::Join(Join {
                    lateral: true,
                    ..self.join([&it.left, &it.right], join_type, &it.join_condition, vec![])?
                })
            }
            RelType::AsOfJoin(it) => Kind::AsOfJoin(AsOfJoin {
                join: self.join(
                    [&it.left, &it.right],
                    named_join_type(&it.join_type)?,
                    &it.join_expr,
                    it.using_columns,
                )?,
                left_time: self.expression(&it.left_as_of)?,
                right_time: self.expression(&it.right_as_of)?,
                tolerance: self.optional_expression(&it.tolerance)?,
                allow_exact_matches: it.allow_exact_matches,
                direction: it.direction,
            }),
            RelType::NearestByJoin(it) => Kind::NearestJoin {
                join: self.join([&it.left, &it.right], named_join_type(&it.join_type)?, &Bytes::new(), vec![])?,
                ranking: self.expression(&it.ranking_expression)?,
                count: it.num_results,
                similarity: it.direction.eq_ignore_ascii_case("similarity"),
            },
            RelType::SetOp(it) => Kind::SetOperation(SetOperation {
                left: self.relation(&it.left_input)?,
                right: self.relation(&it.right_input)?,
                operator: match it.set_op_type() {
                    SetOpType::Union => SetOperator::Union,
                    SetOpType::Intersect => SetOperator::Intersect,
                    SetOpType::Except => SetOperator::Except,
                    SetOpType::Unspecified => return Err(malformed("a set operation has no kind")),
                },
                all: it.is_all(),
                by_name: it.by_name(),
                allow_missing_columns: it.allow_missing_columns(),
            }),
            RelType::Zip(it) => Kind::Zip { left: self.relation(&it.left)?, right: self.relation(&it.right)? },
            RelType::MapPartitions(it) => {
                Kind::PythonMap { input: self.relation(&it.input)?, function: python_udf(&required(it.func)?)? }
            }
            RelType::GroupMap(it) => Kind::PythonGroups {
                inputs: vec![(self.relation(&it.input)?, self.expressions(&it.grouping_expressions)?)],
                function: python_udf(&required(it.func)?)?,
            },
            RelType::CoGroupMap(it) => Kind::PythonGroups {
                inputs: vec![
                    (self.relation(&it.input)?, self.expressions(&it.input_grouping_expressions)?),
                    (self.relation(&it.other)?, self.expressions(&it.other_grouping_expressions)?),
                ],
                function: python_udf(&required(it.func)?)?,
            },
            other => self.summary(other)?,
        })
    }

    /// `DataFrame.na` and `DataFrame.stat`.
    fn summary(&mut self, message: RelType) -> Result<RelationKind> {
        let (input, statistic) = match message {
            RelType::FillNa(it) => {
                let action = MissingAction::Fill(self.literals(&it.values)?);
                return Ok(RelationKind::Missing { input: self.relation(&it.input)?, columns: it.cols, action });
            }
            RelType::DropNa(it) => {
                let action = MissingAction::Drop(it.min_non_nulls);
                return Ok(RelationKind::Missing { input: self.relation(&it.input)?, columns: it.cols, action });
            }
            RelType::Replace(it) => {
                let pairs =
                    it.replacements.iter().map(|it| Ok((self.literal(&it.old_value)?, self.literal(&it.new_value)?)));
                let action = MissingAction::Replace(pairs.collect::<Result<_>>()?);
                return Ok(RelationKind::Missing { input: self.relation(&it.input)?, columns: it.cols, action });
            }
            RelType::Summary(it) => (it.input, Statistic::Summary(it.statistics)),
            RelType::Describe(it) => (it.input, Statistic::Describe(it.cols)),
            RelType::Crosstab(it) => (it.input, Statistic::Crosstab(it.col1, it.col2)),
            RelType::Cov(it) => (it.input, Statistic::Covariance(it.col1, it.col2)),
            RelType::Corr(it) => (it.input, Statistic::Correlation(it.col1, it.col2)),
            RelType::ApproxQuantile(it) => {
                let (columns, probabilities, relative_error) = (it.cols, it.probabilities, it.relative_error);
                (it.input, Statistic::Quantiles { columns, probabilities, relative_error })
            }
            RelType::FreqItems(it) => {
                (it.input, Statistic::FrequentItems { columns: it.cols, support: it.support.unwrap_or(0.01) })
            }
            RelType::SampleBy(it) => {
                let fractions = it.fractions.iter().map(|part| Ok((self.literal(&part.stratum)?, part.fraction)));
                let fractions = fractions.collect::<Result<_>>()?;
                (it.input, Statistic::SampleBy { column: self.expression(&it.col)?, fractions, seed: it.seed })
            }
            other => return self.leaf(other),
        };
        Ok(RelationKind::Statistic { input: self.relation(&input)?, statistic })
    }

    fn leaf(&mut self, message: RelType) -> Result<RelationKind> {
        let refused = match message {
            RelType::Read(it) => return self.read(it),
            RelType::LocalRelation(it) => return self.local(it),
            RelType::CachedRemoteRelation(it) => return Ok(RelationKind::Checkpointed(it.relation_id)),
            RelType::Sql(it) => return self.sql_query(it, &[]),
            RelType::WithRelations(it) => return self.with_references(it),
            RelType::Range(it) => {
                let partitions = it.num_partitions.map(|count| count.max(1) as usize);
                return Ok(RelationKind::Range { start: it.start(), end: it.end, step: it.step, partitions });
            }
            RelType::UnresolvedTableValuedFunction(it) => {
                let name = parse_table_name(&it.function_name)?;
                return Ok(RelationKind::TableFunction { name, args: self.expressions(&it.arguments)? });
            }
            RelType::CommonInlineUserDefinedTableFunction(it) => {
                return Ok(RelationKind::PythonTable {
                    function: python_udtf(&it)?,
                    args: self.expressions(&it.arguments)?,
                });
            }
            // The DataFrame that `createTable` returns.
            RelType::Catalog(proto::Catalog { cat_type: Some(CatType::CreateTable(it)) }) => {
                return Ok(RelationKind::Table { name: parse_table_name(&it.table_name)?, options: vec![] });
            }
            RelType::ApplyInPandasWithState(_) => "streaming",
            RelType::CachedLocalRelation(_) | RelType::ChunkedCachedLocalRelation(_) => "local data sent as artifacts",
            RelType::CommonInlineUserDefinedDataSource(_) => "Python data sources",
            RelType::RelationChanges(_) => "reading a table's changes",
            RelType::MlRelation(_) => "Spark ML",
            RelType::Extension(_) => "Spark Connect extensions",
            _ => return Err(malformed("a relation is out of place")),
        };
        Err(Error::unsupported(refused))
    }

    fn sql_query(&mut self, sql: proto::Sql, references: &[Bytes]) -> Result<RelationKind> {
        match self.sql(sql, references)? {
            // As an input it keeps its place in the text, while the node around it takes the plan id.
            Statement::Query(body) => Ok(RelationKind::With { tables: vec![], recursive: false, body }),
            _ => Err(malformed("a SQL command is used as a query")),
        }
    }

    fn with_references(&mut self, message: proto::WithRelations) -> Result<RelationKind> {
        let root = required(decode::<proto::Relation>(&message.root)?.rel_type)?;
        if let RelType::Sql(sql) = root {
            return self.sql_query(sql, &message.references);
        }
        for reference in message.references {
            let plan_id = required(decode::<proto::Relation>(&reference)?.common.and_then(|common| common.plan_id))?;
            self.references.insert(plan_id, reference);
        }
        self.nested(|decoder| decoder.operator(root))
    }

    fn literals(&mut self, list: &[Bytes]) -> Result<Vec<Expression>> {
        list.iter().map(|bytes| self.literal(bytes)).collect()
    }

    fn sort(&mut self, message: proto::Sort) -> Result<RelationKind> {
        let mut order = self.sort_orders(&message.order)?;
        if self.config.flag("spark.sql.orderByOrdinal") {
            order = order.into_iter().map(|key| SortOrder { value: key.value.or_ordinal(), ..key }).collect();
        }
        Ok(RelationKind::Sort { input: self.relation(&message.input)?, order, global: message.is_global() })
    }

    fn join(&mut self, inputs: [&Bytes; 2], join_type: JoinType, on: &Bytes, using: Vec<String>) -> Result<Join> {
        let criteria = match self.optional_expression(on)? {
            Some(condition) => JoinCriteria::On(condition),
            None if using.is_empty() => JoinCriteria::None,
            None => JoinCriteria::Using(using),
        };
        Ok(Join {
            left: self.relation(inputs[0])?,
            right: self.relation(inputs[1])?,
            join_type,
            criteria,
            lateral: false,
        })
    }

    fn aggregate(&mut self, message: proto::Aggregate) -> Result<RelationKind> {
        let input = self.relation(&message.input)?;
        let keys = self.expressions(&message.grouping_expressions)?;
        let aggregates = self.expressions(&message.aggregate_expressions)?;
        let singles = || keys.iter().map(|key| vec![key.clone()]).collect::<Vec<_>>();
        let sets = match message.group_type() {
            GroupType::Unspecified | GroupType::Groupby => None,
            GroupType::Rollup => Some(Grouping::rollup(&singles())?),
            GroupType::Cube => Some(Grouping::cube(&singles())?),
            GroupType::GroupingSets => Some(
                message.grouping_sets.iter().map(|set| self.expressions(&set.grouping_set)).collect::<Result<_>>()?,
            ),
            GroupType::Pivot => {
                let pivot = required(message.pivot)?;
                let (column, values) = (self.expression(&pivot.col)?, self.literals(&pivot.values)?);
                return Ok(RelationKind::Pivot(Pivot { input, keys: Some(keys), column, values, aggregates }));
            }
        };
        let outputs = [&keys[..], &aggregates].concat();
        let grouping = match sets {
            Some(sets) => Grouping::Sets { keys, sets },
            None => Grouping::Keys(keys),
        };
        Ok(RelationKind::Aggregate { input, grouping, outputs })
    }

    fn unpivot(&mut self, message: proto::Unpivot) -> Result<RelationKind> {
        let values = message.values.map(|it| self.expressions(&it.values)).transpose()?;
        Ok(RelationKind::Unpivot(Unpivot {
            input: self.relation(&message.input)?,
            ids: Some(self.expressions(&message.ids)?),
            values: values.map(|values| values.into_iter().map(|value| (vec![value], None)).collect()),
            variable_name: message.variable_column_name,
            value_names: vec![message.value_column_name],
            include_nulls: true,
        }))
    }
}

fn named_join_type(name: &str) -> Result<JoinType> {
    Ok(match name.to_lowercase().replace('_', "").as_str() {
        "inner" => JoinType::Inner,
        "cross" => JoinType::Cross,
        "left" | "leftouter" => JoinType::Left,
        "right" | "rightouter" => JoinType::Right,
        "outer" | "full" | "fullouter" => JoinType::Full,
        "semi" | "leftsemi" => JoinType::Semi,
        "anti" | "leftanti" => JoinType::Anti,
        _ => return Err(Error::analysis("UNSUPPORTED_JOIN_TYPE", format!("Unsupported join type '{name}'."))),
    })
}
