//! The parser's place among the tokens, and the small pieces that every rule uses.

use std::collections::{HashMap, HashSet};
use std::fmt::Display;
use std::sync::Arc;

use firesteel_types::{Config, DataType, Error, Result, with_stack};

use super::lexer::{Kind, Token, tokenize};
use super::{Parameters, parse_error, parse_table_name};
use crate::{Expression, ExpressionKind, MAX_SQL_DEPTH, Name, Origin, Relation, RelationKind, Window};

/// Spark reserves no word, but these go on to the next clause and so are seldom an alias.
const CLAUSE_WORDS: [&str; 38] = [
    "ANTI",
    "CLUSTER",
    "CROSS",
    "DISTRIBUTE",
    "EXCEPT",
    "FOR",
    "FROM",
    "FULL",
    "GROUP",
    "HAVING",
    "INNER",
    "INSERT",
    "INTERSECT",
    "JOIN",
    "LATERAL",
    "LEFT",
    "LIMIT",
    "MINUS",
    "NATURAL",
    "OFFSET",
    "ON",
    "ORDER",
    "PIVOT",
    "QUALIFY",
    "RIGHT",
    "SELECT",
    "SEMI",
    "SORT",
    "TABLESAMPLE",
    "UNION",
    "UNPIVOT",
    "USING",
    "WHERE",
    "WINDOW",
    "ASC",
    "DESC",
    "APPROX",
    "EXACT",
];

/// `CASE x WHEN ..` repeats `x` for each branch.
const MAX_REPEATED_TOKENS: usize = 500_000;

pub struct Parser<'a> {
    pub text: Arc<str>,
    pub tokens: Vec<Token>,
    /// The index of the next token.
    pub position: usize,
    pub config: &'a Config,
    /// The indices of the brackets that start a query, as in `(SELECT 1) UNION ..` but not `(SELECT 1) + 1`.
    pub query_brackets: HashSet<usize>,
    /// Where the innermost `SELECT` starts.
    pub select_start: usize,
    /// The named windows seen so far, by `select_start` and name.
    pub windows: HashMap<(usize, String), Window>,
    parameters: &'a Parameters,
    depth: usize,
    /// The tokens that `repeat` has counted.
    repeated: usize,
}

