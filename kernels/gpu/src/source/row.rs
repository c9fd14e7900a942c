//! Prints the function that runs one row.
//!
//! Neither dialect has labelled exits. A block is a loop that runs once; a jump past the innermost
//! loop sets `jump` and breaks, and each loop that it passes looks at that.

use std::fmt::Write;

use firesteel_ir::{Address, Context, Element, Fold, Label, Op, Program, Reg, Scan, Statement, Type, snake_case};
use foldhash::HashMap;

use super::{Positions, function_name};
use crate::analysis::{Analysis, Cell, Record};

pub(super) fn print(program: &Program, analysis: &Analysis, positions: &Positions) -> String {
    let code = &program.code;
    let mut printer =
        Printer { program, analysis, positions, inline: HashMap::default(), labels: Vec::new(), text: String::new() };
    for (output, _) in analysis.counted_outputs() {
        printer.line(format!("var<private> next{output}: W;"));
    }
    for index in 0..analysis.totals.len() {
        printer.line(format!("var<private> total{index}: W;"));
    }
    printer.find_group();
    printer.line("fn run_row(row: W) {\nlet writing = header_word(HEADER_WRITING) != 0lu;\nvar jump = 0u;".into());
    let mut params = Positions::PARAMS..;
    for (reg, op) in &code.invariants {
        let position = match *op {
            Op::Literal(bits) => {
                printer.inline.insert(*reg, literal(code.type_of(*reg), bits));
                continue;
            }
            Op::Param(_) => format!("{}lu", params.next().unwrap_or_default()),
            Op::Constant(index) => format!("{}lu", positions.constants + index as usize),
            Op::Context(Context::Partition) => "HEADER_PARTITION".to_owned(),
            _ => continue,
        };
        printer.line(format!("let r{} = header_word({position});", reg.0));
    }
    for (index, of) in code.vars.iter().enumerate() {
        printer.line(format!("var v{index} = {};", literal(*of, 0)));
    }
    printer.statements(&code.body);
    printer.text + "}\n"
}

fn literal(of: Type, bits: u64) -> String {
    if of == Type::Bool { (bits != 0).to_string() } else { format!("{bits:#x}lu") }
}

/// The function that folds a value into a cell.
pub(super) fn fold_name(cell: &Cell) -> &'static str {
    match (cell.fold, cell.of) {
        (Fold::Add, Type::Float) => "add_float",
        (Fold::Add | Fold::AddWide, _) => "add_int",
        (Fold::MaxUnsigned, _) => "max_int",
        (Fold::Or, _) => "or_int",
        (Fold::Xor, _) => "xor_int",
    }
}

struct Printer<'a> {
    program: &'a Program,
    analysis: &'a Analysis,
    positions: &'a Positions,
    /// Literals, which print in place of their registers.
    inline: HashMap<Reg, String>,
    labels: Vec<Label>,
    text: String,
}

