//! Room for recursions that are as deep as a user's plan, expression or function.

/// More than any one level takes.
const RED_ZONE_BYTES: usize = 256 << 10;
const SEGMENT_BYTES: usize = 8 << 20;

/// Runs one level of a recursion, on a new piece of stack if this one is nearly full.
pub fn with_stack<T>(level: impl FnOnce() -> T) -> T {
    stacker::maybe_grow(RED_ZONE_BYTES, SEGMENT_BYTES, level)
}
