//! The frame and the control flow of row code.

use std::mem::offset_of;

use cranelift_codegen::ir::condcodes::IntCC;
use cranelift_codegen::ir::{AbiParam, Block, Function, InstBuilder, MemFlagsData, Signature, StackSlot, Value, types};
use cranelift_codegen::isa::TargetFrontendConfig;
use cranelift_frontend::{FunctionBuilder, FunctionBuilderContext, Variable};
use firesteel_ir::{Code, Op, Reg, Statement, Type};

use super::memory::Total;
use super::parked::Home;
use super::runtime::{Frame, STOPPED};
use super::speculate::is_worthwhile;

pub(super) const FLAGS: MemFlagsData = MemFlagsData::new().with_notrap();

pub(super) struct Emitter<'a> {
    pub f: FunctionBuilder<'a>,
    pub code: &'a Code,
    pub frame: Value,
    pub row: Variable,
    pub regs: Vec<Option<Value>>,
    pub literals: Vec<Option<u64>>,
    /// For an integer that is a small constant away from another value, that value and the constant.
    pub displaced: Vec<Option<(Value, i64)>>,
    /// For a register that negates another, that one.
    pub negations: Vec<Option<Reg>>,
    /// For a register that is kept on the stack, its place there.
    pub parked: Vec<Option<StackSlot>>,
    pub parked_frame: Option<StackSlot>,
    pub vars: Vec<Home>,
    /// Accumulators of an aggregate without keys, which stay in registers until the code returns.
    pub totals: Vec<Total>,
    /// For each label, where `Again` and `Exit` go.
    pub labels: Vec<Option<(Block, Block)>>,
    /// Takes the status to return.
    finish: Block,
    /// Whether the current block has not yet jumped.
    pub open: bool,
    cold: bool,
}

pub(super) fn function(code: &Code, parked: &[Reg], function: &mut Function, target: TargetFrontendConfig) {
    function.signature.params = vec![AbiParam::new(types::I64); 3];
    function.signature.returns = vec![AbiParam::new(types::I64)];
    let mut context = FunctionBuilderContext::new();
    let mut f = FunctionBuilder::new(function, &mut context);
    let (entry, finish) = (f.create_block(), f.create_block());
    f.append_block_params_for_function_params(entry);
    f.append_block_param(finish, types::I64);
    f.switch_to_block(entry);
    let &[frame, start, end] = f.block_params(entry) else { unreachable!("three parameters") };
    let row = f.declare_var(types::I64);
    f.def_var(row, start);
    let (regs, literals, labels) =
        (vec![None; code.regs.len()], vec![None; code.regs.len()], vec![None; code.labels as usize]);
    let mut emitter = Emitter {
        f,
        code,
        frame,
        row,
        regs,
        literals,
        negations: vec![None; code.regs.len()],
        displaced: vec![None; code.regs.len()],
        parked: vec![None; code.regs.len()],
        parked_frame: None,
        vars: Vec::new(),
        totals: Vec::new(),
        labels,
        finish,
        open: true,
        cold: false,
    };
    emitter.choose_homes(parked);
    emitter.all_rows(end);
    emitter.f.seal_all_blocks();
    emitter.f.finalize(target);
}

pub(super) fn machine_type(of: Type) -> types::Type {
    match of {
        Type::Bool => types::I8,
        Type::Int => types::I64,
        Type::Float => types::F64,
    }
}

