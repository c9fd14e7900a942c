//! How the names of columns are compared, which `spark.sql.caseSensitive` decides.

use std::borrow::Cow;
use std::collections::HashSet;

use crate::{Config, DataType, Error, Field, Result};

#[derive(Clone, Copy, Debug)]
pub struct Spelling {
    pub is_case_sensitive: bool,
}

impl Spelling {
    pub fn of(config: &Config) -> Spelling {
        Spelling { is_case_sensitive: config.case_sensitive() }
    }

    pub fn same(self, a: &str, b: &str) -> bool {
        a == b || (!self.is_case_sensitive && Spelling::folded(a).eq(Spelling::folded(b)))
    }

    /// Equal for names that are the same.
    pub fn key(self, name: &str) -> Cow<'_, str> {
        let is_folded = self.is_case_sensitive || Spelling::folded(name).eq(name.chars());
        if is_folded { name.into() } else { Spelling::folded(name).collect() }
    }

    /// Equal for names that differ only in case.
    pub fn folded(name: &str) -> impl Iterator<Item = char> {
        name.chars().flat_map(char::to_lowercase)
    }

    /// The position of the first field with this name.
    pub fn field(self, fields: &[Field], name: &str) -> Option<usize> {
        fields.iter().position(|field| self.same(&field.name, name))
    }

    /// Looks at every depth.
    pub fn refuse_duplicates(self, fields: &[Field]) -> Result<()> {
        let mut seen = HashSet::new();
        for field in fields {
            if !seen.insert(self.key(&field.name)) {
                let message = format!(
                    "The column `{}` already exists. Choose another name or rename the existing column.",
                    self.key(&field.name)
                );
                return Err(Error::analysis("COLUMN_ALREADY_EXISTS", message));
            }
            match &field.data_type {
                DataType::Struct(inner) => self.refuse_duplicates(inner)?,
                other => {
                    if let Some(element) = other.element() {
                        self.refuse_duplicates(&[Field::new("element", element, true)])?;
                    }
                }
            }
        }
        Ok(())
    }
}
