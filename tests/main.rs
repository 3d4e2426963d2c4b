//! End-to-end tests, which drive the programs as users do.
//!
//! Those that are ignored need `DISTRACT_DATA`, a model from the Hugging Face Hub, the Python packages in
//! `scripts/requirements.txt`, or Chromium. `.ci/run` provides them all.

mod builtin_models;
mod checkpoints;
mod confirming;
mod datasets;
mod downloads;
mod manifests;
mod presenting;
mod protocol;
mod public_data;
mod resuming;
mod statistics;
mod support;
mod swapped_stages;
mod tutorial;
