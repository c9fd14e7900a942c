//! Random programs: every back end must do what the interpreter does, failures included.

use arrow::array::Int64Array;
use fastrand::Rng;
use firesteel_cpu::{Backend, Executable};
use firesteel_gpu::{Api, DeviceKernel};
use firesteel_ir::{
    Binary, Builder, ByteMask, Detail, Element, Fault, Fold, Groups, Halt, Label, Machine, MathFunction, Program, Reg,
    Scan, Type, Unary, Var,
};
use firesteel_values::{BoundColumn, Params, Shape};

const SEEDS: u64 = 400;
const DEVICE_SEEDS: u64 = 24;
const ROWS: usize = 700;
const ELEMENTS: [Element; 10] = {
    use Element::*;
    [Bit, U8, I8, U16, I16, U32, I32, I64, F32, F64]
};
const TYPES: [Type; 3] = [Type::Bool, Type::Int, Type::Float];
const INTS: [i64; 12] = [0, 1, -1, 2, 7, -7, 255, 1 << 31, (1 << 51) - 1, -(1 << 51), i64::MAX, i64::MIN];
const FLOATS: [f64; 10] = [0.0, -0.0, 1.0, -2.5, 0.5, 1e300, 1e19, 5e-324, f64::INFINITY, f64::NAN];
const FAULT: Fault = Fault::new("Runtime", "TEST", "at {}");

extern "C" fn hypot(a: f64, b: f64) -> f64 {
    a.hypot(b)
}
static HYPOT: MathFunction = MathFunction { name: "hypot", library: "platform", evaluate: hypot };

struct Generator<'a> {
    b: &'a Builder,
    rng: Rng,
    columns: Vec<Reg>,
    vars: Vec<Var>,
    labels: Vec<Label>,
    /// Values computed at the start of the row, of each type in turn.
    kept: Vec<Reg>,
    loops: bool,
    /// Whether to call Rust, which no device can.
    routines: bool,
}

