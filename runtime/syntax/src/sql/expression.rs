//! Operators, predicates, and the expressions that are not function calls.

use firesteel_types::{DataType, Datum, Result};

use super::cursor::{Parser, constant_text};
use super::lexer::Kind;
use crate::{CastMode, Expression, ExpressionKind, Origin, SortOrder};

/// How tightly an operator binds, from the loosest.
#[derive(Clone, Copy, PartialEq, PartialOrd)]
enum Binding {
    Whole,
    Or,
    And,
    Not,
    Predicate,
    Comparison,
    BitOr,
    BitXor,
    BitAnd,
    Shift,
    Sum,
    Product,
}

/// Each operator as it is written, its function, and its binding. `!=` is turned into `NOT (.. = ..)`.
const INFIX: [(&str, &str, Binding); 26] = [
    ("OR", "or", Binding::Or),
    ("AND", "and", Binding::And),
    ("> > >", ">>>", Binding::Shift),
    ("> >", ">>", Binding::Shift),
    ("<<", "<<", Binding::Shift),
    ("=", "=", Binding::Comparison),
    ("==", "=", Binding::Comparison),
    ("<=>", "<=>", Binding::Comparison),
    ("!=", "!=", Binding::Comparison),
    ("<>", "!=", Binding::Comparison),
    ("<", "<", Binding::Comparison),
    ("<=", "<=", Binding::Comparison),
    ("!>", "<=", Binding::Comparison),
    (">", ">", Binding::Comparison),
    (">=", ">=", Binding::Comparison),
    ("!<", ">=", Binding::Comparison),
    ("|", "|", Binding::BitOr),
    ("^", "^", Binding::BitXor),
    ("&", "&", Binding::BitAnd),
    ("+", "+", Binding::Sum),
    ("-", "-", Binding::Sum),
    ("||", "concat", Binding::Sum),
    ("*", "*", Binding::Product),
    ("/", "/", Binding::Product),
    ("%", "%", Binding::Product),
    ("DIV", "div", Binding::Product),
];

const PREDICATES: [&str; 6] = ["BETWEEN", "IN (", "LIKE", "ILIKE", "RLIKE", "REGEXP"];

