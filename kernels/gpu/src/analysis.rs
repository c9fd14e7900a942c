//! What a program needs of a device, and how its effects are laid out there.

use firesteel_ir::{Binary, Context, Element, Fold, Op, Program, Reg, Statement, Type};
use foldhash::HashMap;

use crate::Declined;
use crate::source::{SINGLES, binary_on_floats, unary_on_floats};

/// Drivers inline everything, and take minutes over much longer kernels.
const MAX_STATEMENTS: usize = 1500;
/// On a device a scan is a loop.
const STATEMENTS_PER_SCAN: usize = 40;

pub(crate) struct Analysis {
    /// The registers that hold a record's address, which exists only on the host.
    pub records: HashMap<Reg, Record>,
    pub key_words: usize,
    /// Accumulators of the one record and of the state, which each thread keeps to itself.
    pub totals: Vec<Cell>,
    /// Accumulators of keyed groups, in a table that all threads share.
    pub cells: Vec<Cell>,
    /// For each output, the counter of its elements; None if each row appends exactly one.
    pub counter_of: Vec<Option<usize>>,
    pub counters: usize,
    /// Outputs that nothing appends to stay empty.
    pub is_written: Vec<bool>,
    pub allocates: bool,
    /// The operations on floats that devices differ in, by their names in the source.
    pub float_operations: Vec<String>,
    pub calls_math: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Record {
    Keyed,
    Single,
    /// At this word of the machine's state.
    State(u32),
}

/// One word of an accumulator on the device. A 128-bit sum is two: of the low and of the high halves.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Cell {
    pub record: Record,
    pub word: u32,
    pub fold: Fold,
    pub of: Type,
    pub is_high_half: bool,
}

impl Analysis {
    pub fn of(program: &Program) -> Result<Analysis, Declined> {
        let code = &program.code;
        let mut statements = 0;
        Statement::walk(&code.body, &mut |statement| {
            statements += if matches!(statement, Statement::Let(_, Op::Scan { .. })) { STATEMENTS_PER_SCAN } else { 1 }
        });
        if statements > MAX_STATEMENTS {
            return Err(Declined::always(format!("its kernel has more than {MAX_STATEMENTS} statements")));
        }
        let analysis = Analysis {
            records: HashMap::default(),
            key_words: 0,
            totals: Vec::new(),
            cells: Vec::new(),
            counter_of: Vec::new(),
            counters: 0,
            is_written: Vec::new(),
            allocates: false,
            float_operations: Vec::new(),
            calls_math: false,
        };
        let mut walk = Walk {
            program,
            analysis,
            literals: HashMap::default(),
            sites: vec![Vec::new(); code.outputs.len()],
            runs: 0,
        };
        for (reg, op) in &code.invariants {
            match op {
                Op::Literal(bits) => _ = walk.literals.insert(*reg, *bits),
                Op::Context(Context::State) => _ = walk.analysis.records.insert(*reg, Record::State(0)),
                _ => {}
            }
        }
        walk.block(&code.body, 0, true)?;
        Ok(walk.finish())
    }

    /// Each output that has a counter, with that counter.
    pub fn counted_outputs(&self) -> impl Iterator<Item = (usize, usize)> {
        self.counter_of.iter().enumerate().filter_map(|(output, counter)| Some((output, (*counter)?)))
    }
}

struct Walk<'a> {
    program: &'a Program,
    analysis: Analysis,
    literals: HashMap<Reg, u64>,
    /// For each output, the runs that append to it. A run is statements that execute equally often,
    /// and run 0 once a row.
    sites: Vec<Vec<usize>>,
    runs: usize,
}

