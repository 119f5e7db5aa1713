//! What a request may still spend in tokens, dollars and time.

use std::time::Duration;

use crate::error::{Error, Result};
use crate::journal::Usage;
use crate::settings::Settings;

/// A reply with less room than this would be cut off, and so wasted.
const SMALLEST_REPLY: u64 = 200;

pub struct Budget {
    max_tokens: Option<u64>,
    max_cost: Option<f64>,
    max_time: Option<u64>,
    /// Dollars per token of prompt and of reply.
    prices: Option<(f64, f64)>,
}

impl Budget {
    pub fn new(settings: &Settings) -> Result<Self> {
        let prices = settings.prompt_price.zip(settings.completion_price);
        if settings.max_cost.is_some() && prices.is_none() {
            return Err(Error::usage("max_cost cannot hold while the price is unknown").hint(
                "set prompt_price and completion_price (dollars per million tokens), or use --max-tokens",
            ));
        }
        Ok(Self {
            max_tokens: settings.max_tokens,
            max_cost: settings.max_cost,
            max_time: settings.max_time,
            prices: prices.map(|(prompt, reply)| (prompt / 1e6, reply / 1e6)),
        })
    }

    pub fn limits_spending(&self) -> bool {
        self.max_tokens.is_some() || self.max_cost.is_some()
    }

    pub fn cost(&self, prompt_tokens: u64, completion_tokens: u64) -> Option<f64> {
        let (prompt, reply) = self.prices?;
        Some(prompt * prompt_tokens as f64 + reply * completion_tokens as f64)
    }

    /// The longest reply, up to `wanted`, that cannot overspend.
    pub fn reply_room(&self, spent: &Usage, prompt_tokens: u64, wanted: u64) -> Result<u64> {
        let needed = wanted.min(SMALLEST_REPLY);
        let mut room = wanted;
        if let Some(max) = self.max_tokens {
            let used = spent.tokens();
            room = room.min(max.saturating_sub(used + prompt_tokens));
            if room < needed {
                return Err(Error::budget(format!(
                    "{used} of {max} tokens are spent, and the next request would not fit"
                ))
                .hint("raise --max-tokens"));
            }
        }
        if let Some((max, (prompt, reply))) = self.max_cost.zip(self.prices) {
            let used = spent.cost.unwrap_or_default();
            let left = max - used - prompt * prompt_tokens as f64;
            if reply > 0.0 {
                room = room.min((left / reply) as u64);
            }
            if left < 0.0 || room < needed {
                return Err(Error::budget(format!(
                    "${used:.4} of ${max} is spent, and the next request would not fit"
                ))
                .hint("raise --max-cost"));
            }
        }
        Ok(room)
    }

    /// The time that is left, `elapsed` seconds into the session.
    pub fn time_left(&self, elapsed: f64) -> Result<Duration> {
        let Some(max) = self.max_time else {
            return Ok(Duration::MAX);
        };
        match max as f64 - elapsed {
            ..=0.0 => Err(Error::budget(format!(
                "the limit of {max} s leaves no time for a reply"
            ))
            .hint("raise --max-time")),
            left => Ok(Duration::try_from_secs_f64(left).unwrap_or(Duration::MAX)),
        }
    }
}