impl Parser<'_> {
    pub fn expression(&mut self) -> Result<Expression> {
        self.tighter_than(Binding::Whole)
    }

    /// An expression with no `AND`, `OR` or predicate at its top.
    pub fn value(&mut self) -> Result<Expression> {
        self.tighter_than(Binding::Predicate)
    }

    pub fn named_expression(&mut self) -> Result<Expression> {
        let start = self.position;
        let value = self.expression()?;
        self.with_alias(start, value)
    }

    pub fn with_alias(&mut self, start: usize, value: Expression) -> Result<Expression> {
        if !self.eat("AS") && !self.at_bare_alias() {
            return Ok(value);
        }
        let names = if self.at("(") { self.identifiers()? } else { vec![self.plain_identifier()?] };
        Ok(self.expression_from(start, ExpressionKind::Alias { value, names, metadata: None }))
    }

    pub fn sort_order(&mut self) -> Result<SortOrder> {
        let value = self.expression()?;
        Ok(self.direction(value))
    }

    pub fn direction(&mut self, value: Expression) -> SortOrder {
        let descending = self.choose(&[("ASC", false), ("DESC", true)]).unwrap_or(false);
        let nulls_first = self.choose(&[("NULLS FIRST", true), ("NULLS LAST", false)]).unwrap_or(!descending);
        SortOrder { value, descending, nulls_first }
    }

    fn tighter_than(&mut self, floor: Binding) -> Result<Expression> {
        let start = self.position;
        let mut left = self.nested(Self::prefixed)?;
        loop {
            let infix = INFIX.iter().find(|(written, ..)| self.at(written));
            if let Some(&(written, name, binding)) = infix.filter(|(.., binding)| *binding > floor) {
                self.expect(written)?;
                let args = vec![left, self.tighter_than(binding)?];
                let call = self.call_from(start, if name == "!=" { "=" } else { name }, args);
                left = self.negate_if(name == "!=", start, call);
            } else if floor < Binding::Predicate && self.eat("IS") {
                left = self.is_test(start, left)?;
            } else if floor < Binding::Predicate && self.is_any(usize::from(self.at("NOT")), &PREDICATES) {
                let negated = self.eat("NOT");
                left = self.predicate(start, left, negated)?;
            } else {
                return Ok(left);
            }
        }
    }

    fn negate_if(&self, negated: bool, start: usize, test: Expression) -> Expression {
        if negated { self.call_from(start, "not", vec![test]) } else { test }
    }

    fn prefixed(&mut self) -> Result<Expression> {
        let start = self.position;
        if self.at("-") && *self.kind(1) == Kind::Number {
            let number = self.number()?;
            return self.suffixed(start, number);
        }
        let operators = [
            ("NOT", ("not", Binding::Not)),
            ("!", ("not", Binding::Not)),
            ("-", ("-", Binding::Product)),
            ("+", ("positive", Binding::Product)),
            ("~", ("~", Binding::Product)),
        ];
        if let Some((name, binding)) = self.choose(&operators) {
            let operand = self.tighter_than(binding)?;
            return Ok(self.call_from(start, name, vec![operand]));
        }
        let primary = self.primary()?;
        self.suffixed(start, primary)
    }

    fn suffixed(&mut self, start: usize, mut value: Expression) -> Result<Expression> {
        loop {
            let kind = if self.eat("[") {
                let key = self.value()?;
                self.expect("]")?;
                ExpressionKind::Extract { value, key }
            } else if let Some(field) = self.after(".", Self::identifier)? {
                match value.kind() {
                    ExpressionKind::Column { name, plan_id } => {
                        ExpressionKind::Column { name: [&name[..], &[field]].concat(), plan_id: *plan_id }
                    }
                    _ => ExpressionKind::Extract { value, key: Expression::text(&field) },
                }
            } else if let Some(to) = self.after("::", Self::data_type)? {
                ExpressionKind::Cast { value, to, mode: CastMode::Session }
            } else if self.eat(":") {
                let (path, last_key) = self.variant_path()?;
                let found = self.call_from(start, "variant_get", vec![value, Expression::text(&path)]);
                value = found.alias(&last_key);
                continue;
            } else {
                self.collation()?;
                return Ok(value);
            };
            value = self.expression_from(start, kind);
        }
    }

    /// What follows the colon in `event:items[0]['unit price']`, as a path of `variant_get`, and its last key.
    fn variant_path(&mut self) -> Result<(String, String)> {
        let (mut path, mut key) = ("$".to_owned(), "$".to_owned());
        loop {
            if self.eat("[") {
                if self.is_string(0) {
                    key = self.string()?;
                    path += &format!("['{key}']");
                } else {
                    path += &format!("[{}]", self.integer()?);
                }
                self.expect("]")?;
            } else if path == "$" || self.eat(".") {
                key = self.identifier()?;
                path += &if key.contains(['.', '[']) { format!("['{key}']") } else { format!(".{key}") };
            } else {
                return Ok((path, key));
            }
        }
    }

    /// What follows `IS`.
    fn is_test(&mut self, start: usize, value: Expression) -> Result<Expression> {
        let negated = self.eat("NOT");
        if self.eat_any(&["NULL", "UNKNOWN"]) {
            return Ok(self.call_from(start, if negated { "isnotnull" } else { "isnull" }, vec![value]));
        }
        let (other, negated) = match self.choose(&[("TRUE", true), ("FALSE", false)]) {
            Some(truth) => (Expression::literal(Datum::Bool(truth), DataType::Boolean), negated),
            None if self.eat("DISTINCT FROM") => (self.value()?, !negated),
            None => return Err(self.expected("NULL, TRUE, FALSE or DISTINCT FROM")),
        };
        Ok(self.negate_if(negated, start, self.call_from(start, "<=>", vec![value, other])))
    }

    fn predicate(&mut self, start: usize, value: Expression, negated: bool) -> Result<Expression> {
        let test = if self.eat("BETWEEN") {
            let low = self.value()?;
            self.expect("AND")?;
            let high = self.value()?;
            self.call_from(start, "between", vec![value, low, high])
        } else if self.eat("IN") {
            self.nested(|parser| parser.membership(start, value))?
        } else {
            let names = [("LIKE", "like"), ("ILIKE", "ilike"), ("RLIKE", "rlike"), ("REGEXP", "rlike")];
            let name = self.choose(&names).ok_or_else(|| self.unexpected())?;
            if self.is_any(0, &["ANY (", "SOME (", "ALL ("]) {
                return self.nested(|parser| parser.quantified_like(start, name, &value, negated));
            }
            let mut args = vec![value, self.value()?];
            args.extend(self.after("ESCAPE", Self::string)?.map(|escape| Expression::text(&escape)));
            self.call_from(start, name, args)
        };
        Ok(self.negate_if(negated, start, test))
    }

    fn membership(&mut self, start: usize, value: Expression) -> Result<Expression> {
        if self.is_query(1) {
            let query = self.bracketed(Self::query)?;
            return Ok(self.expression_from(start, ExpressionKind::InSubquery { values: row_items(value), query }));
        }
        if self.at("( )") {
            let message = "Invalid SQL syntax: IN predicate requires at least one value.";
            return Err(self.error(start, "INVALID_SQL_SYNTAX.EMPTY_IN_PREDICATE", message));
        }
        let args = [vec![value], self.bracketed_list(Self::expression)?].concat();
        Ok(self.call_from(start, "in", args))
    }

    /// `NOT` applies to each pattern, not to the whole.
    fn quantified_like(&mut self, start: usize, name: &str, value: &Expression, negated: bool) -> Result<Expression> {
        let connective = if self.at("ALL") { "and" } else { "or" };
        self.advance(1);
        let patterns = self.bracketed_list(Self::expression)?;
        let test = |pattern| self.negate_if(negated, start, self.call_from(start, name, vec![value.clone(), pattern]));
        let tests = patterns.into_iter().map(test);
        tests
            .reduce(|left, right| self.call_from(start, connective, vec![left, right]))
            .ok_or_else(|| self.unexpected())
    }

    fn primary(&mut self) -> Result<Expression> {
        let start = self.position;
        let kind = match self.kind(0) {
            Kind::Number => return self.number(),
            _ if self.is_parameter(0) => return self.parameter(),
            Kind::Text(_) => ExpressionKind::Literal(Datum::text(self.string()?), DataType::String),
            _ if self.is(self.skip(0), "->") => self.lambda()?,
            Kind::Open(_) if self.is_query(1) => ExpressionKind::ScalarSubquery(self.bracketed(Self::query)?),
            Kind::Open(_) => match <[Expression; 1]>::try_from(self.bracketed_list(Self::named_expression)?) {
                Ok([only]) => return Ok(only),
                Err(items) => row(items),
            },
            _ if self.at("*") => self.star(vec![])?,
            _ if self.at_interval() => return self.interval(),
            _ if self.at("CASE") && !self.is_any(1, &[",", ")", ".", "FROM", "AS", ""]) => self.case()?,
            _ if self.at("EXISTS (") && self.is_query(2) => {
                self.advance(1);
                ExpressionKind::Exists(self.bracketed(Self::query)?)
            }
            Kind::Word | Kind::QuotedName(_) => return self.word(),
            _ => return Err(self.expected("an expression")),
        };
        Ok(self.expression_from(start, kind))
    }

    /// A keyword literal, a typed literal, a column or a function call.
    fn word(&mut self) -> Result<Expression> {
        let start = self.position;
        let keywords = [("NULL", None), ("TRUE", Some(true)), ("FALSE", Some(false))];
        if let Some(truth) = self.choose(&keywords) {
            let (value, data_type) =
                truth.map_or((Datum::Null, DataType::Null), |b| (Datum::Bool(b), DataType::Boolean));
            return Ok(self.expression_from(start, ExpressionKind::Literal(value, data_type)));
        }
        if self.is_string(1)
            && *self.kind(0) == Kind::Word
            && (!self.is(1, ":") || self.is_any(0, &["DATE", "TIMESTAMP"]))
        {
            return self.typed_literal();
        }
        let mut name = vec![];
        let mut quoted = false;
        while name.is_empty() || self.eat(".") {
            if self.at("*") {
                let star = self.star(name)?;
                return Ok(self.expression_from(start, star));
            }
            quoted = matches!(self.kind(0), Kind::QuotedName(_));
            name.extend(if self.at("IDENTIFIER (") { self.identifier_clause()? } else { vec![self.identifier()?] });
        }
        if self.at("(") {
            return self.function(start, name);
        }
        let kind = match &name[..] {
            [qualifier @ .., pattern] if quoted && self.is_regex(pattern) => {
                ExpressionKind::Regex { qualifier: qualifier.last().cloned(), pattern: pattern.clone(), plan_id: None }
            }
            _ => ExpressionKind::Column { name, plan_id: None },
        };
        Ok(self.expression_from(start, kind))
    }

    fn is_regex(&self, name: &str) -> bool {
        name.contains(|c: char| !c.is_alphanumeric() && c != '_')
            && self.config.flag("spark.sql.parser.quotedRegexColumnNames")
    }

    fn star(&mut self, target: Vec<String>) -> Result<ExpressionKind> {
        self.expect("*")?;
        let has_exceptions = self.at("EXCEPT (") && !self.is_query(2) && self.eat("EXCEPT");
        let except = if has_exceptions { self.bracketed_list(Self::name)? } else { vec![] };
        Ok(ExpressionKind::Star { target, except, plan_id: None })
    }

    fn lambda(&mut self) -> Result<ExpressionKind> {
        let parameters = if self.at("(") { self.identifiers()? } else { vec![self.identifier()?] };
        self.expect("->")?;
        Ok(ExpressionKind::Lambda { parameters, body: self.expression()? })
    }

    fn case(&mut self) -> Result<ExpressionKind> {
        self.expect("CASE")?;
        let before = self.weight();
        let subject = if self.at("WHEN") { None } else { Some(self.expression()?) };
        let subject_weight = self.weight() - before;
        let mut args = vec![];
        while args.is_empty() || self.at("WHEN") {
            self.expect("WHEN")?;
            let start = self.position;
            let test = self.expression()?;
            args.push(match &subject {
                Some(subject) => self.call_from(start, "=", vec![subject.clone(), test]),
                None => test,
            });
            self.repeat(if args.len() > 1 { subject_weight } else { 0 })?;
            self.expect("THEN")?;
            args.push(self.expression()?);
        }
        args.extend(self.after("ELSE", Self::expression)?);
        self.expect("END")?;
        Ok(ExpressionKind::call("when", args))
    }
}

