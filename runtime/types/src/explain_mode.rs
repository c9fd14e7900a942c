//! What `explain` and `EXPLAIN` show.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum ExplainMode {
    Simple,
    /// Also the plan before and after the optimizer.
    Extended,
    /// Also each stage's IR.
    Codegen,
    /// Also the size of the files that are read.
    Cost,
    /// Also each operator's columns.
    Formatted,
}
