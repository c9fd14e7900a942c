//! Rust bodies for kernels that take and give plain values, and allocate nothing for each row.

use std::borrow::Cow;
use std::sync::Arc;

use firesteel_ir::{Builder, Fault, Memory, Reg, Routine, Stop, Type};
use firesteel_values::{Bytes, Data, Value, Wide};

/// The value of `body`, which returns a `bool`, `i64`, `f64` or `i128`. It may wrap that in an
/// `Option` for NULL and in a `Result` to fail the row. Arguments are scalars or bytes.
pub fn compute<A: Answer>(
    b: &Builder,
    name: &'static str,
    args: &[Data],
    body: impl Fn(&Args) -> A + Send + Sync + 'static,
) -> Value {
    let body = move |memory: &mut Memory, args: &Args, results: &mut [u64]| body(args).store(memory, &[], results);
    call(b, name, args, A::FORM, body)
}

/// The bytes that `body` writes. It returns `()`, wrapped as for [`compute`].
pub fn write<A: Answer>(
    b: &Builder,
    name: &'static str,
    args: &[Data],
    body: impl Fn(&Args, &mut Vec<u8>) -> A + Send + Sync + 'static,
) -> Value {
    let body = move |memory: &mut Memory, args: &Args, results: &mut [u64]| {
        let mut buffer = std::mem::take(&mut memory.draft);
        buffer.clear();
        body(args, &mut buffer).store(memory, &buffer, results);
        if buffer.capacity() <= KEPT_BUFFER_BYTES {
            memory.draft = buffer;
        }
    };
    call(b, name, args, A::FORM, body)
}

const KEPT_BUFFER_BYTES: usize = 1 << 20;

/// One row's arguments, by position.
pub struct Args<'a> {
    /// Two for each argument.
    words: &'a [u64],
    is_bytes: &'a [bool],
    limit: usize,
}

impl<'a> Args<'a> {
    pub fn count(&self) -> usize {
        self.is_bytes.len()
    }

    #[inline]
    pub fn int(&self, index: usize) -> i64 {
        self.words[index * 2] as i64
    }

    #[inline]
    pub fn bool(&self, index: usize) -> bool {
        self.int(index) != 0
    }

    #[inline]
    pub fn float(&self, index: usize) -> f64 {
        f64::from_bits(self.words[index * 2])
    }

    /// For an argument that was passed as [`Data::Wide`].
    #[inline]
    pub fn wide(&self, index: usize) -> i128 {
        Wide::join(self.words[index * 2], self.words[index * 2 + 1])
    }

    #[inline]
    pub fn bytes(&self, index: usize) -> &'a [u8] {
        assert!(self.is_bytes[index], "argument {index} is not bytes");
        // SAFETY: the words are those of a `Bytes`, which last until the row ends.
        unsafe { Memory::bytes(self.words[index * 2], self.words[index * 2 + 1]) }
    }

    #[inline]
    pub fn text(&self, index: usize) -> Cow<'a, str> {
        decode(self.bytes(index))
    }

    /// Stops the kernel if a result of this size is past the memory limit. A body whose result can
    /// be far larger than its arguments asks before it grows.
    pub fn check_size(&self, bytes: usize) {
        if bytes > self.limit {
            Stop::OutOfMemory.raise();
        }
    }
}

/// UTF-8, with U+FFFD for what is malformed.
#[inline]
pub fn decode(bytes: &[u8]) -> Cow<'_, str> {
    if bytes.is_ascii() {
        // SAFETY: ASCII is UTF-8. For a short text this test takes a fraction of the time of the other.
        return Cow::Borrowed(unsafe { std::str::from_utf8_unchecked(bytes) });
    }
    std::str::from_utf8(bytes).map_or_else(|_| String::from_utf8_lossy(bytes), Cow::Borrowed)
}

/// What a body may return.
pub trait Answer {
    const FORM: Form;

    /// Sets the result's two words and its status; all start at zero.
    fn store(self, memory: &mut Memory, written: &[u8], results: &mut [u64]);
}

#[derive(Clone, Copy)]
pub struct Form {
    kind: Kind,
    can_be_null: bool,
    can_fail: bool,
}

