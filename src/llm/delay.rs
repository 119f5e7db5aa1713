//! How long a server asks to be left alone.

use std::sync::LazyLock;
use std::time::Duration;

use regex::Regex;
use reqwest::header::HeaderMap;

use crate::pattern::pattern;

/// Seconds or a date, as HTTP has it; OpenAI and Azure also give milliseconds.
pub fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| Some(headers.get(name)?.to_str().ok()?.trim());
    let number = |name: &str| header(name)?.parse::<f64>().ok();
    let until_date = || {
        let date = jiff::fmt::rfc2822::parse(header("retry-after")?).ok()?;
        let left = date.timestamp().duration_since(jiff::Timestamp::now());
        Some(left.as_secs_f64())
    };
    let seconds = (number("retry-after-ms").map(|millis| millis / 1000.0))
        .or_else(|| number("retry-after"))
        .or_else(until_date)?;
    Some(Duration::try_from_secs_f64(seconds.max(0.0)).unwrap_or(Duration::MAX))
}

/// The longest wait that an error names: Gemini's `retryDelay`, or "try again in 1m6.2s".
pub fn named_in(body: &str) -> Option<Duration> {
    static WAIT: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?:retrydelay\W+|(?:try again|retry) (?:in|after) )((?:[0-9.]+ ?(?:hours?|minutes?|(?:milli)?seconds?|ms|h|m|s) ?)+)",
        )
    });
    WAIT.captures_iter(&body.to_lowercase())
        .filter_map(|found| found[1].trim().parse::<jiff::SignedDuration>().ok())
        .map(|wait| wait.unsigned_abs())
        .max()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_wait_is_read_in_each_servers_words() {
        for (body, millis) in [
            (r#"{"retryDelay": "40s"}"#, Some(40_000)),
            (r#"{"message": "{\"retryDelay\": \"7s\"}"}"#, Some(7000)),
            (
                r#"Please retry in 57.812345678s. "retryDelay": "57s""#,
                Some(57_812),
            ),
            ("Please try again in 1m6.24s. Visit us.", Some(66_240)),
            ("Please try again in 450ms.", Some(450)),
            ("Please retry after 20 seconds.", Some(20_000)),
            ("Try again in 2 minutes", Some(120_000)),
            ("Try again in 1.2.3s, or try again later.", None),
        ] {
            assert_eq!(
                named_in(body).map(|wait| wait.as_millis()),
                millis,
                "{body}"
            );
        }
    }
}
