//! Lists of the cases that are known to fail.
//!
//! Invariant: a list is exact. A run fails on a failure that is not listed, and also on an entry
//! that passes, fails in another way or names no case, so a fix cannot go unnoticed.

use std::collections::BTreeMap;
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};

use crate::read_text;

/// A file of lines `name<TAB>kind<TAB>reason`. Blank lines and lines after `#` are skipped.
#[derive(Debug, Default)]
pub struct ExpectedFailures {
    kinds: BTreeMap<String, String>,
}

impl ExpectedFailures {
    /// Reads a list.
    pub fn read(path: &Path) -> Result<ExpectedFailures> {
        Self::parse(&read_text(path)?).with_context(|| format!("in {}", path.display()))
    }

    fn parse(text: &str) -> Result<ExpectedFailures> {
        let mut kinds = BTreeMap::new();
        for line in text.lines().filter(|line| !line.is_empty() && !line.starts_with('#')) {
            let fields: Vec<_> = line.splitn(3, '\t').filter(|field| !field.is_empty()).collect();
            let [name, kind, _reason] = fields[..] else {
                bail!("{line:?} is not a name, a kind and a reason, separated by tabs");
            };
            ensure!(kinds.insert(name.into(), kind.into()).is_none(), "{name} is listed twice");
        }
        Ok(ExpectedFailures { kinds })
    }

    /// Forgets the entries of cases that a partial run leaves out.
    pub fn retain(&mut self, mut was_run: impl FnMut(&str) -> bool) {
        self.kinds.retain(|name, _| was_run(name));
    }

    /// Succeeds when `failures`, as names and kinds, are exactly those listed.
    pub fn check<'a>(&self, failures: impl IntoIterator<Item = (&'a str, &'a str)>) -> Result<()> {
        let failures: BTreeMap<_, _> = failures.into_iter().collect();
        let mut problems = Vec::new();
        for (&name, &kind) in &failures {
            match self.kinds.get(name) {
                Some(listed) if listed == kind => {}
                Some(listed) => problems.push(format!("{name}: {kind}, but listed as {listed}")),
                None => problems.push(format!("{name}: {kind}, and not listed")),
            }
        }
        let stale = self.kinds.keys().filter(|name| !failures.contains_key(name.as_str()));
        problems.extend(stale.map(|name| format!("{name}: listed, but did not fail; unlist it")));
        ensure!(problems.is_empty(), "the expected failures differ:\n{}", problems.join("\n"));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_listed_failures_pass() {
        let list = ExpectedFailures::parse("# note\n\na\tblocked\tkey order\n").unwrap();
        assert!(list.check([("a", "blocked")]).is_ok());
        assert!(list.check([]).is_err(), "a stale entry");
        assert!(list.check([("a", "leaked")]).is_err(), "another kind");
        assert!(list.check([("a", "blocked"), ("b", "blocked")]).is_err(), "a new failure");
    }

    #[test]
    fn an_entry_needs_a_reason() {
        assert!(ExpectedFailures::parse("a\tblocked\t\n").is_err());
    }
}