impl Walk<'_> {
    fn block(&mut self, statements: &[Statement], mut run: usize, unconditional: bool) -> Result<(), Declined> {
        for statement in statements {
            match statement {
                Statement::Call { routine, .. } if unconditional => {
                    return Err(Declined::always(format!(
                        "{} runs only on the CPU",
                        self.program.routines[*routine as usize].name
                    )));
                }
                // A row that gets here is flagged.
                Statement::Call { .. } | Statement::Fail(..) => return Ok(()),
                Statement::Append(output, _) => self.sites[output.index()].push(run),
                Statement::AppendBytes { output, .. } => {
                    let own = self.new_run();
                    self.sites[output.index()].push(own);
                }
                _ => {}
            }
            self.note(statement)?;
            for inner in statement.blocks().into_iter().filter(|inner| !Statement::always_fails(inner)) {
                let inner_run = self.new_run();
                self.block(inner, inner_run, unconditional && !matches!(statement, Statement::If(..)))?;
            }
            if Statement::can_leave(std::slice::from_ref(statement)) {
                run = self.new_run();
            }
        }
        Ok(())
    }

    fn note(&mut self, statement: &Statement) -> Result<(), Declined> {
        let (code, analysis) = (&self.program.code, &mut self.analysis);
        match statement {
            Statement::Let(reg, Op::Binary(Binary::Add, base, offset))
                if analysis.records.get(base) == Some(&Record::State(0)) && self.literals.contains_key(offset) =>
            {
                analysis.records.insert(*reg, Record::State((self.literals[offset] / 8) as u32));
                return Ok(());
            }
            Statement::Accumulate { fold, record, word, value } if analysis.records.contains_key(record) => {
                let cell = Cell {
                    record: analysis.records[record],
                    word: *word,
                    fold: *fold,
                    of: code.type_of(*value),
                    is_high_half: false,
                };
                let cells = if cell.record == Record::Keyed { &mut analysis.cells } else { &mut analysis.totals };
                if !cells.contains(&cell) {
                    cells.push(cell);
                    cells.extend((*fold == Fold::AddWide).then_some(Cell { is_high_half: true, ..cell }));
                }
                analysis.float_operations.extend((cell.of == Type::Float).then(|| "add_float".to_owned()));
                return Ok(());
            }
            Statement::Let(reg, Op::Group(key)) => {
                analysis.key_words = key.len();
                analysis.records.insert(*reg, if key.is_empty() { Record::Single } else { Record::Keyed });
            }
            Statement::Let(_, Op::Allocate(_)) => analysis.allocates = true,
            Statement::Let(_, Op::Math(..)) => analysis.calls_math = true,
            _ => {}
        }
        let singles = |element| (element == Element::F32).then(|| SINGLES.to_owned());
        analysis.float_operations.extend(match statement {
            Statement::Let(_, Op::Read(at) | Op::Load(at)) | Statement::Store(at, _) => singles(at.element),
            Statement::Append(output, _) => singles(code.outputs[output.index()]),
            Statement::Let(_, Op::Unary(op, a)) => unary_on_floats(*op, code.type_of(*a)),
            Statement::Let(_, Op::Binary(op, a, _)) => binary_on_floats(*op, code.type_of(*a)),
            _ => None,
        });
        let mut uses_record = matches!(statement, Statement::Accumulate { .. });
        statement.for_each_operand(|reg| uses_record |= analysis.records.contains_key(&reg));
        if uses_record { Err(Declined::always("it keeps state that depends on the order of its rows")) } else { Ok(()) }
    }

    fn new_run(&mut self) -> usize {
        self.runs += 1;
        self.runs
    }

    /// Outputs that are appended to in the same runs have the same length, and share a counter.
    fn finish(self) -> Analysis {
        let mut distinct: Vec<&Vec<usize>> = Vec::new();
        let counters = self.sites.iter().map(|runs| {
            (!runs.is_empty() && runs[..] != [0]).then(|| {
                distinct.iter().position(|known| *known == runs).unwrap_or_else(|| {
                    distinct.push(runs);
                    distinct.len() - 1
                })
            })
        });
        let counter_of = counters.collect();
        Analysis {
            counter_of,
            counters: distinct.len(),
            is_written: self.sites.iter().map(|runs| !runs.is_empty()).collect(),
            ..self.analysis
        }
    }
}
