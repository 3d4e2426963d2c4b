use serde::Deserialize;

use crate::vectors::dot;

/// How two vectors give a logit.
pub(crate) struct Similarity {
    pub(super) measure: Measure,
    pub(super) scale: f64,
}

/// By its name in sentence-transformers.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(rename_all = "lowercase")]
pub(super) enum Measure {
    #[default]
    Cosine,
    #[serde(alias = "dot_product")]
    Dot,
    Euclidean,
    Manhattan,
}

impl Similarity {
    pub(super) fn logit(&self, left: &[f32], right: &[f32]) -> f64 {
        let differences = left.iter().zip(right).map(|(&left, &right)| f64::from(left) - f64::from(right));
        let similarity = match self.measure {
            Measure::Cosine => dot(left, right) / (dot(left, left) * dot(right, right)).sqrt(),
            Measure::Dot => dot(left, right),
            Measure::Euclidean => -differences.map(|difference| difference * difference).sum::<f64>().sqrt(),
            Measure::Manhattan => -differences.map(f64::abs).sum::<f64>(),
        };
        self.scale * similarity
    }
}