impl<'a> Parser<'a> {
    pub fn new(text: &str, parameters: &'a Parameters, config: &'a Config) -> Result<Parser<'a>> {
        let mut parser = Parser {
            text: text.into(),
            tokens: tokenize(text, config)?,
            position: 0,
            config,
            query_brackets: HashSet::new(),
            select_start: 0,
            windows: HashMap::new(),
            parameters,
            depth: 0,
            repeated: 0,
        };
        parser.find_query_brackets();
        Ok(parser)
    }

    /// Applies a rule that must take all the text.
    pub fn whole<T>(mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        let parsed = rule(&mut self)?;
        while self.eat(";") {}
        if *self.kind(0) == Kind::End { Ok(parsed) } else { Err(self.unexpected()) }
    }

    /// Applies a rule that may lead back to itself.
    pub fn nested<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        if self.depth == MAX_SQL_DEPTH {
            let message = format!("The statement nests more than {MAX_SQL_DEPTH} levels deep.");
            return Err(self.error(self.position, "FAILED_TO_PARSE_TOO_COMPLEX", message));
        }
        self.depth += 1;
        let parsed = with_stack(|| rule(self));
        self.depth -= 1;
        parsed
    }

    /// How many tokens have been read, counting each as often as it stands in the plan.
    pub fn weight(&self) -> usize {
        self.position + self.repeated
    }

    /// Notes that an expression of this weight is used once more. Nested repeats multiply, so they have a limit.
    pub fn repeat(&mut self, weight: usize) -> Result<()> {
        self.repeated += weight;
        if self.repeated > MAX_REPEATED_TOKENS {
            let message = format!(
                "The statement repeats more than {MAX_REPEATED_TOKENS} tokens. Name the value of CASE in a subquery."
            );
            return Err(self.error(self.position, "FAILED_TO_PARSE_TOO_COMPLEX", message));
        }
        Ok(())
    }

    fn token(&self, ahead: usize) -> &Token {
        &self.tokens[(self.position + ahead).min(self.tokens.len() - 1)]
    }

    pub fn kind(&self, ahead: usize) -> &Kind {
        &self.token(ahead).kind
    }

    /// The token as it is written, quotes and all.
    pub fn peek(&self, ahead: usize) -> &str {
        let token = self.token(ahead);
        &self.text[token.start..token.end]
    }

    pub fn advance(&mut self, tokens: usize) {
        self.position = (self.position + tokens).min(self.tokens.len() - 1);
    }

    /// Whether these keywords or symbols, separated by spaces, come this far ahead.
    pub fn is(&self, ahead: usize, words: &str) -> bool {
        // Nearly every try fails, so the first letter is tried by itself.
        let initial = |text: &str| text.as_bytes().first().map(u8::to_ascii_uppercase);
        initial(words) == initial(self.peek(ahead))
            && words.split(' ').enumerate().all(|(index, word)| self.peek(ahead + index).eq_ignore_ascii_case(word))
    }

    pub fn at(&self, words: &str) -> bool {
        self.is(0, words)
    }

    pub fn is_any(&self, ahead: usize, choices: &[&str]) -> bool {
        choices.iter().any(|words| self.is(ahead, words))
    }

    pub fn eat(&mut self, words: &str) -> bool {
        let found = self.at(words);
        if found {
            self.advance(words.split(' ').count());
        }
        found
    }

    pub fn eat_any(&mut self, choices: &[&str]) -> bool {
        choices.iter().any(|words| self.eat(words))
    }

    /// Eats the first choice that comes next, and gives its meaning.
    pub fn choose<T: Copy>(&mut self, choices: &[(&str, T)]) -> Option<T> {
        choices.iter().find(|(words, _)| self.eat(words)).map(|(_, meaning)| *meaning)
    }

    pub fn expect(&mut self, words: &str) -> Result<()> {
        words.split(' ').try_for_each(|word| if self.eat(word) { Ok(()) } else { Err(self.expected(word)) })
    }

    /// Applies `rule` if it is introduced by `words`.
    pub fn after<T>(&mut self, words: &str, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<Option<T>> {
        self.eat(words).then(|| rule(self)).transpose()
    }

    /// One or more, separated by commas.
    pub fn list<T>(&mut self, mut rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        let mut items = vec![rule(self)?];
        while self.eat(",") {
            items.push(rule(self)?);
        }
        Ok(items)
    }

    pub fn bracketed<T>(&mut self, rule: impl FnOnce(&mut Self) -> Result<T>) -> Result<T> {
        self.expect("(")?;
        let inside = rule(self)?;
        self.expect(")")?;
        Ok(inside)
    }

    pub fn bracketed_list<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        self.bracketed(|parser| parser.list(rule))
    }

    /// Like `bracketed_list`, but it may be empty.
    pub fn arguments<T>(&mut self, rule: impl FnMut(&mut Self) -> Result<T>) -> Result<Vec<T>> {
        if self.eat("( )") { Ok(vec![]) } else { self.bracketed_list(rule) }
    }

    /// How far ahead the token after this one is, counting a bracket with all it holds as one.
    pub fn skip(&self, ahead: usize) -> usize {
        match self.kind(ahead) {
            Kind::Open(close) => close + 1 - self.position,
            _ => ahead + 1,
        }
    }

    pub fn is_identifier(&self, ahead: usize) -> bool {
        matches!(self.kind(ahead), Kind::Word | Kind::QuotedName(_))
    }

    pub fn identifier(&mut self) -> Result<String> {
        if self.at("IDENTIFIER (") {
            let start = self.position;
            let parts = <[String; 1]>::try_from(self.identifier_clause()?);
            let too_many = |_| self.error(start, "IDENTIFIER_TOO_MANY_NAME_PARTS", "Expected a name with one part.");
            return parts.map(|[name]| name).map_err(too_many);
        }
        let name = match self.kind(0) {
            Kind::QuotedName(name) => name.clone(),
            Kind::Word if self.peek(0).is_ascii() => self.peek(0).to_owned(),
            Kind::Word => return Err(self.needs_backticks(1)),
            _ => return Err(self.expected("a name")),
        };
        self.advance(1);
        Ok(name)
    }

    /// An identifier where no expression could follow, so that a hyphen must be meant as part of it.
    pub fn plain_identifier(&mut self) -> Result<String> {
        if self.is_identifier(0) && self.is(1, "-") && self.is_identifier(2) {
            return Err(self.needs_backticks(3));
        }
        self.identifier()
    }

    fn needs_backticks(&self, tokens: usize) -> Error {
        let name = &self.text[self.token(0).start..self.token(tokens - 1).end];
        let message = format!("The unquoted identifier {name} is invalid and must be back quoted as: `{name}`.");
        self.error(self.position, "INVALID_IDENTIFIER", message)
    }

    pub fn identifiers(&mut self) -> Result<Vec<String>> {
        self.bracketed_list(Self::plain_identifier)
    }

    pub fn name(&mut self) -> Result<Name> {
        let mut name = vec![];
        while name.is_empty() || self.eat(".") {
            name.extend(if self.at("IDENTIFIER (") {
                self.identifier_clause()?
            } else {
                vec![self.plain_identifier()?]
            });
        }
        Ok(name)
    }

    /// `IDENTIFIER('a.b')`.
    pub fn identifier_clause(&mut self) -> Result<Name> {
        self.expect("IDENTIFIER")?;
        let start = self.position;
        let text = constant_text(&self.bracketed(Self::expression)?).ok_or_else(|| {
            self.error(start, "NOT_A_CONSTANT_STRING.NOT_CONSTANT", "IDENTIFIER takes only strings and parameters.")
        })?;
        parse_table_name(&text)
    }

    /// Whether the next word is an alias that was written without `AS`.
    pub fn at_bare_alias(&self) -> bool {
        let ends_item = *self.kind(1) == Kind::End || self.is_any(1, &[",", ")", "FROM"]);
        self.is_identifier(0) && (!self.is_any(0, &CLAUSE_WORDS) || ends_item)
    }

    pub fn is_parameter(&self, ahead: usize) -> bool {
        matches!(self.kind(ahead), Kind::Placeholder(_)) || self.is(ahead, ":") && self.is_identifier(ahead + 1)
    }

    pub fn parameter(&mut self) -> Result<Expression> {
        let start = self.position;
        let (name, value) = if let Kind::Placeholder(index) = *self.kind(0) {
            self.advance(1);
            (format!("number {}", index + 1), self.parameters.positional.get(index))
        } else {
            self.expect(":")?;
            let name = self.identifier()?;
            if !self.parameters.positional.is_empty() {
                let message = "Parameterized query must either use positional, or named parameters, but not both.";
                return Err(self
                    .origin(start)
                    .locate(Error::analysis("INVALID_QUERY_MIXED_QUERY_PARAMETERS", message)));
            }
            let value = self.parameters.named.iter().find(|(key, _)| *key == name).map(|(_, value)| value);
            (name, value)
        };
        value.cloned().ok_or_else(|| {
            let message = format!("Found the unbound parameter: {name}. Please, give it a value in `args`.");
            self.origin(start).locate(Error::analysis("UNBOUND_SQL_PARAMETER", message))
        })
    }

    pub fn is_string(&self, ahead: usize) -> bool {
        matches!(self.kind(ahead), Kind::Text(_)) || self.is_parameter(ahead)
    }

    /// Adjacent string literals, joined, or a parameter that holds a string.
    pub fn string(&mut self) -> Result<String> {
        let start = self.position;
        if self.is_parameter(0) {
            let value = constant_text(&self.parameter()?);
            return value.ok_or_else(|| self.error(start, "PARSE_SYNTAX_ERROR", "This parameter must be a string."));
        }
        let mut joined = String::new();
        while let Kind::Text(text) = self.kind(0) {
            joined.push_str(text);
            self.advance(1);
        }
        if self.position == start { Err(self.expected("a string")) } else { Ok(joined) }
    }

    /// A whole number with an optional sign, or a parameter that holds one.
    pub fn integer(&mut self) -> Result<i64> {
        let start = self.position;
        let value = if self.is_parameter(0) { self.parameter()? } else { self.number()? };
        match value.kind() {
            ExpressionKind::Literal(value, data_type) if data_type.is_integral() => value.as_int(),
            _ => None,
        }
        .ok_or_else(|| self.error(start, "PARSE_SYNTAX_ERROR", "Expected a whole number."))
    }

    /// From the token at `start` to the last one read.
    pub fn origin(&self, start: usize) -> Origin {
        let end = self.tokens[self.position.saturating_sub(1).max(start)].end;
        Origin::Sql { text: self.text.clone(), start: self.tokens[start].start, end }
    }

    pub fn text_since(&self, start: usize) -> &str {
        &self.text[self.tokens[start].start..self.tokens[self.position.saturating_sub(1).max(start)].end]
    }

    pub fn expression_from(&self, start: usize, kind: ExpressionKind) -> Expression {
        Expression::new(kind, self.origin(start))
    }

    pub fn call_from(&self, start: usize, name: &str, args: Vec<Expression>) -> Expression {
        self.expression_from(start, ExpressionKind::call(name, args))
    }

    pub fn relation_from(&self, start: usize, kind: RelationKind) -> Relation {
        Relation::new(kind, None, self.origin(start))
    }

    pub fn error(&self, start: usize, condition: &str, message: impl Into<String>) -> Error {
        self.origin(start).locate(parse_error(condition, message))
    }

    pub fn unsupported(&self, start: usize, what: impl Display) -> Error {
        self.origin(start).locate(Error::unsupported(what))
    }

    pub fn unexpected(&self) -> Error {
        self.syntax_error("")
    }

    pub fn expected(&self, what: &str) -> Error {
        self.syntax_error(&format!(": expected {what}"))
    }

    fn syntax_error(&self, hint: &str) -> Error {
        let near = match self.kind(0) {
            Kind::End => "end of input".to_owned(),
            _ => format!("'{}'", self.peek(0).chars().take(40).collect::<String>()),
        };
        self.error(self.position, "PARSE_SYNTAX_ERROR", format!("Syntax error at or near {near}{hint}."))
    }
}

/// The value of a string literal or of several concatenated.
pub fn constant_text(expression: &Expression) -> Option<String> {
    match expression.kind() {
        ExpressionKind::Literal(value, DataType::String) => value.as_str().map(str::to_owned),
        ExpressionKind::Call(call) if call.name.eq_ignore_ascii_case("concat") => {
            with_stack(|| call.args.iter().map(constant_text).collect())
        }
        _ => None,
    }
}
