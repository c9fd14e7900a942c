//! Code that is slow to build, built once and copied into each kernel that needs it.

use firesteel_ir::{Builder, Fragment, Reg, Type};

use crate::record::{assemble, flatten};
use crate::{Data, Shape, Value};

pub struct Template {
    fragment: Fragment,
    result: Shape,
}

/// All that the code of a template can know of its arguments: for each register, its type and the
/// value of a flag that is known.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct TemplateKey(Vec<(Type, Option<bool>)>);

impl TemplateKey {
    /// None if an argument has a form that only the kernel being built can use: a constant, a
    /// packed string or a list.
    pub fn of(b: &Builder, args: &[Value]) -> Option<TemplateKey> {
        let known = |reg: &Reg| match (b.type_of(*reg), b.known_bool(*reg)) {
            (Type::Int | Type::Float, Some(_)) => None,
            known => Some(known),
        };
        args.iter().all(is_plain).then(|| registers(b, args).iter().map(known).collect::<Option<_>>())?.map(TemplateKey)
    }
}

impl Template {
    /// For arguments like `args`, which have a key. None if `build` gives no value, or one with a list.
    pub fn new(
        outer: &Builder,
        args: &[Value],
        build: impl FnOnce(&Builder, &[Value]) -> Option<Value>,
    ) -> Option<Template> {
        let (b, mut key) = (Builder::default(), TemplateKey::of(outer, args)?.0.into_iter());
        let mut next = || {
            let (of, known) = key.next().expect("an entry for each register");
            let unknown = b.param_of(of);
            known.map_or(unknown, |known| b.reg(known))
        };
        let args: Vec<Value> = args.iter().map(|arg| value_from(&b, &arg.shape(outer), &mut next)).collect();
        let value = build(&b, &args).filter(is_plain)?;
        let (result, results) = (value.shape(&b), registers(&b, &[value]));
        Some(Template { fragment: b.finish_fragment(&results)?, result })
    }

    /// `args` have the key of those that it was made for.
    pub fn apply(&self, b: &Builder, args: &[Value]) -> Value {
        let mut results = b.inline(&self.fragment, &registers(b, args)).into_iter();
        value_from(b, &self.result, &mut || results.next().expect("a register for each word"))
    }
}

fn is_plain(value: &Value) -> bool {
    match &value.data {
        Data::Scalar(_) | Data::Wide(_) => true,
        Data::Bytes(bytes) => bytes.literal.is_none() && bytes.packed.is_none(),
        Data::Struct(fields) => fields.iter().all(is_plain),
        Data::List(_) => false,
    }
}

/// For each value its record's words, and then whether each of its strings is ASCII.
fn registers(b: &Builder, values: &[Value]) -> Vec<Reg> {
    let mut words = Vec::new();
    for value in values {
        flatten(b, value, &mut words);
        each_ascii_flag(&mut value.clone(), &mut |flag| words.push(*flag));
    }
    words
}

fn value_from(b: &Builder, shape: &Shape, next: &mut dyn FnMut() -> Reg) -> Value {
    let mut value = assemble(b, shape, &mut |_| next());
    each_ascii_flag(&mut value, &mut |flag| *flag = next());
    value
}

fn each_ascii_flag(value: &mut Value, visit: &mut dyn FnMut(&mut Reg)) {
    match &mut value.data {
        Data::Bytes(bytes) => visit(&mut bytes.ascii),
        Data::Struct(fields) => fields.iter_mut().for_each(|field| each_ascii_flag(field, visit)),
        _ => {}
    }
}