impl Generator<'_> {
    fn value(&mut self, of: Type, depth: u32) -> Reg {
        let b = self.b;
        let operands = self.rng.choice(TYPES).unwrap();
        match self.rng.u32(if depth == 0 { 0..4 } else { 4..14 }) {
            0 if of == Type::Int => b.reg(self.rng.choice(INTS).unwrap()),
            0 if of == Type::Float => b.reg(self.rng.choice(FLOATS).unwrap()),
            1 => b.get(self.vars[of as usize]),
            2 if !self.kept.is_empty() => {
                self.kept[self.rng.usize(..self.kept.len() / TYPES.len()) * TYPES.len() + of as usize]
            }
            0..4 => self.read(of, b.row()),
            4 => {
                let index = b.and(self.value(Type::Int, depth - 1), 511);
                self.read(of, index)
            }
            5 => b.select(self.value(Type::Bool, depth - 1), self.value(of, depth - 1), self.value(of, depth - 1)),
            6 if of != Type::Int && !self.routines => self.read(of, b.row()),
            6 if of == Type::Float => b.math(&HYPOT, self.value(of, depth - 1), self.value(of, depth - 1)),
            6 if of == Type::Int && self.loops => {
                let set = ByteMask(
                    [(); 4].map(|()| (self.rng.u64(..) >> 60 << self.rng.u32(..60)) ^ -self.rng.i64(0..2) as u64),
                );
                let (from, length) = (b.add(self.columns[7], b.mul(b.row(), 7)), b.rem(self.value(of, depth - 1), 70));
                b.scan(self.rng.choice([Scan::First, Scan::Count, Scan::Marks]).unwrap(), set, from, length)
            }
            6 if of == Type::Int => {
                b.prefix(b.add(self.columns[7], b.mul(b.row(), 7)), b.rem(self.value(of, depth - 1), 12))
            }
            6 => {
                b.call("odd", &[self.value(Type::Int, depth - 1)], [of], |_, args, results| results[0] = args[0] & 1)[0]
            }
            7 | 8 => {
                let all = Unary::ALL.into_iter().filter(|op| *op != Unary::ToBits);
                match self.rng.choice(all.filter(|op| op.result_type(operands) == Some(of)).collect::<Vec<_>>()) {
                    Some(op) => b.unary(op, self.value(operands, depth - 1)),
                    None => self.value(of, depth - 1),
                }
            }
            _ => {
                let all = Binary::ALL.into_iter();
                match self.rng.choice(all.filter(|op| op.result_type(operands) == Some(of)).collect::<Vec<_>>()) {
                    Some(op) => b.binary(op, self.value(operands, depth - 1), self.value(operands, depth - 1)),
                    None => self.value(of, depth - 1),
                }
            }
        }
    }

    fn read(&mut self, of: Type, index: Reg) -> Reg {
        let column = self
            .rng
            .choice((0..ELEMENTS.len()).filter(|column| ELEMENTS[*column].loads_as() == of).collect::<Vec<_>>())
            .unwrap();
        self.b.read(self.b.at(ELEMENTS[column], self.columns[column], index))
    }

    /// A value whose bits are certain: which NaN an operation gives is not.
    fn result(&mut self, of: Type) -> Reg {
        let (b, value) = (self.b, self.value(of, 2));
        if of == Type::Float { b.select(b.is_nan(value), 3.0, value) } else { value }
    }

    fn statements(&mut self, depth: u32) {
        let b = self.b;
        for _ in 0..self.rng.u32(1..4) {
            match self.rng.u32(if depth == 0 { 0..4 } else { 0..9 }) {
                0 | 1 => {
                    let of = self.rng.choice(TYPES).unwrap();
                    b.set(self.vars[of as usize], self.value(of, 3));
                }
                2 => b.exit_if(self.value(Type::Bool, 1), *self.rng.choice(&self.labels).unwrap()),
                3 => b.when(b.and(b.eq(b.row(), self.rng.i64(0..ROWS as i64 * 8)), self.value(Type::Bool, 1)), || {
                    b.fail(&FAULT, &[Detail::Int(self.value(Type::Int, 1))])
                }),
                4 | 5 => {
                    b.begin_if(self.value(Type::Bool, 2));
                    self.statements(depth - 1);
                    b.begin_else();
                    self.statements(depth - 1);
                    b.end();
                }
                6 if self.loops => b.for_range(0, b.and(self.value(Type::Int, 1), 3), |index, label| {
                    b.again_if(self.value(Type::Bool, 1), label);
                    let cell = b.at(Element::I32, b.allocate(b.add(index, 4)), 0);
                    b.store(cell, self.value(Type::Int, 1));
                    b.set(self.vars[Type::Int as usize], b.load(cell));
                    self.inside(label, depth);
                }),
                7 if self.loops => {
                    let (start, total) = (b.and(self.value(Type::Int, 1), 255), self.vars[Type::Int as usize]);
                    b.for_range(start, b.add(start, b.rem(self.value(Type::Int, 1), 12)), |index, label| {
                        let item = self.read(Type::Int, b.add(index, b.and(b.row(), 255)));
                        b.again_if(b.eq(b.and(item, 7), 0), label);
                        b.set(total, b.add(b.mul(total, 3), item));
                    })
                }
                _ => b.block(|label| self.inside(label, depth)),
            }
        }
    }

    /// Statements and effects that `width` values and as many variables live through.
    fn wide_row(&mut self, width: usize, key_words: usize) {
        let b = self.b;
        let types = || TYPES.into_iter().cycle().take(width);
        self.kept = types().map(|of| self.value(of, 2)).collect();
        let vars: Vec<Var> = self.kept.iter().map(|value| b.var(*value)).collect();
        b.for_range(0, b.and(b.row(), 1), |_, _| {
            vars.iter().zip(types()).for_each(|(var, of)| b.set(*var, self.value(of, 0)))
        });
        self.statements(2);
        self.effects(key_words);
        let values = self.kept.iter().copied().chain(vars.iter().map(|var| b.get(*var)));
        let digest = values.fold(b.reg(0), |digest, value| {
            let term = match b.type_of(value) {
                Type::Bool => b.count_if(value),
                Type::Int => value,
                Type::Float => b.count_if(b.lt(value, 0.25)),
            };
            b.add(b.mul(digest, 3), term)
        });
        b.append(b.output(Element::I64), digest);
    }

    fn inside(&mut self, label: Label, depth: u32) {
        self.labels.push(label);
        self.statements(depth - 1);
        self.labels.pop();
    }

    fn effects(&mut self, key_words: usize) {
        let b = self.b;
        for element in ELEMENTS {
            if self.rng.bool() {
                b.append(b.output(element), self.result(element.loads_as()));
            }
        }
        b.append_bytes(b.output(Element::U8), b.add(self.columns[1], b.row()), b.and(self.value(Type::Int, 1), 47));
        let record = b.group((0..key_words).map(|_| self.value(Type::Int, 1)).collect());
        for (word, fold) in (key_words as u32..).zip([Fold::Add, Fold::MaxUnsigned, Fold::Or, Fold::Xor, Fold::AddWide])
        {
            let value = if self.rng.bool() { b.count_if(self.value(Type::Bool, 1)) } else { self.result(Type::Int) };
            let taken = if self.rng.bool() { b.reg(true) } else { self.value(Type::Bool, 1) };
            b.when(taken, || b.accumulate(fold, record, word, value));
        }
        // Small whole numbers, whose sum is the same in any order.
        b.accumulate(
            Fold::Add,
            record,
            key_words as u32 + 6,
            b.unary(Unary::ToFloat, b.and(self.value(Type::Int, 1), 1023)),
        );
    }
}