impl Printer<'_> {
    /// A slot's words are claimed one by one, so it ends up holding the whole key of one row and
    /// no thread ever waits for another.
    fn find_group(&mut self) {
        let words = self.analysis.key_words;
        if words == 0 {
            return;
        }
        let each =
            |print: &dyn Fn(usize) -> String, separator| (0..=words).map(print).collect::<Vec<_>>().join(separator);
        let hash = (0..=words).fold("0lu".to_owned(), |hash, word| format!("mix_word({hash}, key{word})"));
        self.line(format!(
            "fn find_group({}) -> W {{\nlet hash = {hash};\nvar probe = 0lu;\nloop {{\nif (probe == MAX_PROBES) {{ flag(FLAG_TABLE); break; }}\n\
             let record = (((hash >> 32u) + probe) & (header_word(HEADER_SLOTS) - 1lu)) * {}lu;\nvar found = true;\n{}\n\
             if (found) {{ return record + {}lu; }}\nprobe = probe + 1lu;\n}}\nreturn 0lu;\n}}",
            each(&|word| format!("key{word}: W"), ", "),
            words + 1 + self.analysis.cells.len(),
            each(&|word| format!("if (found) {{ found = claim(record + {word}lu, stored_key(key{word})); }}"), "\n"),
            words + 1,
        ));
    }

    fn statements(&mut self, statements: &[Statement]) {
        if Statement::always_fails(statements) {
            return self.line("flag(FLAG_FAILED); return;".into());
        }
        for statement in statements {
            match statement {
                Statement::Call { .. } => return self.line("flag(FLAG_ROUTINE); return;".into()),
                other => self.statement(other),
            }
        }
    }

    fn statement(&mut self, statement: &Statement) {
        let line = match statement {
            Statement::Let(reg, Op::Group(key)) if !key.is_empty() => {
                format!("var r{0} = 0lu;\nif (writing) {{ r{0} = find_group(replica, {1}); }}", reg.0, self.list(key))
            }
            Statement::Let(reg, _) if self.analysis.records.contains_key(reg) => return,
            Statement::Let(reg, Op::Allocate(bytes)) => {
                format!("let r{0} = allocate({1});\nif (r{0} == 0lu) {{ return; }}", reg.0, self.reg(*bytes))
            }
            Statement::Let(reg, op) => format!("let r{} = {};", reg.0, self.op(*reg, op)),
            Statement::Set(var, value) => format!("v{} = {};", var.0, self.reg(*value)),
            Statement::If(condition, then, otherwise) => {
                self.line(format!("if ({}) {{", self.reg(*condition)));
                self.statements(then);
                self.line("} else {".into());
                self.statements(otherwise);
                "}".to_owned()
            }
            Statement::Block(label, body) | Statement::Loop(label, body) => {
                return self.labelled(statement, *label, body);
            }
            Statement::Exit(label) if self.labels.last() == Some(label) => "break;".to_owned(),
            Statement::Again(label) if self.labels.last() == Some(label) => "continue;".to_owned(),
            Statement::Exit(label) => format!("jump = {}u; break;", exit_code(*label)),
            Statement::Again(label) => format!("jump = {}u; break;", exit_code(*label) + 1),
            Statement::Fail(..) | Statement::Call { .. } => "flag(FLAG_FAILED); return;".to_owned(),
            Statement::Store(at, value) => {
                format!("store({}, {}lu, {});", self.address(at), at.element.bytes(), self.stored(at.element, *value))
            }
            Statement::Copy { to, from, length, .. } => format!("copy_bytes({});", self.list(&[*to, *from, *length])),
            Statement::Append(output, value) => {
                let element = self.program.code.outputs[output.index()];
                let place = format!("{} * {}lu", self.position(output.index()), element.bytes());
                format!(
                    "if (writing) {{ put({place}, {}lu, {}); }}{}",
                    element.bytes(),
                    self.stored(element, *value),
                    self.advance(output.index(), "1lu")
                )
            }
            Statement::AppendBytes { output, from, length } => {
                let (place, length) = (self.position(output.index()), self.reg(*length));
                format!(
                    "if (writing) {{ put_bytes({place}, {}, {length}); }}{}",
                    self.reg(*from),
                    self.advance(output.index(), &length)
                )
            }
            Statement::Accumulate { record, word, value, .. } => self.accumulate(*record, *word, *value),
        };
        self.line(line);
    }

    fn labelled(&mut self, statement: &Statement, label: Label, body: &[Statement]) {
        self.line("loop {".into());
        self.labels.push(label);
        self.statements(body);
        self.labels.pop();
        self.line(if matches!(statement, Statement::Block(..)) { "break;\n}" } else { "}" }.into());
        if let Some(outer) = self.labels.last().filter(|_| Statement::can_leave(std::slice::from_ref(statement))) {
            let code = exit_code(*outer);
            self.line(format!("if (jump == {}u) {{ jump = 0u; continue; }}", code + 1));
            self.line(format!("if (jump != 0u) {{ if (jump == {code}u) {{ jump = 0u; }} break; }}"));
        }
    }

    fn op(&self, reg: Reg, op: &Op) -> String {
        let mut operands = Vec::new();
        op.for_each_operand(|operand| operands.push(operand));
        let (code, operands) = (&self.program.code, self.list(&operands));
        match op {
            Op::Row => "row".to_owned(),
            Op::Select(..) if code.type_of(reg) == Type::Bool => format!("pick_bool({operands})"),
            Op::Select(..) => format!("pick({operands})"),
            Op::Math(function, ..) if matches!(function.name, "pow" | "atan2" | "fmod" | "hypot") => {
                format!("MATH2({}, {operands})", function.name)
            }
            Op::Math(function, a, _) => format!("MATH1({}, {})", function.name, self.reg(*a)),
            Op::Read(at) | Op::Load(at) if at.element == Element::Bit => format!("load_bit({operands})"),
            Op::Read(at) | Op::Load(at) if at.element == Element::F32 => {
                format!("from_single(load_u32({}))", self.address(at))
            }
            Op::Read(at) | Op::Load(at) if at.element.bytes() == 8 => format!("load_u64({})", self.address(at)),
            Op::Read(at) | Op::Load(at) => format!("load_{}({})", snake_case(at.element), self.address(at)),
            Op::Prefix { .. } => format!("prefix({operands})"),
            Op::Scan { scan, set, .. } => {
                let words = set.0.map(|word| literal(Type::Int, word)).join(", ");
                format!("scan({operands}, {}, {}, {words})", *scan == Scan::First, *scan == Scan::Marks)
            }
            Op::Get(var) => format!("v{}", var.0),
            Op::Interrupted => "is_out_of_fuel()".to_owned(),
            Op::Unary(op, a) => format!("{}({operands})", function_name(op, code.type_of(*a))),
            Op::Binary(op, a, _) => format!("{}({operands})", function_name(op, code.type_of(*a))),
            _ => unreachable!("the other operations are printed as statements"),
        }
    }

    fn accumulate(&self, record: Reg, word: u32, value: Reg) -> String {
        let target = self.analysis.records[&record];
        let cells = if target == Record::Keyed { &self.analysis.cells } else { &self.analysis.totals };
        let updates = cells.iter().enumerate().filter(|(_, cell)| (cell.record, cell.word) == (target, word)).map(
            |(index, cell)| {
                let (fold, whole) = (fold_name(cell), self.reg(value));
                let value = match (cell.fold, cell.is_high_half) {
                    (Fold::AddWide, false) => format!("and_int({whole}, 0xfffffffflu)"),
                    (Fold::AddWide, true) => format!("shift_right_int({whole}, 32lu)"),
                    _ => whole,
                };
                match target {
                    Record::Keyed => format!("table_{fold}(r{} + {index}lu, {value});", record.0),
                    _ => format!("total{index} = {fold}(total{index}, {value});"),
                }
            },
        );
        format!("if (writing) {{ {} }}", updates.collect::<Vec<_>>().join(" "))
    }

    /// The next element of an output, counted from the start of the results.
    fn position(&self, output: usize) -> String {
        let index = self.analysis.counter_of[output].map_or("row".to_owned(), |_| format!("next{output}"));
        format!("(header_word({}lu) + {index})", self.positions.outputs + output)
    }

    fn advance(&self, output: usize, by: &str) -> String {
        self.analysis.counter_of[output].map_or(String::new(), |_| format!("\nnext{output} = next{output} + {by};"))
    }

    fn stored(&self, element: Element, value: Reg) -> String {
        match element {
            Element::Bit => format!("pick({}, 1lu, 0lu)", self.reg(value)),
            Element::F32 => format!("to_single({})", self.reg(value)),
            _ => self.reg(value),
        }
    }

    fn address(&self, at: &Address) -> String {
        format!("address({}, {}, {}lu, {}lu)", self.reg(at.base), self.reg(at.index), at.stride, at.offset)
    }

    fn list(&self, regs: &[Reg]) -> String {
        regs.iter().map(|reg| self.reg(*reg)).collect::<Vec<_>>().join(", ")
    }

    fn reg(&self, reg: Reg) -> String {
        self.inline.get(&reg).cloned().unwrap_or_else(|| format!("r{}", reg.0))
    }

    fn line(&mut self, line: String) {
        _ = writeln!(self.text, "{line}");
    }
}

/// What `jump` holds on the way out of a label; one more is on the way to its top.
fn exit_code(label: Label) -> u32 {
    label.0 * 2 + 1
}