impl Emitter<'_> {
    fn all_rows(&mut self, end: Value) {
        let code = self.code;
        for (reg, op) in &code.invariants {
            let statement = Statement::Let(*reg, op.clone());
            self.fetch_operands(&statement);
            self.statement(&statement);
        }
        self.start_totals();
        let (each_row, done) = (self.block(), self.block());
        let test_row = |emitter: &mut Emitter, row: Value| {
            let more = emitter.f.ins().icmp(IntCC::UnsignedLessThan, row, end);
            emitter.f.ins().brif(more, each_row, &[], done, &[]);
        };
        let first = self.f.use_var(self.row);
        test_row(self, first);
        self.enter(each_row);
        // Without this, what a variable held would be carried from row to row.
        for (home, of) in self.vars.clone().into_iter().zip(&code.vars) {
            let zero = self.literal(*of, 0);
            self.write(home, zero);
        }
        if code
            .any_statement(|statement| matches!(statement, Statement::Call { .. } | Statement::Let(_, Op::Allocate(_))))
        {
            self.reset_scratch();
        }
        self.statements(&code.body, None);
        if self.open {
            let row = self.f.use_var(self.row);
            let next = self.f.ins().iadd_imm_s(row, 1);
            self.f.def_var(self.row, next);
            test_row(self, next);
        }
        self.enter(done);
        self.leave(0);

        self.enter(self.finish);
        let (status, row) = (self.f.block_params(self.finish)[0], self.f.use_var(self.row));
        let frame = self.frame();
        self.f.ins().store(FLAGS, row, frame, offset_of!(Frame, row) as i32);
        self.store_totals();
        self.f.ins().return_(&[status]);
    }

    /// `tail` is the jump that does the same as reaching the end of `statements`.
    pub fn statements(&mut self, statements: &[Statement], tail: Option<&Statement>) {
        for (index, statement) in statements.iter().enumerate() {
            let rest = &statements[index + 1..];
            if !self.open {
                return;
            }
            self.fetch_operands(statement);
            match statement {
                Statement::If(skip, then, otherwise)
                    if otherwise.is_empty() && then.last().is_some() && then.last() == tail =>
                {
                    let leaving = &then[..then.len() - 1];
                    if is_worthwhile(self.code, &[leaving, rest]) {
                        return self.speculate_both(self.reg(*skip), leaving, rest, None);
                    }
                    self.branch(*skip, then, otherwise, None);
                }
                Statement::If(condition, then, otherwise)
                    if !Statement::always_fails(then) && is_worthwhile(self.code, &[then, otherwise]) =>
                {
                    self.speculate_both(self.reg(*condition), then, otherwise, None)
                }
                Statement::If(condition, then, otherwise) => {
                    self.branch(*condition, then, otherwise, tail.filter(|_| rest.is_empty()))
                }
                other => self.statement(other),
            }
        }
    }

    fn fetch_operands(&mut self, statement: &Statement) {
        statement.for_each_operand(|reg| self.fetch(reg));
    }

    fn statement(&mut self, statement: &Statement) {
        match statement {
            Statement::Let(reg, op) => {
                self.define(*reg, op);
                self.park(*reg);
            }
            Statement::Set(var, value) => self.write(self.vars[var.index()], self.reg(*value)),
            Statement::Block(label, body) => {
                let after = self.block();
                self.labels[label.index()] = Some((after, after));
                self.statements(body, Some(&Statement::Exit(*label)));
                self.continue_at(after);
            }
            Statement::Loop(label, body) => self.repeat(*label, body),
            Statement::Again(label) => self.jump(self.labels[label.index()].expect("verified").0),
            Statement::Exit(label) => self.jump(self.labels[label.index()].expect("verified").1),
            Statement::Fail(failure, operands) => {
                self.pass_words(operands);
                self.leave(u64::from(*failure) + 1);
            }
            effect => self.effect(effect, None),
        }
    }

    fn branch(&mut self, condition: Reg, then: &[Statement], otherwise: &[Statement], tail: Option<&Statement>) {
        match self.negations[condition.index()] {
            Some(inverse) => self.branch_on(self.reg(inverse), otherwise, then, tail),
            None => self.branch_on(self.reg(condition), then, otherwise, tail),
        }
    }

    fn branch_on(&mut self, condition: Value, then: &[Statement], otherwise: &[Statement], tail: Option<&Statement>) {
        let (after, was_cold) = (self.block(), self.cold);
        let targets = [then, otherwise].map(|side| if side.is_empty() { after } else { self.block() });
        self.f.ins().brif(condition, targets[0], &[], targets[1], &[]);
        for (side, target) in [then, otherwise].into_iter().zip(targets).filter(|(side, _)| !side.is_empty()) {
            self.cold = was_cold || Statement::always_fails(side);
            if self.cold {
                self.f.set_cold_block(target);
            }
            self.enter(target);
            self.statements(side, tail);
            self.jump(after);
        }
        self.cold = was_cold;
        self.enter(after);
    }

    fn speculate_both(&mut self, condition: Value, then: &[Statement], otherwise: &[Statement], outer: Option<Value>) {
        let inverse = self.f.ins().bxor_imm_u(condition, 1);
        for (side, taken) in [(then, condition), (otherwise, inverse)] {
            let active = outer.map_or(taken, |outer| self.f.ins().band(outer, taken));
            if Statement::always_fails(side) {
                self.branch_on(active, side, &[], None);
            } else {
                self.speculate(side, active);
            }
        }
    }

    /// Runs `statements` for every row, with their effects only where `active`.
    fn speculate(&mut self, statements: &[Statement], active: Value) {
        for statement in statements {
            self.fetch_operands(statement);
            match statement {
                Statement::Set(var, value) => {
                    let home = self.vars[var.index()];
                    let old = self.read(home);
                    let merged = self.select(active, self.reg(*value), old);
                    self.write(home, merged);
                }
                Statement::If(condition, then, otherwise) => {
                    self.speculate_both(self.reg(*condition), then, otherwise, Some(active))
                }
                Statement::Accumulate { .. } => self.effect(statement, Some(active)),
                other => self.statement(other),
            }
        }
    }

    pub fn reg(&self, reg: Reg) -> Value {
        self.regs[reg.index()].expect("verified")
    }

    pub fn block(&mut self) -> Block {
        let block = self.f.create_block();
        if self.cold {
            self.f.set_cold_block(block);
        }
        block
    }

    pub fn enter(&mut self, block: Block) {
        self.f.switch_to_block(block);
        self.open = true;
    }

    pub fn jump(&mut self, block: Block) {
        if std::mem::take(&mut self.open) {
            self.f.ins().jump(block, &[]);
        }
    }

    pub fn continue_at(&mut self, block: Block) {
        self.jump(block);
        self.enter(block);
    }

    fn leave(&mut self, status: u64) {
        let status = self.int(status as i64);
        self.f.ins().jump(self.finish, &[status.into()]);
        self.open = false;
    }

    /// The value of `usual`, unless `rare` holds, when it is that of `otherwise`.
    pub fn rarely(
        &mut self,
        rare: Value,
        usual: impl FnOnce(&mut Self) -> Value,
        otherwise: impl FnOnce(&mut Self) -> Value,
    ) -> Value {
        let (fast, slow, after) = (self.block(), self.f.create_block(), self.block());
        self.f.set_cold_block(slow);
        self.f.ins().brif(rare, slow, &[], fast, &[]);
        self.enter(fast);
        let value = usual(self);
        let result = self.f.append_block_param(after, self.f.func.dfg.value_type(value));
        self.f.ins().jump(after, &[value.into()]);
        let was_cold = std::mem::replace(&mut self.cold, true);
        self.enter(slow);
        let value = otherwise(self);
        self.f.ins().jump(after, &[value.into()]);
        self.cold = was_cold;
        self.enter(after);
        result
    }

    /// Calls a C function of integers or floats that returns one of the first argument's type.
    pub fn call(&mut self, function: *const (), args: &[Value]) -> Value {
        let mut signature = Signature::new(self.f.func.signature.call_conv);
        signature.params = args.iter().map(|arg| AbiParam::new(self.f.func.dfg.value_type(*arg))).collect();
        signature.returns = vec![signature.params[0]];
        let (signature, address) = (self.f.import_signature(signature), self.int(function as i64));
        let call = self.f.ins().call_indirect(signature, address, args);
        self.f.inst_results(call)[0]
    }

    /// Calls a helper that takes the frame, and returns from the code if that stops.
    pub fn call_helper(&mut self, helper: *const (), args: &[Value]) -> Value {
        let frame = self.frame();
        let result = self.call(helper, &[&[frame], args].concat());
        let (next, stopped) = (self.block(), self.f.create_block());
        self.f.set_cold_block(stopped);
        self.f.ins().brif(result, next, &[], stopped, &[]);
        self.enter(stopped);
        self.leave(STOPPED);
        self.enter(next);
        result
    }
}
