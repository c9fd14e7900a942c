//! The border with Spark: arguments become Python values, and the result a value of the declared type.
//!
//! The rules by which Spark coerces a result are models, which leave it in the plain form that
//! [`Emitter::lower`] takes.

use firesteel_ir::{Mark, Reg};
use firesteel_library::calendar::{MICROS_PER_DAY, Zone};
use firesteel_types::{Config, DataType, EvalType, Field};
use firesteel_values::{Data, List, ListBuilder, Shape, Slot, Value, Wide};

use crate::Call;
use crate::calls::Arguments;
use crate::description::{Constant, Program, Text};
use crate::emitter::Emitter;
use crate::flow::Flow;
use crate::value::{Class, Py, Site, Source, View};

/// Years 1 and 9999, less a day on each side for time zones.
const FIRST_DAY: i64 = -719_161;
const LAST_DAY: i64 = 2_932_895;

/// Settings that the models assume, and the value that they assume.
const ASSUMED_SETTINGS: [(&str, bool); 5] = [
    ("spark.sql.legacy.execution.pythonUDF.pandas.conversion.enabled", false),
    ("spark.sql.execution.pythonUDF.pandas.preferIntExtensionDtype", false),
    ("spark.sql.execution.pyspark.binaryAsBytes", true),
    ("spark.sql.legacy.execution.pandas.groupedMap.assignColumnsByName", true),
    ("spark.sql.execution.arrow.useLargeVarTypes", false),
];

pub struct Signature {
    pub call: Call,
    /// The worker's, unless it has no name that we know.
    pub process_zone: Option<Zone>,
    pub session_zone: Option<Zone>,
    /// The models that wrap each argument of a batch function, and that coerce the result.
    wrap: Option<&'static str>,
    coerce: &'static str,
}

/// A list of Spark values, which views read in place.
pub struct ValueList {
    list: List,
    element: DataType,
    /// When it was made, unless it is an argument and so in scope everywhere.
    pub made: Option<Mark>,
}

impl Signature {
    pub fn new(call: &Call, config: &Config, program: &Program) -> Result<Signature, String> {
        let (wrap, coerce) = match call.eval_type {
            EvalType::Row => (None, "pickled_result"),
            EvalType::RowOverArrow => (None, "row_result"),
            EvalType::PandasScalar => (Some("pandas_argument"), "pandas_result"),
            EvalType::ArrowScalar => (Some("arrow_argument"), "arrow_result"),
            _ => return Err("a function over whole batches or groups".into()),
        };
        for (key, assumed) in ASSUMED_SETTINGS {
            if config.get(key).is_some_and(|value| value.eq_ignore_ascii_case("true") != assumed) {
                return Err(format!("{key} is {}", !assumed));
            }
        }
        let is_foreign = |of: &DataType| {
            matches!(of, DataType::YearMonthInterval { .. } | DataType::CalendarInterval | DataType::Variant)
        };
        if let Some(of) = call.arguments.iter().chain([&call.return_type]).find(|of| of.contains(&is_foreign)) {
            return Err(format!("a value of type {of}"));
        }
        let holds_map = |of: &DataType| of.contains(&|inner| matches!(inner, DataType::Map { .. }));
        if call.eval_type == EvalType::Row && call.arguments.iter().chain([&call.return_type]).any(holds_map) {
            return Err("without Arrow, its maps are in the order of Java's hash tables; try useArrow=True".into());
        }
        let process_zone = match program.setting("process_zone") {
            Some(Constant::Str(name)) => Zone::parse(name),
            _ => None,
        };
        Ok(Signature { call: call.clone(), process_zone, session_zone: Zone::parse(config.time_zone()), wrap, coerce })
    }

    /// The zone of the wall clock on which the function sees timestamps.
    pub fn zone(&self) -> Option<&Zone> {
        if self.wrap.is_some() { self.session_zone.as_ref() } else { self.process_zone.as_ref() }
    }
}

