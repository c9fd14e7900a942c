//! The ways in which a kernel ends early.

use std::borrow::Cow;

/// An error as the layers above name it. The IR only carries these texts.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub struct Fault {
    /// The kind of exception, like `Arithmetic`.
    pub class: Cow<'static, str>,
    pub condition: Cow<'static, str>,
    pub message: Cow<'static, str>,
}

impl Fault {
    pub const fn new(class: &'static str, condition: &'static str, message: &'static str) -> Fault {
        Fault { class: Cow::Borrowed(class), condition: Cow::Borrowed(condition), message: Cow::Borrowed(message) }
    }

    pub fn with_message(&self, message: impl Into<Cow<'static, str>>) -> Fault {
        Fault { message: message.into(), ..self.clone() }
    }

    /// The text that [`Failure::Reported`] reads back.
    pub fn encode(&self) -> String {
        format!("{}\0{}\0{}", self.class, self.condition, self.message)
    }
}

/// A value that fills the next `{}` of a fault's message.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Detail<R = crate::Reg> {
    Int(R),
    /// An address and a length.
    Text(R, R),
}

/// What a `Fail` statement means.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Failure {
    Error(Fault, Vec<Detail<()>>),
    /// An error that a routine made: its operands are the address and length of [`Fault::encode`].
    /// The text follows its message.
    Reported(String),
    /// This code cannot answer exactly for this row.
    Replay,
    Interrupted,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Stop {
    Error(Fault),
    Replay,
    Interrupted,
    /// The row asked for more than the machine's limit.
    OutOfMemory,
    /// An output would pass the machine's `output_room`.
    OutputFull,
    /// A routine panicked with this message.
    Panic(String),
}

/// Every row before `row` is done. After a replay, `row` itself has had no effect.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Halt {
    pub row: usize,
    pub stop: Stop,
}

impl Failure {
    /// # Safety
    /// `operands` are those of a `Fail` statement whose row's memory is still alive.
    pub unsafe fn stop(&self, operands: &[u64]) -> Stop {
        // SAFETY: the caller vouches for the operands.
        let text = |address, length| String::from_utf8_lossy(unsafe { crate::Memory::bytes(address, length) });
        match self {
            Failure::Replay => Stop::Replay,
            Failure::Interrupted => Stop::Interrupted,
            Failure::Reported(note) => {
                let encoded = text(operands[0], operands[1]).into_owned() + note;
                let mut parts = encoded.splitn(3, '\0').map(|part| Cow::Owned(part.to_owned()));
                let mut part = || parts.next().unwrap_or_default();
                Stop::Error(Fault { class: part(), condition: part(), message: part() })
            }
            Failure::Error(fault, details) => {
                let mut operands = operands.iter().copied();
                let mut operand = || operands.next().unwrap_or_default();
                let mut pieces = fault.message.splitn(details.len() + 1, "{}");
                let mut message = pieces.next().unwrap_or_default().to_owned();
                for (detail, piece) in details.iter().zip(pieces) {
                    match detail {
                        Detail::Int(()) => message += &(operand() as i64).to_string(),
                        Detail::Text((), ()) => message += &text(operand(), operand()),
                    }
                    message += piece;
                }
                Stop::Error(fault.with_message(message))
            }
        }
    }
}

impl Stop {
    /// Reads what was caught unwinding out of a routine or an allocation.
    pub fn from_unwind(payload: Box<dyn std::any::Any + Send>) -> Stop {
        payload.downcast().map_or_else(|payload| Stop::Panic(panic_message(&*payload).to_owned()), |stop| *stop)
    }

    /// Leaves a routine at once, and stops its kernel.
    pub fn raise(self) -> ! {
        std::panic::resume_unwind(Box::new(self))
    }
}

pub fn panic_message(payload: &(dyn std::any::Any + Send)) -> &str {
    let text = payload.downcast_ref::<String>().map(String::as_str).or_else(|| payload.downcast_ref().copied());
    text.unwrap_or("no message")
}