fn build(seed: u64, key_words: usize, routines: bool) -> Builder {
    let b = Builder::default();
    let columns = ELEMENTS.map(|_| b.param()).to_vec();
    let vars = TYPES.map(|of| b.var(b.zero(of))).to_vec();
    let mut generator = Generator {
        b: &b,
        rng: Rng::with_seed(seed),
        columns,
        vars,
        labels: Vec::new(),
        kept: Vec::new(),
        loops: seed.is_multiple_of(4),
        routines,
    };
    b.block(|row| {
        generator.labels.push(row);
        if routines && seed.is_multiple_of(20) {
            generator.wide_row(if seed.is_multiple_of(40) { 1200 } else { 300 }, key_words);
        } else {
            generator.statements(2);
            generator.effects(key_words);
        }
    });
    b
}

/// Edge values, or for some seeds only small ones, which take the quick paths.
fn column(rng: &mut Rng, element: Element) -> Vec<u64> {
    let tame = rng.bool();
    let word = |_| match (element, rng.u32(0..3)) {
        (Element::F64, 0) if !tame => rng.choice(FLOATS).unwrap().to_bits(),
        (Element::F64, _) => (rng.f64() * 200.0 - 100.0).to_bits(),
        (Element::I64, _) if tame => rng.i64(1..1000) as u64,
        (Element::I64, 0) => rng.choice(INTS).unwrap() as u64,
        _ => rng.u64(..),
    };
    (0..ROWS + 8).map(word).collect()
}

#[derive(Debug, PartialEq)]
struct Finished {
    outputs: Vec<(Vec<u128>, usize)>,
    records: Vec<Vec<u64>>,
}

struct Trial {
    columns: [BoundColumn; 10],
    key_words: usize,
    program: Program,
}

impl Trial {
    fn new(seed: u64, routines: bool) -> Trial {
        let mut rng = Rng::with_seed(seed);
        let bind = |words: Vec<u64>| {
            BoundColumn::new(
                &Int64Array::from_iter_values(words.into_iter().map(|word| word as i64)),
                &Shape::Int,
                false,
            )
        };
        let columns = ELEMENTS.map(|element| bind(column(&mut rng, element)).unwrap());
        let key_words = [0, 0, 1, 2, 3, 5][rng.usize(0..6)];
        Trial { columns, key_words, program: build(seed, key_words, routines).finish().unwrap() }
    }

