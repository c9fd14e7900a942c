//! The engine's side of Python: the trait that a bridge implements, and the operators that use it.

mod host;
pub(crate) mod scalar;
pub(crate) mod spread;
pub(crate) mod tables;
pub(crate) mod window;

pub use host::*;
