//! How a function is declared, resolved and turned into IR. No particular function lives here.

mod aggregate;
mod choice;
mod coercion;
mod declaration;
mod display;
mod emitter;
mod fold;
mod invariants;
mod param;
mod registry;
mod resolve;
mod search;
mod site;
mod stream;

pub(crate) use aggregate::Aggregating;
pub use aggregate::{AggregateCall, Generator, Part, WithinGroup, aggregate, generator};
pub(crate) use choice::{element_where, or_null, select_value};
pub(crate) use coercion::{Promotion, as_decimal, bounded_decimal, common_type, same_type};
pub use coercion::{can_store, incomparable_part, is_orderable, wider_type};
pub(crate) use declaration::{Errors, Function};
pub(crate) use display::Shown;
pub use display::{display, literal_text};
pub use emitter::Emitter;
pub use fold::{fold, value_of};
pub(crate) use param::Param;
pub(crate) use registry::{Declare, Registry, registry};
pub use registry::{Kind, lookup, names};
pub(crate) use resolve::{Mode, Resolving, exact};
pub use resolve::{call, lambda_parameters, with_call_text};
pub(crate) use search::{ConstantList, search_constants};
pub(crate) use site::Site;
pub(crate) use stream::Stream;