impl Emitter<'_> {
    pub fn call_chain(&self, args: &[Value], nulls_exact: bool) -> Flow<Value> {
        let (b, signature) = (self.b, self.signature);
        let mut arguments = Arguments::default();
        for (index, (arg, of)) in args.iter().zip(&signature.call.arguments).enumerate() {
            let mut value = self.lift(arg, of, Site::ROOT.with(index))?;
            if let Some(wrap) = signature.wrap {
                let may_be_null = b.known_bool(arg.valid) != Some(true);
                let has_nulls = if may_be_null && !nulls_exact { Py::NONE } else { self.bool(may_be_null) };
                value = self.at(index, || self.call_model(wrap, [value, self.type_tuple(of), has_nulls]))?;
            }
            match signature.call.keywords.get(index).cloned().flatten() {
                Some(name) => arguments.keywords.push((name.into(), value)),
                None => arguments.positional.push(value),
            }
        }
        for (index, function) in self.program.chain().iter().enumerate() {
            arguments = vec![self.at((index, "call"), || self.call(&self.constant(function), &arguments))?].into();
        }
        let (result, of) = (arguments.positional.remove(0), &signature.call.return_type);
        let coerced = self.call_model(signature.coerce, [result, self.type_tuple(of)])?;
        let mut varies =
            |part: &Py| part.literal().is_none() && part.registers().iter().any(|reg| b.known(*reg).is_none());
        self.findings.borrow_mut().result_is_constant = !self.narrow(&coerced).contains(&mut varies);
        Ok(self.lower(&coerced, of))
    }

    /// A type as models take it: its name, and then its parameters.
    fn type_tuple(&self, of: &DataType) -> Py {
        let field = |field: &Field| {
            self.tuple([self.text(&field.name), self.type_tuple(&field.data_type), self.bool(field.nullable)])
        };
        let (name, parameters) = match of {
            DataType::Decimal { precision, scale } => {
                ("decimal".into(), vec![self.int(i64::from(*precision)), self.int(i64::from(*scale))])
            }
            DataType::Array { element, contains_null } => {
                ("array".into(), vec![self.type_tuple(element), self.bool(*contains_null)])
            }
            DataType::Map { key, value, value_contains_null } => {
                ("map".into(), vec![self.type_tuple(key), self.type_tuple(value), self.bool(*value_contains_null)])
            }
            DataType::Struct(fields) => ("struct".into(), vec![self.tuple(fields.iter().map(field))]),
            DataType::Time { precision } => ("time".into(), vec![self.int(i64::from(*precision))]),
            DataType::DayTimeInterval { .. } => ("interval".into(), Vec::new()),
            simple => (simple.to_string(), Vec::new()),
        };
        self.tuple([self.text(&name)].into_iter().chain(parameters))
    }
}

/// From Spark to Python.
impl Emitter<'_> {
    pub fn lift(&self, value: &Value, of: &DataType, site: Site) -> Flow<Py> {
        let b = self.b;
        let require = |condition: Reg| b.replay_if(b.and(value.valid, b.not(condition)));
        let require_year = |micros| require(b.within(micros, FIRST_DAY * MICROS_PER_DAY, LAST_DAY * MICROS_PER_DAY));
        let datetime = |local| self.model_record("datetime.datetime", [Py::Int(local), Py::NONE]);
        let present = match of {
            DataType::Null => Py::NONE,
            DataType::Boolean => Py::Bool(value.reg()),
            DataType::Float | DataType::Double => Py::Float(value.reg()),
            DataType::String => Py::Str(value.bytes().clone()),
            DataType::Binary => Py::Bytes(value.bytes().clone()),
            DataType::Decimal { scale, .. } => {
                let wide = value.wide(b);
                require(b.and(wide.fits_int(b), b.ne(wide.low, i64::MIN)));
                let fields = [Py::Bool(b.lt(wide.low, 0)), Py::Int(b.abs(wide.low)), self.int(-i64::from(*scale))];
                self.model_record("decimal.Decimal", fields)
            }
            DataType::Date => {
                require(b.within(value.reg(), FIRST_DAY - 1, LAST_DAY + 1));
                self.model_record("datetime.date", [Py::Int(value.reg())])
            }
            DataType::Timestamp => {
                let zone = self.signature.zone().ok_or_else(|| self.refuse("a time zone with no known name"))?;
                require_year(value.reg());
                let local = zone.to_local(b, value.reg());
                if zone.fixed_offset().is_none() && self.signature.call.eval_type == EvalType::Row {
                    // The second of two equal clock readings would have `fold` set.
                    require(b.eq(zone.to_instant(b, local), value.reg()));
                }
                datetime(local)
            }
            DataType::TimestampNtz => {
                require_year(value.reg());
                datetime(value.reg())
            }
            DataType::Time { .. } => self.model_record("datetime.time", [Py::Int(b.div(value.reg(), 1000))]),
            DataType::DayTimeInterval { .. } => self.model_record("datetime.timedelta", [Py::Int(value.reg())]),
            DataType::Array { element, .. } => self.lift_list(self.guarded(value), element, site)?,
            DataType::Map { key, value: item, .. } => {
                let side = |index: usize, of: &DataType| {
                    let list = self.guarded(value).map(of.shape(), move |b, entry| {
                        if index == 0 { entry.fields()[0].non_null(b) } else { entry.fields()[1].clone() }
                    });
                    self.lift_list(list, of, inside(site, index))
                };
                let hashes = self.settle_list(Py::Fixed(inside(site, 2), [].into()))?;
                self.model_record("builtins.dict", [side(0, key)?, side(1, item)?, hashes])
            }
            DataType::Struct(fields) => {
                let field = |(index, field): (usize, &Field)| {
                    self.lift(&value.field(b, index), &field.data_type, inside(site, index))
                };
                let names = fields.iter().map(|field| Text(field.name.clone())).collect();
                Py::Record(Class::Row(names), fields.iter().enumerate().map(field).collect::<Flow<_>>()?)
            }
            _ => Py::Int(value.reg()),
        };
        Ok(Py::optional(b, value.valid, present))
    }

    /// A list that is empty where it is NULL.
    fn guarded(&self, value: &Value) -> List {
        value.list().slice(self.b, 0, self.b.select(value.valid, value.list().length, 0))
    }

    /// Only an argument's own lists are lifted outside every call.
    pub fn lift_list(&self, list: List, element: &DataType, site: Site) -> Flow<Py> {
        let (length, is_argument) = (list.length, self.callers.borrow().is_empty() && !site.is_borrowed());
        let source = Source::Values(self.value_lists.borrow().len());
        let made = (!is_argument).then(|| self.b.mark());
        self.value_lists.borrow_mut().push(ValueList { list, element: element.clone(), made });
        self.settle_list(Py::View(View { site, source, start: self.b.reg(0), length }))
    }

    pub fn value_list_item(&self, list: usize, site: Site, index: Reg) -> Flow<Py> {
        let (list, element) = {
            let held = &self.value_lists.borrow()[list];
            (held.list.clone(), held.element.clone())
        };
        self.lift(&list.get(self.b, index), &element, site.with("item").borrowed())
    }
}

