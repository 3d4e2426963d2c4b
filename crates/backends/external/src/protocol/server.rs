//! The side that answers.

use std::io::{BufRead, Write};

use anyhow::{Context, Result};
use distract_core::{Model, ask};
use serde::Serialize;

use crate::protocol::messages::{Hello, OwnedQuery, Request, Response};

/// Offers a model over the protocol until the input ends. `name` must change when the model's answers would.
pub fn serve(model: &mut dyn Model, name: String, input: impl BufRead, mut output: impl Write) -> Result<()> {
    send(&mut output, &Hello::new(name, model.labels()))?;
    for (number, line) in (1..).zip(input.lines()) {
        let line = line.with_context(|| format!("cannot read request {number}"))?;
        if line.trim().is_empty() {
            continue;
        }
        let request: Request<Vec<OwnedQuery>> = serde_json::from_str(&line)
            .with_context(|| format!("request {number} is not of the form {{\"queries\": [{{\"code\": ...}}]}}"))?;
        let queries: Vec<_> = request.queries.iter().map(OwnedQuery::borrow).collect();
        let answers = ask(model, &queries)?;
        send(&mut output, &Response { answers })?;
    }
    Ok(())
}

fn send(output: &mut impl Write, message: &impl Serialize) -> Result<()> {
    writeln!(output, "{}", serde_json::to_string(message)?)?;
    Ok(output.flush()?)
}