    fn run<E>(&self, run: impl FnOnce(&mut Machine) -> Result<(), E>) -> Result<Finished, E> {
        let mut machine = Machine { groups: Groups::new(self.key_words, 7), ..Machine::default() };
        run(&mut machine)?;
        let mut records: Vec<_> = machine.groups.records().map(<[u64]>::to_vec).collect();
        records.sort();
        Ok(Finished { outputs: machine.outputs.iter_mut().map(|output| output.take()).collect(), records })
    }

    fn on_cpu(&self, backend: Backend, first_row: usize) -> Result<Finished, Halt> {
        let (executable, params) =
            (Executable::new(self.program.clone(), backend), Params::of(&self.columns).words(&self.program.code));
        // SAFETY: every column is longer than any index that the programs compute.
        self.run(|machine| unsafe { executable.run(&params, first_row..ROWS, 0, machine) })
    }
}

#[test]
fn every_cpu_back_end_agrees_with_the_interpreter() {
    let mut failures = 0;
    for seed in 0..SEEDS {
        let trial = Trial::new(seed, true);
        let expected = trial.on_cpu(Backend::Interpreter, 3);
        failures += u64::from(expected.is_err());
        for backend in Backend::all() {
            assert!(trial.on_cpu(backend, 3) == expected, "seed {seed} on {backend:?}:\n{}", trial.program);
        }
    }
    assert!((1..SEEDS / 2).contains(&failures), "{failures} programs failed, so one outcome is hardly tested");
}

#[test]
fn simplifying_a_program_keeps_its_meaning() {
    for seed in 0..SEEDS {
        let simple = Trial::new(seed, true);
        let built = Trial { program: build(seed, simple.key_words, true).into_program(), ..Trial::new(seed, true) };
        let (found, mut expected) = (simple.on_cpu(Backend::Interpreter, 0), built.on_cpu(Backend::Interpreter, 0));
        // Bits that are all true may be left out.
        if let (Ok(found), Ok(expected), Element::Bit) = (&found, &mut expected, built.program.code.outputs[0]) {
            let (words, length) = &expected.outputs[0];
            if found.outputs[0].1 == 0 && words.iter().map(|word| word.count_ones() as usize).sum::<usize>() == *length
            {
                expected.outputs[0] = Default::default();
            }
        }
        assert!(found == expected, "seed {seed}:\n{}\nbecame\n{}", built.program, simple.program);
    }
}

/// A device gives the interpreter's results, and declines exactly the batches that fail.
fn device_agrees_with_the_interpreter(api: Api) {
    let device = match api.device() {
        Ok(device) => device,
        Err(why) if std::env::var_os("FIRESTEEL_TEST_NEEDS_DEVICES").is_none() => return eprintln!("skipped: {why}"),
        Err(why) => panic!("{why}"),
    };
    let mut compared = 0;
    for seed in 0..DEVICE_SEEDS {
        let trial = Trial::new(seed, false);
        if device.accepts(&trial.program, false).is_err() {
            continue;
        }
        let kernel = DeviceKernel::new(device, &trial.program, false)
            .unwrap_or_else(|declined| panic!("seed {seed}: {declined:?}"));
        // SAFETY: as on the CPU.
        let found = trial
            .run(|machine| unsafe { kernel.run(&trial.columns.each_ref(), ROWS, machine, &mut Default::default()) });
        let declined = found.as_ref().err().cloned();
        assert!(
            found.ok() == trial.on_cpu(Backend::Interpreter, 0).ok(),
            "seed {seed} on {device}, {declined:?}:\n{}",
            trial.program
        );
        compared += 1;
    }
    assert!(compared > 0, "{device} took none of the programs");
}

#[test]
fn cuda_agrees_with_the_interpreter() {
    device_agrees_with_the_interpreter(Api::Cuda);
}

#[test]
fn wgpu_agrees_with_the_interpreter() {
    device_agrees_with_the_interpreter(Api::Wgpu);
}