/// `(a, b)`, which Spark reads as `named_struct('a', a, 'b', b)`.
fn row(items: Vec<Expression>) -> ExpressionKind {
    if items.iter().any(|item| matches!(item.kind(), ExpressionKind::Star { .. })) {
        return ExpressionKind::call("struct", items);
    }
    let field = |(position, item): (usize, Expression)| {
        let name = match item.kind() {
            ExpressionKind::Alias { names: name, .. } | ExpressionKind::Column { name, .. } => name.last().cloned(),
            ExpressionKind::Extract { key, .. } => constant_text(key),
            _ => None,
        };
        [Expression::text(&name.unwrap_or_else(|| format!("col{}", position + 1))), item]
    };
    ExpressionKind::call("named_struct", items.into_iter().enumerate().flat_map(field).collect())
}

/// The items of `(a, b)` or `struct(a, b)`, or else the one expression.
pub fn row_items(row: Expression) -> Vec<Expression> {
    let is_bracketed = matches!(row.origin(), Origin::Sql { text, start, .. } if text[*start..].starts_with('('));
    match row.kind() {
        ExpressionKind::Call(call) if call.name.eq_ignore_ascii_case("struct") => call.args.clone(),
        ExpressionKind::Call(call) if call.name == "named_struct" && is_bracketed => {
            call.args.iter().skip(1).step_by(2).cloned().collect()
        }
        _ => vec![row],
    }
}