#[derive(Clone, Copy)]
enum Kind {
    Scalar(Type),
    Wide,
    Bytes,
}

const STATUS: usize = 2;
const NULL: i64 = 1;
const FAILED: i64 = 2;

macro_rules! answers {
    ($($of:ty, $kind:expr, |$value:pat_param, $memory:pat_param, $written:pat_param| $words:expr;)*) => {$(
        impl Answer for $of {
            const FORM: Form = Form { kind: $kind, can_be_null: false, can_fail: false };

            #[inline]
            fn store(self, $memory: &mut Memory, $written: &[u8], results: &mut [u64]) {
                let $value = self;
                results[..STATUS].copy_from_slice(&$words);
            }
        }
    )*};
}

answers! {
    bool, Kind::Scalar(Type::Bool), |value, _, _| [value.into(), 0];
    i64, Kind::Scalar(Type::Int), |value, _, _| [value as u64, 0];
    f64, Kind::Scalar(Type::Float), |value, _, _| [value.to_bits(), 0];
    i128, Kind::Wide, |value, _, _| Wide::split(value);
    (), Kind::Bytes, |(), memory, written| [memory.scratch.copy(written), written.len() as u64];
}

impl<A: Answer> Answer for Option<A> {
    const FORM: Form = Form { can_be_null: true, ..A::FORM };

    fn store(self, memory: &mut Memory, written: &[u8], results: &mut [u64]) {
        match self {
            Some(answer) => answer.store(memory, written, results),
            None => results[STATUS] = NULL as u64,
        }
    }
}

impl<A: Answer> Answer for Result<A, Fault> {
    const FORM: Form = Form { can_fail: true, ..A::FORM };

    fn store(self, memory: &mut Memory, written: &[u8], results: &mut [u64]) {
        match self {
            Ok(answer) => answer.store(memory, written, results),
            Err(fault) => {
                ().store(memory, fault.encode().as_bytes(), results);
                results[STATUS] = FAILED as u64;
            }
        }
    }
}

fn call(
    b: &Builder,
    name: &'static str,
    args: &[Data],
    form: Form,
    body: impl Fn(&mut Memory, &Args, &mut [u64]) + Send + Sync + 'static,
) -> Value {
    let is_bytes: Vec<bool> = args.iter().map(|arg| matches!(arg, Data::Bytes(_))).collect();
    let body = Box::new(move |memory: &mut Memory, words: &[u64], results: &mut [u64]| {
        let args = Args { words, is_bytes: &is_bytes, limit: memory.scratch.limit() };
        body(memory, &args, results)
    });
    result_of(b, Routine { name, has_effects: false, body }, args, form)
}

fn result_of(b: &Builder, routine: Routine, args: &[Data], form: Form) -> Value {
    let words: Vec<Reg> = args.iter().flat_map(|arg| words_of(b, arg)).collect();
    let results = b.call_routine(Arc::new(routine), &words, &[Type::Int; 3]);
    let (first, second, status) = (results[0], results[1], results[STATUS]);
    if form.can_fail {
        b.when(b.eq(status, FAILED), || b.fail_as_reported(first, second));
    }
    let data = match form.kind {
        Kind::Scalar(Type::Bool) => Data::Scalar(b.ne(first, 0)),
        Kind::Scalar(Type::Int) => Data::Scalar(first),
        Kind::Scalar(Type::Float) => Data::Scalar(b.unary(firesteel_ir::Unary::FromBits, first)),
        Kind::Wide => Data::Wide(Wide { low: first, high: second }),
        Kind::Bytes => Data::Bytes(Bytes::new(b, first, second)),
    };
    Value::new(if form.can_be_null { b.ne(status, NULL) } else { b.reg(true) }, data)
}

fn words_of(b: &Builder, arg: &Data) -> [Reg; 2] {
    match arg {
        Data::Scalar(reg) => [*reg, b.reg(0)],
        Data::Wide(wide) => [wide.low, wide.high],
        Data::Bytes(bytes) => [bytes.address, bytes.length],
        Data::Struct(_) | Data::List(_) => panic!("a nested argument needs `call_on_datums`"),
    }
}
