//! What the search's steps share, and how a lead joins those that it has.

use std::sync::Arc;

use anyhow::Result;
use distract_core::Splitter;
use distract_syntax::edits::{Form, Place};
use distract_trials::Member;
use fastrand::Rng;

use super::carriers::Carriers;
use super::causes::Shrinking;
use super::items::Catalogue;
use super::probes::Prober;
use crate::lead::{Cause, Lead, Source};
use crate::settings::Settings;

pub(super) struct Search<'s, 'a, 'model> {
    pub(super) prober: Prober<'s, 'a, 'model>,
    pub(super) settings: &'s Settings,
    pub(super) carriers: Carriers<'a>,
    pub(super) catalogue: &'s Catalogue,
    pub(super) splitter: Option<Arc<dyn Splitter>>,
    pub(super) random: Rng,
    pub(super) leads: Vec<Lead>,
}

impl<'a> Search<'_, 'a, '_> {
    pub(super) fn share(&self, share: f64) -> usize {
        (share * self.settings.budget as f64) as usize
    }

    /// Adds the lead with its cause, or as a variant of a stronger one that has that cause. A piece alone is no news beside
    /// a token of the dataset that it explains, but a name that was bred from it is.
    pub(super) fn add_by_cause(&mut self, mut lead: Lead, sites: &[(&'a Member, Place)]) -> Result<()> {
        let token = lead.tokens[0].clone();
        let form = token.form(lead.language);
        let is_rival = |other: &Lead| {
            other.effect.signum() == lead.effect.signum()
                && other.is_from(Source::Invention) == lead.is_from(Source::Invention)
                && other.tokens[0].form(other.language) == form
        };
        let rivals: Vec<usize> = (0..self.leads.len()).filter(|&place| is_rival(&self.leads[place])).collect();
        // A part that is known to be a cause explains any weaker name that holds it, at no cost.
        let explains = |&place: &usize| match &self.leads[place] {
            Lead { cause: Some(Cause::Text(part)), tokens, .. } if part.len() > 2 && *part != tokens[0].text => {
                token.text.contains(part) || (self.splitter.is_some() && token.text.to_lowercase().contains(part))
            }
            _ => false,
        };
        let mut stronger = rivals.iter().copied().find(explains);
        if stronger.is_none() && form == Some(Form::Name) {
            let mut shrinking =
                Shrinking { prober: &mut self.prober, sites, text: &token.text, sign: lead.effect.signum() };
            lead.cause = Some(shrinking.cause(self.splitter.as_deref())?);
            stronger = rivals.into_iter().find(|&place| self.leads[place].cause == lead.cause);
        }
        match stronger {
            Some(place) => self.leads[place].variants.push(token.text),
            None => self.leads.push(lead),
        }
        Ok(())
    }
}