fn inside(site: Site, index: usize) -> Site {
    if site.is_borrowed() { site.with(index).borrowed() } else { site.with(index) }
}

/// From Python to Spark.
impl Emitter<'_> {
    /// Takes None, a scalar of the type's shape, a tuple for a struct, or a list, of pairs for a map.
    fn lower(&self, value: &Py, of: &DataType) -> Value {
        let (b, shape) = (self.b, of.shape());
        let alternatives = self.narrow(value).alternatives(b);
        let present: Vec<_> = alternatives.iter().filter(|(_, value)| !value.is_none()).collect();
        match present[..] {
            [] => Value::null(b, &shape),
            [(flag, only)] if alternatives.len() == 1 || !only.contains(&mut |part| part.list_site().is_some()) => {
                Value::new(*flag, self.lower_data(only, of))
            }
            _ => {
                let slot = Slot::holding(b, &Value::null(b, &shape));
                for (flag, value) in present {
                    b.when(*flag, || slot.set(b, &Value::of(b, self.in_foreign_scope(|| self.lower_data(value, of)))));
                }
                slot.get(b)
            }
        }
    }

    fn lower_data(&self, value: &Py, of: &DataType) -> Data {
        let b = self.b;
        match (value, of) {
            (Py::Int(reg), _) if of.shape() == Shape::Wide => Wide::from_int(b, *reg).into(),
            (Py::Bool(reg) | Py::Int(reg) | Py::Float(reg), _) => Data::Scalar(*reg),
            (Py::Str(bytes) | Py::Bytes(bytes), _) => Data::Bytes(bytes.clone()),
            (Py::Record(_, parts), DataType::Struct(fields)) => Data::Struct(
                parts.iter().zip(fields.iter()).map(|(part, field)| self.lower(part, &field.data_type)).collect(),
            ),
            (list, _) => {
                let (element, length) = (of.element().expect("a list for an array or a map"), self.length(list));
                let items = ListBuilder::at_most(b, element.shape(), length);
                let push = |item: &Py| items.push(b, &self.lower(item, &element));
                match list {
                    Py::Fixed(_, fixed) => fixed.iter().for_each(push),
                    _ => self.for_each_item(list, |_, item| push(&item)),
                }
                Data::List(items.list(b))
            }
        }
    }
}
