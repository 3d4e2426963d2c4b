//! The manual's links lead somewhere, and its commands print what it says that they print.

mod commands;
mod links;
mod page;
