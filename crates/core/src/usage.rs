//! What replies take: tokens, money and time. What a provider does not report is unknown, not zero.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

use crate::reply::Reply;

const BYTES_A_TOKEN: u64 = 4;
const TOKENS_A_REPLY: u64 = 300;

/// Dollars for a million tokens.
#[derive(Debug, Clone, Copy, PartialEq, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Prices {
    pub input: f64,
    pub output: f64,
}

impl Prices {
    pub fn of(self, input_tokens: u64, output_tokens: u64) -> f64 {
        (input_tokens as f64 * self.input + output_tokens as f64 * self.output) / 1e6
    }

    /// For a call that is not made: its request has `bytes`, and quotes `replies` not yet written.
    pub fn guess(self, bytes: usize, replies: u64) -> f64 {
        self.of(bytes as u64 / BYTES_A_TOKEN + replies * TOKENS_A_REPLY, TOKENS_A_REPLY)
    }
}

/// The provider's own figure, or else the tokens at the configured prices.
pub fn cost(reply: &Reply, prices: Option<Prices>) -> Option<f64> {
    reply.cost.or_else(|| Some(prices?.of(reply.input_tokens?, reply.output_tokens?)))
}

/// Means for one reply.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub struct Usage {
    pub input_tokens: Option<f64>,
    pub output_tokens: Option<f64>,
    pub cost: Option<f64>,
    pub latency_ms: Option<f64>,
}

#[derive(Debug, Clone, Copy)]
pub struct Meter {
    sums: [Option<f64>; 4],
    replies: u32,
}

impl Default for Meter {
    fn default() -> Self {
        Self { sums: [Some(0.0); 4], replies: 0 }
    }
}

impl Meter {
    pub fn of(reply: &Reply, prices: Option<Prices>) -> Self {
        let [input, output, latency] =
            [reply.input_tokens, reply.output_tokens, Some(reply.latency_ms)]
                .map(|count| count.map(|count| count as f64));
        Self { sums: [input, output, cost(reply, prices), latency], replies: 1 }
    }

    pub fn and(self, other: Self) -> Self {
        Self {
            sums: std::array::from_fn(|n| Some(self.sums[n]? + other.sums[n]?)),
            replies: self.replies + other.replies,
        }
    }

    pub fn usage(self) -> Option<Usage> {
        let [input_tokens, output_tokens, cost, latency_ms] =
            self.sums.map(|sum| Some(sum? / f64::from(self.replies)));
        (self.replies > 0).then_some(Usage { input_tokens, output_tokens, cost, latency_ms })
    }
}
