//! The `audit` stage, on programs and models that are made up so that the truth is known.

mod commands;
mod probes;
mod study;
mod twins;
mod worst_case;
