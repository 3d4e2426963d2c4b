//! The search: which tokens, pieces, pairs and calls move the model most, found from its scores alone.
//!
//! It asks only about a few short programs of the search part, and what it finds are leads, for the test to confirm.

mod calls;
mod carriers;
mod causes;
mod effects;
mod invent;
mod items;
mod leads;
mod pairs;
mod probes;
mod scan;
mod singles;

pub(crate) use leads::{Searched, search};
