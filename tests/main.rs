//! End-to-end tests, which drive the programs as users do.
//!
//! Those that are ignored need `DISTRACT_DATA`, a model from the Hugging Face Hub, or the Python packages in
//! `scripts/requirements.txt`. `.ci/run` provides all three.

mod builtin_models;
mod checkpoints;
mod datasets;
mod downloads;
mod manifests;
mod protocol;
mod public_data;
mod resuming;
mod statistics;
mod support;
mod swapped_stages;
